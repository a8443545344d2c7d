//! tfenv's own files in a prefix: what the tools add, and the env scripts.

use anyhow::Result;

use crate::env::{Shell, activation};
use crate::tools::{self, Site};
use crate::unpack::{FileInfo, names};

pub fn finish(site: &mut Site<'_>) -> Result<()> {
    let manifest = site.manifest;
    activation::apply(site)?;
    for (tool, _) in tools::requested(manifest) {
        tool.finish(site)?;
    }
    for (name, archive) in &manifest.archives {
        for listed in &archive.bin {
            let folder = names::clean(&format!("{name}/{listed}"))?;
            if !site.tree.is_folder(&folder) {
                let top: Vec<_> = site.tree.children(name).take(10).collect();
                let next_step = format_args!("check `bin` and `strip`; at its top are: {}", top.join(", "));
                let cause = format_args!("the archive `{name}` has no folder `{listed}`");
                return Err(manifest.error_at(&["archives", name, "bin", listed], cause, next_step));
            }
            site.env.add_to_path(&folder);
        }
    }
    site.env.apply(manifest)?;
    for (shell, file) in Shell::scripts(site.platform()) {
        site.out.bytes(file, FileInfo::PLAIN, site.env.script(shell, site.location, true)?)?;
    }
    Ok(())
}
