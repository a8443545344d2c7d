//! Calls: of the tree's own functions, of `load`, and of the rules that download.

use super::{Evaluator, Flow, Frame};
use crate::unpack::names;
use crate::workspace::Place;
use crate::workspace::declaration::is_download;
use crate::workspace::syntax::{Argument, Expression};
use crate::workspace::value::{Arguments, Defined, Value, builtin, unknown};

/// Methods that change the list or dict that they are called on.
const CHANGING: [&str; 8] = ["append", "extend", "update", "insert", "pop", "remove", "clear", "setdefault"];

impl Evaluator<'_> {
    pub(super) fn call(
        &mut self,
        callee: &Expression,
        arguments: &[Argument],
        line: usize,
        frame: &mut Frame,
    ) -> Value {
        let arguments = self.arguments(arguments, frame);
        let place = frame.place(line);
        let (name, subject) = match callee {
            Expression::Attribute(owner, name) => (name.as_str(), self.value(owner, frame)),
            Expression::Name(name) => (name.as_str(), self.value(callee, frame)),
            _ => ("a function", self.value(callee, frame)),
        };
        let result = match (callee, &subject) {
            (Expression::Attribute(owner, _), Value::Text(_) | Value::List(_) | Value::Dict(_)) => {
                if CHANGING.contains(&name) {
                    self.assign(owner, changed(&subject, name, &arguments), frame);
                }
                subject.method(name, &arguments)
            }
            (_, Value::Function(defined)) => return self.enter(defined, arguments, place),
            (_, Value::Unknown(_)) if name == "dict" => builtin(name, &arguments),
            _ => {
                self.leave_to_bazel(name, &subject, &arguments, place, frame);
                builtin(name, &arguments)
            }
        };
        let is_method = matches!(callee, Expression::Attribute(..));
        let operands = is_method.then_some(&subject).into_iter().chain(arguments.values());
        result.unwrap_or_else(|| unknown(operands, &format!("`{name}()`")))
    }

    fn arguments(&mut self, written: &[Argument], frame: &mut Frame) -> Arguments {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                Argument::Positional(value) => arguments.positional.push(self.value(value, frame)),
                Argument::Named(name, value) => {
                    arguments.named.push((Value::Text(name.clone()), self.value(value, frame)));
                }
                Argument::Star(values) => {
                    let values = self.value(values, frame);
                    arguments.positional.extend(values.items().unwrap_or(vec![values]));
                }
                Argument::DoubleStar(values) => match self.value(values, frame) {
                    Value::Dict(entries) => arguments.named.extend(entries),
                    // There may be URLs among them, so the call must not pass in silence.
                    hidden => arguments
                        .named
                        .extend(["urls", "sha256"].map(|n| (Value::Text(n.into()), hidden.clone()))),
                },
            }
        }
        arguments
    }

    /// Notes what a function that is not in this tree would do.
    fn leave_to_bazel(
        &mut self,
        name: &str,
        callee: &Value,
        arguments: &Arguments,
        place: Place,
        frame: &mut Frame,
    ) {
        match (name, callee) {
            ("load", _) => self.load(arguments, &place, frame),
            ("workspace", _) => {
                arguments.get("name").and_then(Value::as_text).unwrap_or("").clone_into(&mut self.own_name)
            }
            _ if is_download(arguments) => {
                self.found.declare(arguments, self.declaring.as_ref().unwrap_or(&place))
            }
            (_, Value::Foreign(repository)) => {
                let reason = format!("it is defined in {repository}, and may declare more");
                self.found.give_up(&format!("{name}()"), &reason, &place);
            }
            _ => {}
        }
    }

    fn enter(&mut self, Defined { function, file }: &Defined, arguments: Arguments, place: Place) -> Value {
        let outer = self.declaring.clone();
        if is_download(&arguments) {
            self.declaring.get_or_insert(place);
        }
        let mut frame = Frame::new(file.clone());
        self.bind(&function.parameters, arguments, &mut frame);
        let flow = self.run(&function.body, &mut frame);
        self.declaring = outer;
        frame.may_have_returned.unwrap_or(if let Flow::Return(value) = flow { value } else { Value::None })
    }

    fn bind(
        &mut self,
        parameters: &[Argument],
        Arguments { positional, mut named }: Arguments,
        frame: &mut Frame,
    ) {
        let mut positional = positional.into_iter();
        for parameter in parameters {
            let mut given = |name: &str| {
                let index = named.iter().position(|(key, _)| key.as_text() == Some(name));
                index.map(|index| named.remove(index).1).or_else(|| positional.next())
            };
            let (name, value) = match parameter {
                Argument::Positional(Expression::Name(name)) => {
                    (name, given(name).unwrap_or_else(|| unknown([], &format!("`{name}`"))))
                }
                Argument::Named(name, default) => {
                    (name, given(name).unwrap_or_else(|| self.value(default, frame)))
                }
                Argument::Star(Expression::Name(name)) if name != "None" => {
                    (name, Value::Tuple(positional.by_ref().collect()))
                }
                Argument::DoubleStar(Expression::Name(name)) => {
                    (name, Value::Dict(std::mem::take(&mut named)))
                }
                _ => continue,
            };
            frame.locals.insert(name.clone(), value);
        }
    }

    fn load(&mut self, arguments: &Arguments, place: &Place, frame: &mut Frame) {
        let Some((Value::Text(label), plain)) = arguments.positional.split_first() else { return };
        let (repository, path) = match label.split_once("//") {
            Some((repository, path)) => (repository, path.to_owned()),
            None => ("", format!("{}/{label}", names::split(&frame.file).0)),
        };
        let is_foreign = !["", self.own_name.as_str()].contains(&repository.trim_start_matches('@'));
        let file = (!is_foreign).then(|| {
            let file = names::clean(path.replace(':', "/").trim_start_matches('/'));
            let loaded = file.and_then(|file| self.run_file(&file).map(|()| file));
            loaded.inspect_err(|error| self.found.give_up(label, &format!("{error:#}"), place)).ok()
        });
        let renamed = arguments.named.iter().map(|(local, original)| (local, original));
        for (local, original) in plain.iter().zip(plain).chain(renamed) {
            let (Value::Text(local), Value::Text(original)) = (local, original) else { continue };
            let value = match &file {
                None => Some(Value::Foreign(repository.to_owned())),
                Some(file) => {
                    file.as_ref().and_then(|file| self.files.get(file.as_str())?.get(original).cloned())
                }
            };
            let value = value.unwrap_or_else(|| unknown([], &format!("`{original}` of {label}")));
            self.work += value.weight();
            if self.work <= super::MAX_WORK {
                frame.locals.insert(local.clone(), value);
            }
        }
    }
}

/// A list or dict after one of the [`CHANGING`] methods.
fn changed(subject: &Value, method: &str, arguments: &Arguments) -> Value {
    let addition = match (method, &arguments.positional[..]) {
        ("append", [item]) => Some(Value::List(vec![item.clone()])),
        ("extend" | "update", [more]) => Some(more.clone()),
        _ => None,
    };
    let grown = addition.and_then(|more| subject.binary("+", &more));
    grown.unwrap_or_else(|| unknown(arguments.values(), &format!("`{method}()`")))
}
