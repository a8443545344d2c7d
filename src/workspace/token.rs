//! Starlark text as logical lines of tokens.

use std::sync::LazyLock;

use regex::{Captures, Regex};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Text(String),
    /// A name, keyword, number or sign.
    Word(&'a str),
}

/// One statement, which brackets and backslashes may spread over several lines.
pub struct Line<'a> {
    pub indent: usize,
    /// Never empty; each with its line number.
    pub tokens: Vec<(Token<'a>, usize)>,
}

static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
    let blank = r"[ \t\r]+|\\\n|#[^\n]*";
    // A string that is never closed still matches, or each quote in it would start the search again.
    let long = r#""""(?:\\.|[^\\])*?(?:"""|\\?\z)|'''(?:\\.|[^\\])*?(?:'''|\\?\z)"#;
    let short = r#""(?:\\.|[^\\"\n])*"?|'(?:\\.|[^\\'\n])*'?"#;
    let word = r"[A-Za-z0-9_]+|\*\*|//|[-+*/%|&^=!<>]=";
    Regex::new(&format!("(?s){blank}|r?(?:{long}|{short})|{word}|.")).expect("the pattern is valid")
});

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\\.").expect("the pattern is valid"));

pub fn lines(source: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut number, mut brackets) = (1, 0usize);
    let mut line_start = Some(0);
    for found in LEXEME.find_iter(source) {
        let lexeme = found.as_str();
        match lexeme {
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets = brackets.saturating_sub(1),
            "\n" if brackets == 0 => line_start = Some(found.end()),
            _ => {}
        }
        if !lexeme.starts_with([' ', '\t', '\r', '\n', '#']) && lexeme != "\\\n" {
            let token = (text(lexeme).map_or(Token::Word(lexeme), Token::Text), number);
            match (line_start.take(), lines.last_mut()) {
                (None, Some(line)) => line.tokens.push(token),
                (start, _) => {
                    lines.push(Line { indent: found.start() - start.unwrap_or(0), tokens: vec![token] })
                }
            }
        }
        number += lexeme.matches('\n').count();
    }
    lines
}

/// The value of `lexeme`, if it is a string literal.
fn text(lexeme: &str) -> Option<String> {
    let literal = lexeme.strip_prefix('r').unwrap_or(lexeme);
    let inside = |quote| literal.strip_prefix(quote)?.strip_suffix(quote);
    let body = ["\"\"\"", "'''", "\"", "'"].into_iter().find_map(inside)?;
    if lexeme.starts_with('r') {
        return Some(body.to_owned());
    }
    let unescape = |escape: &Captures| match &escape[0][1..] {
        "\n" => String::new(),
        "n" => "\n".to_owned(),
        "t" => "\t".to_owned(),
        same @ ("\\" | "'" | "\"") => same.to_owned(),
        _ => escape[0].to_owned(),
    };
    Some(ESCAPE.replace_all(body, unescape).into_owned())
}
