//! tfenv's own files in a prefix: what the tools add, and the env scripts.

use anyhow::Result;

use crate::base::{paths, refuse};
use crate::model::Location;
use crate::prefix::InstallContext;
use crate::prefix::env::{Activation, Environment, Shell};
use crate::sources::conda::activation;
use crate::tensorflow::tool;
use crate::unpack::{FileInfo, Writer};

/// `activation` is that of the same conda packages, if it is known.
pub fn finish(install: &mut InstallContext<'_>, activation: Option<Activation>) -> Result<()> {
    let manifest = install.manifest;
    activation::apply(install, activation)?;
    for (tool, _) in tool::requested(manifest) {
        tool.finish(install)?;
    }
    for (name, archive) in &manifest.archives {
        for listed in &archive.bin {
            let folder = paths::clean(&format!("{name}/{listed}"))?;
            if !install.tree.is_folder(&folder) {
                let top: Vec<_> = install.tree.children(name).take(10).collect();
                refuse!(at manifest, ["archives", name, "bin", listed];
                    "the archive `{name}` has no folder `{listed}`";
                    "check `bin` and `strip`; at its top are: {}", top.join(", "));
            }
            install.env.add_to_path(&folder);
        }
    }
    install.env.apply(manifest)?;
    install.out.bytes(".gitignore", FileInfo::PLAIN, "*\n")?;
    env_scripts(install.env, install.location, install.out)
}

pub fn env_scripts(env: &Environment, location: &Location, out: &mut Writer) -> Result<()> {
    for (shell, file) in Shell::scripts(location.platform) {
        out.bytes(file, FileInfo::PLAIN, env.script(shell, location, true)?)?;
    }
    Ok(())
}
