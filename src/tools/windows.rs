//! What MSVC and MSYS2 share: both are for Windows only, and both are particular about their path.

use anyhow::Result;

use crate::base::error::problem;
use crate::base::paths;
use crate::model::location::Location;
use crate::model::manifest::Manifest;
use crate::model::platform::Os;
use crate::model::tool::ToolName;

pub fn require_platform(manifest: &Manifest, tool: ToolName) -> Result<()> {
    if manifest.target().is_windows() {
        return Ok(());
    }
    let next_step = "remove it, or set `platform = \"windows-x86_64\"`";
    Err(manifest.error_at(&[tool.as_str()], format_args!("`[{tool}]` is for Windows only"), next_step))
}

/// Refuses a path that is not plain ASCII on a drive, or that holds one of `forbidden`.
pub fn require_path(tool: &str, location: &Location, forbidden: &str) -> Result<()> {
    if !paths::has_drive(&location.runs_at) {
        return Err(bad_path(location, &format!("{tool} is run through cmd, which needs a drive letter")));
    }
    match location.runs_at.chars().find(|c| !c.is_ascii() || forbidden.contains(*c)) {
        Some(c) => Err(bad_path(location, &format!("{tool} does not work under a path that holds {c:?}"))),
        None => Ok(()),
    }
}

/// The refusal of a prefix's path, with one on the same drive that every tool accepts.
pub fn bad_path(location: &Location, reason: &str) -> anyhow::Error {
    let path = &location.runs_at;
    let is_native = Os::HOST.is_windows();
    let drive = if is_native && paths::has_drive(path) { &path[..2] } else { "C:" };
    let option = if is_native { "--prefix" } else { "--prefix /opt/tf, or --runs-at" };
    problem(
        format_args!("the prefix cannot be at {path}: {reason}"),
        format_args!("pass {option} {drive}/tf"),
    )
}
