//! The parts of a Starlark file.

use std::rc::Rc;

#[derive(Debug)]
pub enum Expression {
    Text(String),
    Number(i64),
    Name(String),
    List(Vec<Expression>),
    Tuple(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    /// `part` is a list or dict of one item, and the result is all its values joined.
    Comprehension {
        part: Box<Expression>,
        clauses: Vec<Clause>,
    },
    Not(Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    /// The condition, the value if it holds, and the value if not.
    Choice(Box<[Expression; 3]>),
    Attribute(Box<Expression>, String),
    Index(Box<[Expression; 2]>),
    Slice(Box<[Expression; 3]>),
    Call {
        callee: Box<Expression>,
        arguments: Vec<Argument>,
        line: usize,
    },
}

#[derive(Debug)]
pub enum Clause {
    For(Expression, Expression),
    If(Expression),
}

/// An argument of a call, or a parameter of a function.
#[derive(Debug)]
pub enum Argument {
    Positional(Expression),
    Named(String, Expression),
    Star(Expression),
    DoubleStar(Expression),
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Argument>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub enum Statement {
    Evaluate(Expression),
    Assign(Expression, Expression),
    Define(Rc<Function>),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For { target: Expression, items: Expression, body: Vec<Statement> },
    Return(Expression),
    Break,
    Continue,
    Unreadable { line: usize },
}
