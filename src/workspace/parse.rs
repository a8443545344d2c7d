//! Parses Starlark. A statement that cannot be parsed is kept as such, and the others still count.

use std::iter::Peekable;
use std::rc::Rc;

use super::syntax::{Argument, Clause, Expression, Function, Statement};
use super::token::{self, Line, Token};

/// Deeper nesting is taken as unreadable, which keeps the stack small.
const MAX_DEPTH: usize = 60;

/// Binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 7] = [
    &["or"],
    &["and"],
    &["==", "!=", "<", ">", "<=", ">=", "in", "not"],
    &["|", "&", "^"],
    &["+", "-"],
    &["*", "/", "//", "%"],
    &[],
];
const COMPARISON: usize = 2;

pub fn file(source: &str) -> Vec<Statement> {
    block(&mut token::lines(source).iter().peekable(), 0, 0)
}

type Lines<'a> = Peekable<std::slice::Iter<'a, Line<'a>>>;

fn block(lines: &mut Lines, indent: usize, depth: usize) -> Vec<Statement> {
    let mut statements = Vec::new();
    while let Some(line) = lines.next_if(|line| line.indent >= indent) {
        let mut parser = Parser { tokens: &line.tokens, depth };
        let parsed = parser.statement(line.indent, lines);
        statements.push(parsed.unwrap_or_else(|| {
            while lines.next_if(|inner| inner.indent > line.indent).is_some() {}
            Statement::Unreadable { line: line.tokens[0].1 }
        }));
    }
    statements
}

fn none() -> Expression {
    Expression::Name("None".to_owned())
}

