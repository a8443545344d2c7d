//! Step 1: the source tree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Build, source_archive};
use crate::fetch::Artifact;
use crate::platform::Platform;
use crate::unpack::{Writer, names};
use crate::workspace::{self, Declarations};
use crate::{files, refuse, ui};

/// Another archive gets another folder, so a tree that the user has patched is never replaced.
pub fn folder_name(archive: &Artifact) -> String {
    format!("source-{:.8}", archive.sha256.to_string())
}

pub fn require_tree(tree: &Path) -> Result<()> {
    if !tree.join("configure.py").is_file() {
        refuse!("{} has no configure.py", tree.display(); "give --source the top folder of TensorFlow's source");
    }
    Ok(())
}

pub fn unpack(build: &Build<'_>) -> Result<()> {
    let archive = source_archive(&build.toolchain.manifest, &build.toolchain.lock);
    let Some(archive) = archive.filter(|_| !build.tree.exists()) else {
        ui::status(format_args!("Using {} as it is", build.tree.display()));
        return Ok(());
    };
    let draft = tempfile::tempdir_in(&build.options.work)?;
    let tree = extract(&build.fetcher.single(&archive)?, draft.path(), |_| true)?;
    files::rename(&tree, &build.tree)
}

/// What the workspace in a source archive declares.
pub fn declarations(archive: &Path) -> Result<Declarations> {
    let scratch = tempfile::tempdir()?;
    let is_wanted =
        |file: &str| file.starts_with("WORKSPACE") || file.ends_with(".bzl") || file == "configure.py";
    workspace::read(&extract(archive, scratch.path(), is_wanted)?)
}

/// Unpacks the wanted files below `folder`, and returns the top of the tree.
fn extract(archive: &Path, folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<PathBuf> {
    let mut out = Writer::new(folder.to_owned(), Platform::HOST)?;
    out.folder("tree")?;
    out.extract(archive, |name| is_wanted(names::split(name).1).then(|| format!("tree/{name}")))
        .and_then(|()| out.finish())
        .context("cannot unpack TensorFlow's source")?;
    let root = folder.join("tree");
    let children = fs_err::read_dir(&root)?.flatten().map(|entry| entry.path());
    match [root].into_iter().chain(children).find(|top| require_tree(top).is_ok()) {
        Some(top) => Ok(top),
        None => refuse!("the source archive has no configure.py"; "check `url` or `path` under [tensorflow]"),
    }
}
