//! Git. The vendor's is MinGit.

use anyhow::Result;

use super::{Releases, Site, Spec, Tool};
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, ToolTable};
use crate::plan::Package;
use crate::resolve::Resolver;

pub struct Git;

impl Tool for Git {
    fn name(&self) -> &'static str {
        "git"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.git.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("git", table.version.as_ref())])
    }

    fn vendor_downloads(
        &self,
        resolver: &Resolver<'_>,
        table: &ToolTable,
        _: &Lock,
    ) -> Result<Vec<Download>> {
        Releases::of(self.name(), resolver, table).pin()
    }

    fn vendor_packages(&self, manifest: &Manifest, downloads: &[&Download]) -> Result<Vec<Package>> {
        Ok(super::unpacked(manifest, downloads, 0))
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        if site.is_from_vendor(self.name()) {
            // Its other folders hold a shell and a runtime that would clash with MSYS2's.
            site.env.add_to_path("git/cmd");
            return site.require(self.name(), ["git/cmd/git.exe"]);
        }
        site.require_programs(self.name(), &["git"])
    }
}
