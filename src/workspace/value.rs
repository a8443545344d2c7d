//! Starlark's values, and the operations on them that declarations are written with.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::syntax::Function;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    None,
    Bool(bool),
    Number(i64),
    Text(String),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Dict(Vec<(Value, Value)>),
    Function(Defined),
    /// A name loaded from this other repository.
    Foreign(String),
    /// What only Bazel could tell. The text completes "it depends on ...".
    Unknown(String),
}

#[derive(Clone, Debug)]
pub struct Defined {
    pub function: Rc<Function>,
    pub file: Rc<str>,
}

impl PartialEq for Defined {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.function, &other.function)
    }
}

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Value, Value)>,
}

impl Arguments {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }
}

/// The result of an operation that could not be done: because of an operand, or else because of `what` it is.
pub fn unknown<'a>(operands: impl IntoIterator<Item = &'a Value>, what: &str) -> Value {
    Value::Unknown(operands.into_iter().find_map(Value::doubt).unwrap_or_else(|| what.to_owned()))
}

impl Value {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        let (items, entries): (&[_], &[_]) = match self {
            Self::List(items) | Self::Tuple(items) => (items, &[]),
            Self::Dict(entries) => (&[], entries),
            _ => (&[], &[]),
        };
        items.iter().chain(entries.iter().flat_map(|(key, value)| [key, value]))
    }

    /// What keeps this value, or a part of it, from being known.
    pub fn doubt(&self) -> Option<String> {
        match self {
            Self::Unknown(what) => Some(what.clone()),
            Self::Foreign(repository) => Some(format!("a value from {repository}")),
            _ => self.parts().find_map(Self::doubt),
        }
    }

    /// Roughly its bytes. Each level of nesting doubles it, so a limit on weight also limits depth.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) | Self::Foreign(text) | Self::Unknown(text) => 32 + text.len(),
            _ => 32 + 2 * self.parts().map(Self::weight).sum::<usize>(),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Unknown(_) | Self::Foreign(_) => None,
            Self::None | Self::Bool(false) | Self::Number(0) => Some(false),
            Self::Text(text) => Some(!text.is_empty()),
            Self::List(_) | Self::Tuple(_) | Self::Dict(_) => Some(self.parts().next().is_some()),
            _ => Some(true),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn printed(&self) -> Option<String> {
        if let Self::Number(number) = self {
            Some(number.to_string())
        } else {
            self.as_text().map(str::to_owned)
        }
    }

    /// What a loop over this value sees.
    pub fn items(&self) -> Option<Vec<Value>> {
        match self {
            Self::List(items) | Self::Tuple(items) => Some(items.clone()),
            Self::Dict(entries) => Some(entries.iter().map(|(key, _)| key.clone()).collect()),
            _ => None,
        }
    }

    pub fn texts(&self) -> Option<Vec<String>> {
        self.items()?.iter().map(|item| item.as_text().map(str::to_owned)).collect()
    }

    pub fn index(&self, index: &Value) -> Option<Value> {
        match (self, index) {
            (Self::Dict(entries), _) if index.doubt().is_none() => {
                entries.iter().rfind(|(key, _)| key == index).map(|(_, value)| value.clone())
            }
            (Self::List(items) | Self::Tuple(items), Self::Number(n)) => {
                items.get(position(*n, items.len())).cloned()
            }
            _ => None,
        }
    }

    pub fn slice(&self, start: &Value, end: &Value) -> Option<Value> {
        let range = |length| {
            let bound = |value: &Value, default| match value {
                Self::None => Some(default),
                Self::Number(n) => Some(position(*n, length)),
                _ => None,
            };
            Some(bound(start, 0)?..bound(end, length)?)
        };
        match self {
            Self::Text(text) => Some(Self::Text(text.get(range(text.len())?)?.to_owned())),
            Self::List(items) => Some(Self::List(items.get(range(items.len())?)?.to_vec())),
            _ => None,
        }
    }

    pub fn binary(&self, operator: &str, right: &Value) -> Option<Value> {
        let is_certain = || self.doubt().is_none() && right.doubt().is_none();
        Some(match (self, operator, right) {
            (Self::Text(a), "+", Self::Text(b)) => Self::Text(format!("{a}{b}")),
            (Self::List(a), "+", Self::List(b)) => Self::List([&a[..], b].concat()),
            (Self::Dict(a), "+" | "|", Self::Dict(b)) => Self::Dict([&a[..], b].concat()),
            (Self::Number(a), "+", Self::Number(b)) => Self::Number(a.checked_add(*b)?),
            (Self::Number(a), "-", Self::Number(b)) => Self::Number(a.checked_sub(*b)?),
            (Self::Number(a), "<", Self::Number(b)) | (Self::Number(b), ">", Self::Number(a)) => {
                Self::Bool(a < b)
            }
            (Self::Text(template), "%", _) => Self::Text(percent(template, right)?),
            (Self::Text(part), "in", Self::Text(whole)) => Self::Bool(whole.contains(part)),
            (_, "in", _) if is_certain() => Self::Bool(right.items()?.contains(self)),
            (_, "==" | "!=", _) if is_certain() => Self::Bool((self == right) == (operator == "==")),
            _ => return None,
        })
    }

    pub fn method(&self, name: &str, arguments: &Arguments) -> Option<Value> {
        Some(match (self, name, &arguments.positional[..]) {
            (Self::Text(template), "format", _) => Self::Text(format(template, arguments)?),
            (Self::Text(text), "startswith", [Self::Text(start)]) => Self::Bool(text.starts_with(start)),
            (Self::Text(text), "endswith", [Self::Text(end)]) => Self::Bool(text.ends_with(end)),
            (Self::Text(text), "replace", [Self::Text(from), Self::Text(to)]) => {
                Self::Text(join(text.split(from.as_str()), to).filter(|_| !from.is_empty())?)
            }
            (Self::Text(text), "split", [Self::Text(at)]) if !at.is_empty() => {
                Self::List(text.split(at.as_str()).map(|part| Self::Text(part.to_owned())).collect())
            }
            (Self::Text(glue), "join", [parts]) => {
                Self::Text(join(parts.texts()?.iter().map(String::as_str), glue)?)
            }
            (Self::Dict(_), "keys", []) => Self::List(self.items()?),
            (Self::Dict(entries), "values", []) => {
                Self::List(entries.iter().map(|(_, v)| v.clone()).collect())
            }
            (Self::Dict(entries), "items", []) => Self::List(
                entries.iter().map(|(key, value)| Self::Tuple(vec![key.clone(), value.clone()])).collect(),
            ),
            (Self::Dict(_), "get", [key, default @ ..]) if key.doubt().is_none() => {
                self.index(key).or(default.first().cloned()).unwrap_or(Self::None)
            }
            _ => return None,
        })
    }
}