/// Parses one logical line. Each method returns `None` if the tokens do not fit.
#[derive(Clone)]
struct Parser<'a> {
    tokens: &'a [(Token<'a>, usize)],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        match self.tokens.first()? {
            (Token::Word(word), _) => Some(word),
            _ => None,
        }
    }

    fn next(&mut self) -> Option<&'a Token<'a>> {
        self.tokens.split_off_first().map(|(token, _)| token)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.next().is_some()
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    fn name(&mut self) -> Option<String> {
        let name =
            self.peek().filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))?;
        self.next().map(|_| name.to_owned())
    }

    fn deepen(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())
    }

    fn statement(&mut self, indent: usize, lines: &mut Lines<'a>) -> Option<Statement> {
        self.deepen()?;
        if self.eat("def") {
            let name = self.name()?;
            self.expect("(")?;
            let parameters = self.until(")", Self::argument)?;
            return Some(Statement::Define(Rc::new(Function {
                name,
                parameters,
                body: self.body(indent, lines)?,
            })));
        }
        if self.eat("for") {
            let target = self.loop_target()?;
            return Some(Statement::For { target, items: self.tuple()?, body: self.body(indent, lines)? });
        }
        if self.eat("if") || self.eat("elif") {
            let (condition, body) = (self.expression()?, self.body(indent, lines)?);
            let continues = |line: &&Line| matches!(line.tokens[0].0, Token::Word("elif" | "else"));
            let mut otherwise = Vec::new();
            if let Some(line) = lines.next_if(|line| line.indent == indent && continues(line)) {
                self.tokens = &line.tokens;
                otherwise = if self.eat("else") {
                    self.body(indent, lines)?
                } else {
                    vec![self.statement(indent, lines)?]
                };
            }
            return Some(Statement::If(condition, body, otherwise));
        }
        let statement = self.simple_statement()?;
        self.tokens.is_empty().then_some(statement)
    }

    fn simple_statement(&mut self) -> Option<Statement> {
        if self.eat("return") {
            return Some(Statement::Return(if self.tokens.is_empty() { none() } else { self.tuple()? }));
        } else if self.eat("break") {
            return Some(Statement::Break);
        } else if self.eat("continue") {
            return Some(Statement::Continue);
        }
        let mut again = self.clone();
        let left = self.tuple()?;
        if self.eat("=") {
            return Some(Statement::Assign(left, self.tuple()?));
        }
        let augmented = self.peek().and_then(|word| word.strip_suffix('='));
        let Some(operator) = OPERATORS.concat().into_iter().find(|&operator| Some(operator) == augmented)
        else {
            return Some(Statement::Evaluate(left));
        };
        self.next();
        Some(Statement::Assign(left, Expression::Binary(operator, Box::new([again.tuple()?, self.tuple()?]))))
    }

    fn body(&mut self, indent: usize, lines: &mut Lines<'a>) -> Option<Vec<Statement>> {
        self.expect(":")?;
        if self.tokens.is_empty() {
            Some(block(lines, indent + 1, self.depth))
        } else {
            Some(vec![self.statement(indent, lines)?])
        }
    }

    /// Items and commas, up to and including `close`.
    fn until<T>(&mut self, close: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            (self.eat(",") || self.peek() == Some(close)).then_some(())?;
        }
        Some(items)
    }

    fn argument(&mut self) -> Option<Argument> {
        if self.eat("**") {
            Some(Argument::DoubleStar(self.expression()?))
        } else if self.eat("*") {
            Some(Argument::Star(if self.peek() == Some(",") { none() } else { self.expression()? }))
        } else if matches!(self.tokens, [_, (Token::Word("="), _), ..]) {
            let name = self.name()?;
            self.next();
            Some(Argument::Named(name, self.expression()?))
        } else {
            Some(Argument::Positional(self.expression()?))
        }
    }

    /// One item, or several without brackets.
    fn several(&mut self, item: fn(&mut Self) -> Option<Expression>) -> Option<Expression> {
        let mut items = vec![item(self)?];
        if self.peek() != Some(",") {
            return items.pop();
        }
        while self.eat(",") && !self.tokens.is_empty() && self.peek() != Some(")") {
            items.push(item(self)?);
        }
        Some(Expression::Tuple(items))
    }

    fn tuple(&mut self) -> Option<Expression> {
        self.several(Self::expression)
    }

    fn loop_target(&mut self) -> Option<Expression> {
        let target = self.several(Self::atom)?;
        self.expect("in").map(|()| target)
    }

    fn expression(&mut self) -> Option<Expression> {
        let depth = self.depth;
        let mut value = self.operation(0)?;
        if self.eat("if") {
            self.deepen()?;
            let condition = self.operation(0)?;
            self.expect("else")?;
            value = Expression::Choice(Box::new([condition, value, self.expression()?]));
        }
        self.depth = depth;
        Some(value)
    }

    /// Operands joined by operators of `level` or tighter.
    fn operation(&mut self, level: usize) -> Option<Expression> {
        let depth = self.depth;
        self.deepen()?;
        let mut left = if self.eat("not") {
            Expression::Not(Box::new(self.operation(COMPARISON)?))
        } else if self.eat("-") {
            Expression::Binary("-", Box::new([Expression::Number(0), self.operation(OPERATORS.len() - 1)?]))
        } else {
            self.operand()?
        };
        while let Some((found, operator)) = self.operator(level) {
            self.deepen()?;
            left = if operator == "not" {
                self.expect("in")?;
                Expression::Not(Box::new(Expression::Binary(
                    "in",
                    Box::new([left, self.operation(found + 1)?]),
                )))
            } else {
                Expression::Binary(operator, Box::new([left, self.operation(found + 1)?]))
            };
        }
        self.depth = depth;
        Some(left)
    }

    fn operator(&mut self, loosest: usize) -> Option<(usize, &'static str)> {
        let levels = OPERATORS.iter().enumerate().skip(loosest);
        let mut operators = levels.flat_map(|(level, operators)| operators.iter().map(move |&o| (level, o)));
        operators.find(|(_, operator)| self.eat(operator))
    }

    fn operand(&mut self) -> Option<Expression> {
        let line = self.tokens.first()?.1;
        let mut value = self.atom()?;
        loop {
            value = if self.eat(".") {
                Expression::Attribute(Box::new(value), self.name()?)
            } else if self.eat("(") {
                Expression::Call {
                    callee: Box::new(value),
                    arguments: self.until(")", Self::argument)?,
                    line,
                }
            } else if self.eat("[") {
                self.subscript(value)?
            } else {
                return Some(value);
            };
            self.deepen()?;
        }
    }

    fn subscript(&mut self, value: Expression) -> Option<Expression> {
        let start = if self.peek() == Some(":") { none() } else { self.expression()? };
        if self.eat("]") {
            return Some(Expression::Index(Box::new([value, start])));
        }
        self.expect(":")?;
        let end = if self.peek() == Some("]") { none() } else { self.expression()? };
        self.expect("]").map(|()| Expression::Slice(Box::new([value, start, end])))
    }

    fn atom(&mut self) -> Option<Expression> {
        if let Some(name) = self.name() {
            return Some(Expression::Name(name));
        }
        match self.next()? {
            Token::Text(text) => Some(Expression::Text(text.clone())),
            Token::Word("(") if self.eat(")") => Some(Expression::Tuple(Vec::new())),
            Token::Word("(") => {
                self.deepen()?;
                self.tuple().filter(|_| self.eat(")"))
            }
            Token::Word("[") => self.collection("]", Self::expression, Expression::List),
            Token::Word("{") => self.collection("}", Self::entry, Expression::Dict),
            Token::Word(number) => number.parse().ok().map(Expression::Number),
        }
    }

    fn entry(&mut self) -> Option<(Expression, Expression)> {
        let key = self.expression()?;
        self.expect(":")?;
        Some((key, self.expression()?))
    }

    fn collection<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Option<T>,
        build: fn(Vec<T>) -> Expression,
    ) -> Option<Expression> {
        if self.eat(close) {
            return Some(build(Vec::new()));
        }
        let mut items = vec![item(self)?];
        if self.peek() != Some("for") {
            (self.eat(",") || self.peek() == Some(close)).then_some(())?;
            items.extend(self.until(close, item)?);
            return Some(build(items));
        }
        let mut clauses = Vec::new();
        while !self.eat(close) {
            self.deepen()?;
            clauses.push(if self.eat("for") {
                Clause::For(self.loop_target()?, self.operation(0)?)
            } else {
                self.expect("if")?;
                Clause::If(self.operation(0)?)
            });
        }
        Some(Expression::Comprehension { part: Box::new(build(items)), clauses })
    }
}
