//! Perl.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::manifest::{Manifest, ToolTable};

pub struct Perl;

impl Tool for Perl {
    fn name(&self) -> &'static str {
        "perl"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.perl.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("perl", table.version.as_ref())])
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        site.require_programs(self.name(), &["perl"])
    }
}