/// A call of one of Starlark's own functions.
pub fn builtin(name: &str, arguments: &Arguments) -> Option<Value> {
    match (name, &arguments.positional[..]) {
        ("len", [Value::Text(text)]) => Some(Value::Number(text.len() as i64)),
        ("len", [collection]) => Some(Value::Number(collection.items()?.len() as i64)),
        ("str", [value]) => value.printed().map(Value::Text),
        ("dict", []) => Some(Value::Dict(arguments.named.clone())),
        _ => None,
    }
}

/// The most that a value may weigh.
pub const MAX_WEIGHT: usize = 1 << 20;

fn position(index: i64, length: usize) -> usize {
    let length = length as i64;
    (if index < 0 { index + length } else { index }).clamp(0, length) as usize
}

fn join<'a>(mut parts: impl Iterator<Item = &'a str>, glue: &str) -> Option<String> {
    let first = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(first, |text, part| (text.len() < MAX_WEIGHT).then(|| text + glue + part))
}

/// Replaces each match of `field` by what `value` gives for it.
fn fill(template: &str, field: &Regex, mut value: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let (mut text, mut copied) = (String::new(), 0);
    for found in field.find_iter(template) {
        text += &template[copied..found.start()];
        text += &value(found.as_str()).filter(|_| text.len() < MAX_WEIGHT)?;
        copied = found.end();
    }
    Some(text + &template[copied..])
}

fn percent(template: &str, values: &Value) -> Option<String> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new("%.").expect("the pattern is valid"));
    let mut values =
        if let Value::Tuple(values) = values { values } else { std::slice::from_ref(values) }.iter();
    fill(template, &FIELD, |field| match field {
        "%%" => Some("%".to_owned()),
        "%s" | "%d" => values.next()?.printed(),
        _ => None,
    })
}

fn format(template: &str, arguments: &Arguments) -> Option<String> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{|\}\}|\{[^{}]*\}").expect("the pattern is valid"));
    let mut in_order = arguments.positional.iter();
    fill(template, &FIELD, |field| match (field, &field[1..field.len() - 1]) {
        ("{{" | "}}", _) => Some(field[1..].to_owned()),
        (_, "") => in_order.next()?.printed(),
        (_, key) => key.parse().map_or(arguments.get(key), |n: usize| arguments.positional.get(n))?.printed(),
    })
}
