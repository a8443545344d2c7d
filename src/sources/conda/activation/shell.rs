//! Reads the assignments of a shell script as they would turn out in an empty environment.
//!
//! It knows variables, `export`, `if` and `&&` on string tests, and `_tc_activation`, the helper of
//! conda-forge's compilers. Any other command counts as failing with no output.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::str::Chars;

use super::{Variables, is_name};

/// Deeper nesting, or longer values, than any real script has.
const MAX_DEPTH: usize = 16;
const MAX_VALUE: usize = 1 << 16;

struct Script {
    values: Variables,
    exported: BTreeSet<String>,
    blocks: Vec<Block>,
}

#[derive(PartialEq)]
enum Block {
    Taken,
    /// An `if` that has not yet found its branch.
    Pending,
    Skipped,
}

pub fn read(text: &str, variables: &mut Variables) {
    let mut script = Script {
        values: variables.clone(),
        exported: variables.keys().cloned().collect(),
        blocks: Vec::new(),
    };
    let mut input = text.chars().peekable();
    while input.peek().is_some() {
        let words = script.statement(&mut input);
        script.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
    }
    *variables = script.values.into_iter().filter(|(name, _)| script.exported.contains(name)).collect();
}

impl Script {
    fn is_active(&self) -> bool {
        self.blocks.iter().all(|block| *block == Block::Taken)
    }

    fn run(&mut self, words: &[&str]) {
        match words {
            ["then" | "do", rest @ ..] => self.run(rest),
            ["if", condition @ ..] => {
                let is_taken = self.is_active() && self.list(condition);
                self.blocks.push(if is_taken { Block::Taken } else { Block::Pending });
            }
            [word @ ("elif" | "else"), rest @ ..] => {
                let is_open = self.blocks.pop() == Some(Block::Pending);
                let is_taken = is_open && self.is_active() && (*word == "else" || self.list(rest));
                self.blocks.push(match (is_taken, is_open) {
                    (true, _) => Block::Taken,
                    (false, true) => Block::Pending,
                    (false, false) => Block::Skipped,
                });
                if *word == "else" {
                    self.run(rest);
                }
            }
            ["for" | "while" | "until" | "case", ..] | [.., "{"] => self.blocks.push(Block::Skipped),
            ["fi" | "done" | "esac" | "}", ..] => drop(self.blocks.pop()),
            _ if self.is_active() => drop(self.list(words)),
            _ => {}
        }
    }

    /// Commands joined by `&&` and `||`. Returns whether they succeed.
    fn list(&mut self, words: &[&str]) -> bool {
        let (mut succeeded, mut runs) = (true, true);
        for part in words.split_inclusive(|word| matches!(*word, "&&" | "||")) {
            let (command, joint) = match part {
                [command @ .., joint @ ("&&" | "||")] => (command, *joint),
                command => (command, ""),
            };
            if runs {
                succeeded = self.command(command);
            }
            runs = succeeded == (joint == "&&");
        }
        succeeded
    }

    fn command(&mut self, words: &[&str]) -> bool {
        match words {
            ["[" | "[[", test @ .., "]" | "]]"] | ["test", test @ ..] => return holds(test),
            ["export", items @ ..] => {
                for item in items {
                    self.assign(item);
                    self.exported.extend(item.split('=').next().map(String::from));
                }
            }
            ["unset", names @ ..] => self.values.retain(|name, _| !names.contains(&name.as_str())),
            ["_tc_activation", "activate", triple, items @ ..] => {
                items.iter().for_each(|item| self.compiler_item(triple, item))
            }
            [item] => return self.assign(item),
            _ => return false,
        }
        true
    }

    fn assign(&mut self, item: &str) -> bool {
        let assignment =
            item.split_once('=').filter(|(name, value)| is_name(name) && value.len() <= MAX_VALUE);
        assignment.map(|(name, value)| self.values.insert(name.to_owned(), value.to_owned())).is_some()
    }

    /// `NAME,value`, or a program such as `g++`, which sets `GXX` to its path.
    fn compiler_item(&mut self, triple: &str, item: &str) {
        let assignment = match item.split_once(',') {
            Some((name, value)) => format!("{name}={value}"),
            None => {
                let name = item.to_uppercase().replace('+', "X").replace(['-', '.'], "_");
                format!("{name}={}/bin/{triple}{item}", self.value("CONDA_PREFIX"))
            }
        };
        self.command(&["export", &assignment]);
    }

