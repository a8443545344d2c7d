//! The archives that a Bazel workspace declares.
//!
//! They are found by evaluating `WORKSPACE` and the `.bzl` files that it loads from the same tree, as far as
//! that can be done without Bazel. No program is run and nothing is downloaded.

mod declaration;
mod evaluate;
mod parse;
mod syntax;
mod token;
mod value;

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::digest::Sha256;
use crate::{refuse, ui};

/// Both lists are in the order in which Bazel meets their entries.
#[derive(Debug, Default, Serialize)]
pub struct Declarations {
    pub archives: Vec<Archive>,
    pub unread: Vec<Unread>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Archive {
    /// The repository. Several archives may share a name, and several names a hash.
    pub name: String,
    pub sha256: Sha256,
    /// Never empty; in the order in which Bazel tries them, mirrors included.
    pub urls: Vec<String>,
    #[serde(flatten)]
    pub place: Place,
}

/// Something that Bazel may download, but that cannot be fetched ahead by its hash.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Unread {
    /// The repository if it is known; otherwise the function or the file.
    pub name: String,
    pub reason: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    /// Relative to the source tree, with `/`.
    pub file: String,
    pub line: usize,
}

pub fn read(tree: &Path) -> Result<Declarations> {
    let Some(file) = ["WORKSPACE.bazel", "WORKSPACE"].into_iter().find(|name| tree.join(name).is_file())
    else {
        refuse!("{} has no WORKSPACE file", tree.display(); "give the top folder of the source tree");
    };
    evaluate::workspace(tree, file)
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Declarations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Archive { name, sha256, urls, place } in &self.archives {
            writeln!(f, "{name} ({place})\n  sha256 {sha256}\n  {}", urls.join("\n  "))?;
        }
        for Unread { name, reason, place } in &self.unread {
            writeln!(f, "Not read: {name} ({place}): {reason}")?;
        }
        writeln!(f, "{}, {} not read", ui::count(self.archives.len(), "archive"), self.unread.len())
    }
}
