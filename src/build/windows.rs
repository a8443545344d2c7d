//! What would stop a build on Windows, most of it hours in.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Build, logged};
use crate::refuse;
use crate::toolchain::{DRIVER_ADVICE, is_plain};

/// Bazel and TensorFlow's packaging script cut a path at a space, and garble what is not ASCII.
pub fn check_folders(work: &Path, tree: &Path) -> Result<()> {
    for (folder, option) in [(work, "--work-dir C:/w"), (tree, "--source C:/w/tensorflow")] {
        if !is_plain(folder) {
            refuse!("TensorFlow does not build in {}, whose path holds a space or is not ASCII", folder.display();
                "use another folder, such as {option}");
        }
    }
    Ok(())
}

pub fn prepare_compile(build: &Build<'_>, bazel: &mut Command) -> Result<()> {
    let toolchain = build.toolchain;
    if toolchain.lacks_driver_to_build() {
        refuse!("the last step of this release's GPU build loads nvcuda.dll, which is not here"; "{DRIVER_ADVICE}");
    }
    // MSYS2's first login makes a keyring. TensorFlow's would be several at once, each with a time limit.
    if toolchain.has("msys2") {
        let mut login = toolchain.command(toolchain.bash(), &build.tree)?;
        login.args(["-l", "-c", "true"]);
        logged::run(build, "login", login)?.succeeded()?;
    }
    // nvcc keeps its files under TMP, by their paths in the tree.
    let temp = toolchain.plain_temp()?;
    bazel.envs([("TMP", &temp), ("TEMP", &temp)]);
    Ok(())
}
