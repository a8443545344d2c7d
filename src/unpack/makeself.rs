//! Makeself runfiles: a shell script, which is never run, and then one or more tars.

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;

use super::streams::{CUT_SHORT, Exact};
use super::{Member, Visitor, limits, tar};
use crate::base::paths;

pub fn starts(head: &[u8]) -> bool {
    head.starts_with(b"#!") && memchr::memmem::find(&head.to_ascii_lowercase(), b"using makeself").is_some()
}

pub fn read(mut input: impl BufRead, visitor: &mut dyn Visitor) -> Result<()> {
    for size in read_script(&mut input)? {
        if !visitor.is_done() {
            let payload = Exact::new(input.by_ref().take(size), size);
            tar::read(BufReader::with_capacity(128 << 10, payload), visitor)?;
        }
    }
    Ok(())
}

/// Reads to the end of the script, and returns the sizes of the tars after it.
fn read_script(input: impl BufRead) -> Result<Vec<u64>> {
    // Newer scripts keep their length in a variable, and older ones in the command that skips them.
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"^filesizes="(?<sizes>[0-9 ]+)"|(?:^skip="?|head -n "?)(?<lines>[0-9]+)(?:"?\s*$|"? "\$[01]")"#,
        )
        .expect("the pattern is valid")
    });
    let mut script = input.take(limits::HEADER_BYTES);
    let (mut sizes, mut length, mut line) = (None, None, Vec::new());
    let mut count = 0_u64;
    while length.is_none_or(|length| count < length) {
        line.clear();
        script.read_until(b'\n', &mut line)?;
        ensure!(line.ends_with(b"\n"), "the makeself script has no end, or {CUT_SHORT}");
        count += 1;
        let Some(found) = FIELD.captures(&line) else { continue };
        let field =
            |name| found.name(name).map(|field| String::from_utf8_lossy(field.as_bytes()).into_owned());
        sizes = sizes.or(field("sizes"));
        length = length.or(field("lines").and_then(|lines| lines.parse().ok()));
    }
    let sizes = sizes.and_then(|sizes| sizes.split_whitespace().map(|size| size.parse().ok()).collect());
    sizes.filter(|sizes: &Vec<_>| !sizes.is_empty()).context("the makeself script does not give its size")
}

/// Wraps `visitor` so that each runfile that `is_runfile` chooses, by its cleaned name, is seen as a
/// folder of that name. Its members are streamed out of the outer archive, with no temporary copy.
pub fn nested<'a>(is_runfile: &'a dyn Fn(&str) -> bool, visitor: &'a mut dyn Visitor) -> impl Visitor {
    Nested { is_runfile, visitor, folder: String::new(), depth: 1 }
}

struct Nested<'a> {
    is_runfile: &'a dyn Fn(&str) -> bool,
    visitor: &'a mut dyn Visitor,
    /// The name of the runfile being read; empty for the outermost archive.
    folder: String,
    depth: usize,
}

impl Nested<'_> {
    fn path(&self, name: &str) -> Result<String> {
        paths::clean(&paths::join(&self.folder, &paths::clean(name)?))
    }
}

impl Visitor for Nested<'_> {
    fn wants(&self, name: &str) -> bool {
        // An unsafe name is wanted, so that `visit` refuses the archive for it.
        self.path(name).map_or(true, |path| (self.is_runfile)(&path) || self.visitor.wants(&path))
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let path = self.path(name)?;
        match member {
            Member::File(_, content) if (self.is_runfile)(&path) => {
                let depth = self.depth + 1;
                ensure!(depth <= limits::NESTING, "archives nest past the limit of {}", limits::NESTING);
                let mut inner =
                    Nested { is_runfile: self.is_runfile, visitor: self.visitor, folder: path, depth };
                read(BufReader::new(content), &mut inner).with_context(|| format!("cannot unpack {name}"))
            }
            _ if !self.visitor.wants(&path) => Ok(()),
            Member::HardLink(other) => self.visitor.visit(&path, Member::HardLink(&self.path(other)?)),
            member => self.visitor.visit(&path, member),
        }
    }

    fn is_done(&self) -> bool {
        self.visitor.is_done()
    }
}
