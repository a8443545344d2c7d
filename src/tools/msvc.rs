//! MSVC with a Windows SDK.

use anyhow::Result;

use super::{Site, Tool};
use crate::manifest::{Manifest, Source, ToolTable};

pub struct Msvc;

impl Tool for Msvc {
    fn name(&self) -> &'static str {
        "msvc"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.msvc.as_ref().map(|table| table.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.msvc)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::Vendor
    }

    fn finish(&self, _: &mut Site<'_>) -> Result<()> {
        Ok(())
    }
}
