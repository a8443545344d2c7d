//! Bazel.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::location::Location;
use crate::manifest::{Manifest, ToolTable};
use crate::templates;
use crate::unpack::FileInfo;

/// conda-forge's Bazel ships its install base unpacked, patched for the prefix. Bazel calls that
/// corrupt unless every file in it is dated at least nine years ahead.
pub const INSTALL_BASES: &str = "conda/share/bazel/install";

pub struct Bazel;

impl Tool for Bazel {
    fn name(&self) -> &'static str {
        "bazel"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.bazel.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("bazel", table.version.as_ref())])
    }

    fn check_location(&self, _: &Manifest, location: &Location) -> Result<()> {
        super::require_plain_path("Bazel", location)
    }

    /// The package's own launcher loses the install base as soon as `--output_user_root` is given,
    /// and splits arguments at spaces, so another goes in front of it.
    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let binary = "conda/bin/bazel-real";
        let base = site
            .tree
            .children(INSTALL_BASES)
            .map(|name| format!("{INSTALL_BASES}/{name}"))
            .find(|base| site.tree.is_folder(base));
        if let Some(base) = base.filter(|_| site.has(binary)) {
            let context = minijinja::context! { binary => site.location.path(binary), install_base => site.location.path(&base) };
            site.out.bytes(
                "bazel/bin/bazel",
                FileInfo::PROGRAM,
                templates::render(include_str!("../../templates/bazel.sh.j2"), context)?,
            )?;
            site.env.add_to_path("bazel/bin");
        }
        site.require_programs(self.name(), &["bazel"])
    }
}
