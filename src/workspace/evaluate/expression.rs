//! The value of an expression.

use super::{Evaluator, Frame};
use crate::workspace::syntax::{Clause, Expression};
use crate::workspace::value::{MAX_WEIGHT, Value, unknown};

impl Evaluator<'_> {
    pub(super) fn value(&mut self, expression: &Expression, frame: &mut Frame) -> Value {
        let value = self.nested(|this| this.compute(expression, frame)).unwrap_or(Value::None);
        let weight = value.weight();
        self.work += weight;
        if weight > MAX_WEIGHT { unknown([], "a value that is too large") } else { value }
    }

    fn compute(&mut self, expression: &Expression, frame: &mut Frame) -> Value {
        match expression {
            Expression::Text(text) => Value::Text(text.clone()),
            Expression::Number(number) => Value::Number(*number),
            Expression::Name(name) => self.variable(name, frame),
            Expression::List(items) => {
                Value::List(items.iter().map(|item| self.value(item, frame)).collect())
            }
            Expression::Tuple(items) => {
                Value::Tuple(items.iter().map(|item| self.value(item, frame)).collect())
            }
            Expression::Dict(entries) => Value::Dict(
                entries.iter().map(|(k, v)| (self.value(k, frame), self.value(v, frame))).collect(),
            ),
            Expression::Comprehension { part, clauses } => {
                // Its variables are its own.
                self.work += frame.locals.values().map(Value::weight).sum::<usize>();
                self.comprehend(part, clauses, &mut frame.clone())
            }
            Expression::Not(operand) => {
                let operand = self.value(operand, frame);
                operand.truth().map_or(operand, |holds| Value::Bool(!holds))
            }
            Expression::Binary(operator, operands) => self.binary(operator, operands, frame),
            Expression::Choice(operands) => {
                let condition = self.value(&operands[0], frame);
                condition
                    .truth()
                    .map_or(condition, |holds| self.value(&operands[if holds { 1 } else { 2 }], frame))
            }
            Expression::Attribute(owner, name) => unknown([&self.value(owner, frame)], &format!("`.{name}`")),
            Expression::Index(operands) => {
                let [owner, index] = operands.each_ref().map(|operand| self.value(operand, frame));
                owner.index(&index).unwrap_or_else(|| unknown([&owner, &index], "a missing item"))
            }
            Expression::Slice(operands) => {
                let [owner, start, end] = operands.each_ref().map(|operand| self.value(operand, frame));
                owner.slice(&start, &end).unwrap_or_else(|| unknown([&owner, &start, &end], "a slice"))
            }
            Expression::Call { callee, arguments, line } => self.call(callee, arguments, *line, frame),
        }
    }

    fn variable(&self, name: &str, frame: &Frame) -> Value {
        let global = || self.files.get(&frame.file)?.get(name);
        frame.locals.get(name).or_else(global).cloned().unwrap_or_else(|| match name {
            "None" => Value::None,
            "True" | "False" => Value::Bool(name == "True"),
            _ => unknown([], &format!("`{name}`")),
        })
    }

    fn binary(&mut self, operator: &str, [left, right]: &[Expression; 2], frame: &mut Frame) -> Value {
        let left = self.value(left, frame);
        match (operator, left.truth()) {
            ("or", Some(false)) | ("and", Some(true)) => self.value(right, frame),
            ("or" | "and", _) => left,
            _ => {
                let right = self.value(right, frame);
                left.binary(operator, &right)
                    .unwrap_or_else(|| unknown([&left, &right], &format!("`{operator}`")))
            }
        }
    }

    fn comprehend(&mut self, part: &Expression, clauses: &[Clause], frame: &mut Frame) -> Value {
        let Some((clause, inner)) = clauses.split_first() else { return self.value(part, frame) };
        let (Clause::For(_, subject) | Clause::If(subject)) = clause;
        let subject = self.value(subject, frame);
        let rounds = match clause {
            Clause::For(..) => subject.items(),
            Clause::If(_) => subject.truth().map(|holds| Vec::from_iter(holds.then_some(Value::None))),
        };
        let doubt = unknown([&subject], "a comprehension");
        let mut whole = match (&rounds, part) {
            (None, _) => doubt.clone(),
            (_, Expression::Dict(_)) => Value::Dict(Vec::new()),
            _ => Value::List(Vec::new()),
        };
        // Even when the rounds are unknown one is run, since it may declare something.
        for item in rounds.unwrap_or(vec![doubt]) {
            if let Clause::For(target, _) = clause {
                self.assign(target, item, frame);
            }
            let Some(more) = self.nested(|this| this.comprehend(part, inner, frame)) else { break };
            match (&mut whole, more) {
                (Value::List(items), Value::List(more)) => items.extend(more),
                (Value::Dict(entries), Value::Dict(more)) => entries.extend(more),
                (_, more) => whole = unknown([&whole, &more], "a comprehension"),
            }
        }
        whole
    }
}
