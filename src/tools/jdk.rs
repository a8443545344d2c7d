//! The JDK. conda-forge's sets `JAVA_HOME` in its activation script.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::manifest::{Manifest, ToolTable};

pub struct Jdk;

impl Tool for Jdk {
    fn name(&self) -> &'static str {
        "jdk"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.jdk.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("openjdk", table.version.as_ref())])
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        site.require_programs(self.name(), &["java", "javac"])
    }
}
