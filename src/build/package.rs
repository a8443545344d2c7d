//! Step 5: the wheel.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Build, logged};
use crate::{files, refuse};

const FOLDER: &str = "dist";

pub fn run(build: &Build<'_>) -> Result<PathBuf> {
    let Build { toolchain, tree, recipe, options, .. } = build;
    let scratch = tempfile::Builder::new().prefix("package").tempdir_in(&options.work)?;
    let wheel = match &recipe.wheel_folder {
        Some(folder) => newest_wheel(&tree.join(folder), "compile")?,
        None => {
            let packager = toolchain.platform().exe(&recipe.packager);
            if !tree.join(&packager).exists() {
                refuse!("{} has no {packager}", tree.display(); "run the compile step first");
            }
            // On Windows the script needs MSYS2's cp and unzip, and the environment that its bash gives them.
            let mut bash = toolchain.command(toolchain.bash(), tree)?;
            let folder = scratch.path().to_string_lossy();
            let folder = toolchain.platform().pick(folder.to_string(), folder.replace('\\', "/"));
            bash.args(["-c", r#""$0" "$1""#, &packager, &folder]);
            let run = logged::run(build, "package", bash)?.succeeded()?;
            newest_wheel(scratch.path(), "compile")
                .map_err(|_| run.failure("reported success, but made no wheel"))?
        }
    };
    fs_err::create_dir_all(options.work.join(FOLDER))?;
    let path = options.work.join(FOLDER).join(wheel.file_name().unwrap_or_default());
    let mut draft = files::draft(&path)?;
    std::io::copy(&mut fs_err::File::open(wheel)?, &mut draft)?;
    files::persist(draft, &path).map(|()| path)
}

/// The wheel that was packaged last.
pub fn latest(build: &Build<'_>) -> Result<PathBuf> {
    newest_wheel(&build.options.work.join(FOLDER), "package")
}

fn newest_wheel(folder: &Path, made_by: &str) -> Result<PathBuf> {
    let paths =
        files::if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten().map(|e| e.path());
    let wheels = paths.filter(|path| path.extension().is_some_and(|extension| extension == "whl"));
    match wheels.max_by_key(|path| path.metadata().and_then(|found| found.modified()).ok()) {
        Some(wheel) => Ok(wheel),
        None => refuse!("there is no wheel in {}", folder.display(); "run the {made_by} step first"),
    }
}
