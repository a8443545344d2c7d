//! The C library with its headers, in the layout of upstream's downloads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use super::made_by;
use crate::base::files;
use crate::tensorflow::build::Build;

/// The headers that users include. The archive also gets what these include in turn.
const HEADERS: [&str; 2] = ["tensorflow/c/c_api.h", "tensorflow/c/eager/c_api.h"];
/// Where an included name may lie in the tree.
const INCLUDE_ROOTS: [&str; 3] = ["", "third_party/xla", "third_party/xla/third_party/tsl"];

pub fn file_name(build: &Build<'_>) -> String {
    let (platform, device) = (build.toolchain.platform(), if build.stack.gpu { "gpu" } else { "cpu" });
    format!("libtensorflow-{device}-{platform}-{}.{}", build.release, platform.pick("tar.gz", "zip"))
}

/// The archive that Bazel made, or else one that is made in `scratch`.
pub fn pack(build: &Build<'_>, scratch: &Path) -> Result<PathBuf> {
    let Build { tree, recipe, .. } = build;
    if let Some(archive) = &recipe.library_archive {
        return made_by(tree.join(archive), "compile");
    }
    let mut members = headers(tree)?;
    members.push(("LICENSE".to_owned(), tree.join("LICENSE")));
    for (name, places) in &recipe.library_files {
        let place = places.iter().find(|place| tree.join(place).exists()).unwrap_or(&places[0]);
        members.push((name.clone(), made_by(tree.join(place), "compile")?));
    }
    let path = scratch.join("library.zip");
    let mut archive = zip::ZipWriter::new(fs_err::File::create(&path)?);
    for (name, file) in members {
        archive.start_file(name, zip::write::SimpleFileOptions::DEFAULT)?;
        std::io::copy(&mut fs_err::File::open(file)?, &mut archive)?;
    }
    archive.finish()?;
    Ok(path)
}

/// Each header's name in the archive, and its file.
fn headers(tree: &Path) -> Result<Vec<(String, PathBuf)>> {
    let include = Regex::new(r#"(?m)^#include "([^"]+)""#)?;
    let (mut waiting, mut seen, mut headers) =
        (HEADERS.map(String::from).to_vec(), BTreeSet::new(), Vec::new());
    while let Some(name) = waiting.pop() {
        let file = INCLUDE_ROOTS.iter().map(|root| tree.join(root).join(&name)).find(|file| file.exists());
        if let Some(file) = file.filter(|_| seen.insert(name.clone())) {
            waiting.extend(include.captures_iter(&files::read_text(&file)?).map(|found| found[1].to_owned()));
            headers.push((format!("include/{name}"), file));
        }
    }
    Ok(headers)
}
