//! TensorFlow's source, and the answers that its configure script asks for.

use anyhow::Result;

use super::{Site, Tool};
use crate::manifest::{Manifest, Source, ToolTable};

pub struct Tensorflow;

impl Tool for Tensorflow {
    fn name(&self) -> &'static str {
        "tensorflow"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.tensorflow.as_ref().map(|table| table.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.tensorflow)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::Vendor
    }

    fn finish(&self, _: &mut Site<'_>) -> Result<()> {
        Ok(())
    }
}
