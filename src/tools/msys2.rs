//! MSYS2 with pacman packages.

use anyhow::Result;

use super::{Site, Tool};
use crate::manifest::{Manifest, Source, ToolTable};

pub struct Msys2;

impl Tool for Msys2 {
    fn name(&self) -> &'static str {
        "msys2"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.msys2.as_ref().map(|table| table.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.msys2)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::Vendor
    }

    fn finish(&self, _: &mut Site<'_>) -> Result<()> {
        Ok(())
    }
}
