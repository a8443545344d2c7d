//! Git.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::manifest::{Manifest, ToolTable};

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

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        site.require_programs(self.name(), &["git"])
    }
}
