//! Runs a workspace's statements. Where a condition is unknown, both branches run.

mod call;
mod expression;

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::parse;
use super::syntax::{Expression, Statement};
use super::value::{Defined, Value, unknown};
use super::{Declarations, Place};
use crate::{files, refuse};

/// Loads, calls, blocks and expressions inside one another.
const MAX_DEPTH: usize = 100;
/// The total weight of all values computed.
const MAX_WORK: usize = 500 << 20;
const MAX_FILE_SIZE: u64 = 2 << 20;

type Variables = HashMap<String, Value>;

struct Evaluator<'a> {
    tree: &'a Path,
    /// What `workspace(name = ...)` calls this tree.
    own_name: String,
    /// The globals of each file that has been loaded.
    files: HashMap<Rc<str>, Variables>,
    /// The outermost running call that was given URLs: the place that a person would look for.
    declaring: Option<Place>,
    found: Declarations,
    depth: usize,
    work: usize,
}

/// A running function, or the top level of a file.
#[derive(Clone)]
struct Frame {
    file: Rc<str>,
    locals: Variables,
    /// Set once a branch that may or may not have run has returned.
    may_have_returned: Option<Value>,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

pub fn workspace(tree: &Path, file: &str) -> Result<Declarations> {
    let (own_name, files, found) = Default::default();
    let mut evaluator = Evaluator { tree, own_name, files, found, declaring: None, depth: 0, work: 0 };
    evaluator.run_file(file)?;
    if evaluator.work > MAX_WORK {
        refuse!("the workspace in {} takes too long to evaluate, or nests too deeply", tree.display();
            "look for a function that calls itself, or leave the downloads to Bazel with `--skip prefetch`");
    }
    Ok(evaluator.found.without_repeats())
}

impl Frame {
    fn new(file: Rc<str>) -> Self {
        Self { file, locals: Variables::new(), may_have_returned: None }
    }

    fn place(&self, line: usize) -> Place {
        Place { file: self.file.to_string(), line }
    }
}

impl Evaluator<'_> {
    fn run_file(&mut self, file: &str) -> Result<()> {
        if self.files.contains_key(file) {
            return Ok(());
        }
        let path = self.tree.join(file);
        if fs_err::metadata(&path)?.len() > MAX_FILE_SIZE {
            refuse!("{file} is larger than the limit of {} MiB", MAX_FILE_SIZE >> 20; "check that it is Starlark");
        }
        let statements = parse::file(&files::read_text(&path)?);
        let mut frame = Frame::new(file.into());
        self.files.insert(frame.file.clone(), Variables::new());
        for statement in statements.chunks(1) {
            self.run(statement, &mut frame);
            self.files.entry(frame.file.clone()).or_default().extend(frame.locals.drain());
        }
        Ok(())
    }

    /// Does `step` one level deeper, unless a limit has been passed, after which nothing more is done.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.work += if self.depth < MAX_DEPTH { 100 } else { MAX_WORK };
        (self.work <= MAX_WORK).then(|| {
            self.depth += 1;
            let result = step(self);
            self.depth -= 1;
            result
        })
    }

    fn run(&mut self, statements: &[Statement], frame: &mut Frame) -> Flow {
        let mut flows = statements.iter().map(|statement| self.nested(|this| this.step(statement, frame)));
        flows.find(|flow| *flow != Some(Flow::Next)).map_or(Flow::Next, |flow| flow.unwrap_or(Flow::Break))
    }

    fn step(&mut self, statement: &Statement, frame: &mut Frame) -> Flow {
        match statement {
            Statement::Evaluate(expression) => drop(self.value(expression, frame)),
            Statement::Assign(target, expression) => {
                let value = self.value(expression, frame);
                self.assign(target, value, frame);
            }
            Statement::Define(function) => {
                let defined = Defined { function: function.clone(), file: frame.file.clone() };
                frame.locals.insert(function.name.clone(), Value::Function(defined));
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.value(condition, frame);
                match condition.truth() {
                    Some(holds) => return self.run(if holds { then } else { otherwise }, frame),
                    None => self.run_both(&condition, then, otherwise, frame),
                }
            }
            Statement::For { target, items, body } => {
                let items = self.value(items, frame);
                let Some(items) = items.items() else {
                    self.assign(target, unknown([&items], "a loop"), frame);
                    self.run_both(&items, body, &[], frame);
                    return Flow::Next;
                };
                for item in items {
                    self.assign(target, item, frame);
                    match self.run(body, frame) {
                        Flow::Next | Flow::Continue => {}
                        Flow::Break => break,
                        returned => return returned,
                    }
                }
            }
            Statement::Return(expression) => return Flow::Return(self.value(expression, frame)),
            Statement::Break => return Flow::Break,
            Statement::Continue => return Flow::Continue,
            Statement::Unreadable { line } => {
                self.found.give_up("a statement", "its syntax is not understood", &frame.place(*line));
            }
        }
        Flow::Next
    }

    /// Whatever the two branches leave different becomes unknown.
    fn run_both(&mut self, condition: &Value, first: &[Statement], second: &[Statement], frame: &mut Frame) {
        let doubt = unknown([condition], "a condition");
        self.work += frame.locals.values().map(Value::weight).sum::<usize>();
        let mut other = frame.clone();
        let flows = [self.run(first, frame), self.run(second, &mut other)];
        if flows.iter().any(|flow| *flow != Flow::Next) || other.may_have_returned.is_some() {
            frame.may_have_returned = Some(doubt.clone());
        }
        for (name, value) in &mut frame.locals {
            if other.locals.remove(name).as_ref() != Some(value) {
                *value = doubt.clone();
            }
        }
        frame.locals.extend(other.locals.into_keys().map(|name| (name, doubt.clone())));
    }

    fn assign(&mut self, target: &Expression, value: Value, frame: &mut Frame) {
        match target {
            Expression::Name(name) => drop(frame.locals.insert(name.clone(), value)),
            Expression::Tuple(targets) | Expression::List(targets) => {
                for (n, target) in (0..).zip(targets) {
                    let part =
                        value.index(&Value::Number(n)).unwrap_or_else(|| unknown([&value], "an assignment"));
                    self.work += part.weight();
                    self.assign(target, part, frame);
                }
            }
            Expression::Index(operands) => {
                let [owner, key] = operands.each_ref().map(|operand| self.value(operand, frame));
                let changed = match owner {
                    Value::Dict(mut entries) if key.doubt().is_none() => {
                        entries.retain(|(known, _)| *known != key);
                        entries.push((key, value));
                        Value::Dict(entries)
                    }
                    _ => unknown([&owner, &key], "an assignment"),
                };
                self.assign(&operands[0], changed, frame);
            }
            _ => {}
        }
    }
}