    fn value(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// The expanded words up to the next `;` or line break.
    fn statement(&self, input: &mut Peekable<Chars<'_>>) -> Vec<String> {
        let mut words = Vec::new();
        while let Some(&c) = input.peek() {
            match c {
                '#' => while input.next_if(|c| *c != '\n').is_some() {},
                '\n' | ';' => {
                    input.next();
                    break;
                }
                c if c.is_whitespace() => drop(input.next()),
                c => {
                    let word = self.text(input, &|c| c.is_whitespace() || c == ';', 0);
                    if !word.is_empty() || matches!(c, '"' | '\'') {
                        words.push(word);
                    }
                }
            }
        }
        words
    }

    /// Expands input up to, but not including, an unquoted character for which `ends` holds.
    fn text(&self, input: &mut Peekable<Chars<'_>>, ends: &dyn Fn(char) -> bool, depth: usize) -> String {
        let (mut text, mut is_quoted) = (String::new(), false);
        while let Some(c) = input.next_if(|c| is_quoted || !ends(*c)) {
            match c {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => text.extend(input.by_ref().take_while(|c| *c != '\'')),
                '`' => drop(input.by_ref().find(|c| *c == '`')),
                '\\' => match input.next_if(|c| !is_quoted || "$`\"\\\n".contains(*c)) {
                    Some('\n') => {}
                    escaped => text.push(escaped.unwrap_or('\\')),
                },
                '$' if depth < MAX_DEPTH && text.len() <= MAX_VALUE => {
                    text += &self.expansion(input, depth + 1)
                }
                c => text.push(c),
            }
        }
        text
    }

    /// What follows a `$`.
    fn expansion(&self, input: &mut Peekable<Chars<'_>>, depth: usize) -> String {
        let opening = input.next_if(|c| matches!(c, '{' | '('));
        let name: String =
            std::iter::from_fn(|| input.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
        let Some(opening) = opening else { return self.value(&name).to_owned() };
        let closing = if opening == '{' { '}' } else { ')' };
        let rest = self.text(input, &|c| c == closing, depth);
        input.next();
        let (is_set, rest) = match rest.strip_prefix(':') {
            Some(rest) => (!self.value(&name).is_empty(), rest),
            None => (self.values.contains_key(&name), rest.as_str()),
        };
        match (opening, rest.split_at_checked(1), is_set) {
            ('(', ..) | (_, Some(("+", _)), false) => String::new(),
            (_, Some(("-" | "=", word)), false) | (_, Some(("+", word)), true) => word.to_owned(),
            _ => self.value(&name).to_owned(),
        }
    }
}

fn holds(test: &[&str]) -> bool {
    let negations = test.iter().take_while(|word| **word == "!").count();
    let outcome = match &test[negations..] {
        ["-z"] => true,
        ["-n"] => false,
        ["-z", text] => text.is_empty(),
        ["-n", text] | [text] => !text.is_empty(),
        [left, "=" | "==", right] => left == right,
        [left, "!=", right] => left != right,
        ["!=", _] => true,
        _ => false,
    };
    outcome != (negations % 2 == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exports(script: &str) -> Vec<String> {
        let mut variables = Variables::from([("CONDA_PREFIX".into(), "/p".into())]);
        read(script, &mut variables);
        variables.remove("CONDA_PREFIX");
        variables.iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn branches_follow_string_tests() {
        let script = r#"
            if [ "${CONDA_BUILD:-0}" = "1" ]; then
              FLAGS="-I${PREFIX}/include"
            elif some-command | grep x; then FLAGS=no
            else
              FLAGS="-I${CONDA_PREFIX}/include" # it's this one
            fi
            [[ "a" == "a" ]] && dir='$x'
            [[ "a" == "b" ]] && dir=other
            export CFLAGS="${FLAGS}${CFLAGS:+ }${CFLAGS:-}" DIR=$dir"#;
        assert_eq!(exports(script), ["CFLAGS=-I/p/include", "DIR=$x"]);
    }

    #[test]
    fn functions_loops_and_commands_are_not_run() {
        let script = "f() {\n export A=1\n if x; then y; fi\n}\nfor i in 1; do export B=1; done\nexport C=\"<$(rm \"x\")>\"";
        assert_eq!(exports(script), ["C=<>"]);
    }

    #[test]
    fn compiler_packages_name_their_programs() {
        let script = "_tc_activation \\\n  activate x86- \"HOST,x,y\" \\\n  g++ ld.gold $NONE";
        assert_eq!(exports(script), ["GXX=/p/bin/x86-g++", "HOST=x,y", "LD_GOLD=/p/bin/x86-ld.gold"]);
    }

    #[test]
    fn no_script_panics_or_hangs() {
        let pieces = [
            "if ", "fi", "else ", "${", "$(", "}", ")", "\"", "'", "\\", "\n", ";", "A=", "$A$A", "[ ", "é",
            ":-", "export ",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let script: String = (0..40).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(exports(&script).iter().all(|line| line.len() < 2 * MAX_VALUE));
        }
    }
}
