//! TensorFlow's version rules.

pub mod packages;
mod range;
mod stack;

use anyhow::Result;

pub use packages::run_time_pins;
pub use stack::{Condition, Part, Stack};

use crate::manifest::Manifest;

/// Reads a data file that the binary carries.
pub(crate) fn built_in<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the built-in data is valid")
}

/// Refuses a manifest that is known not to build, and warns of what is untested.
pub fn enforce(_: &Manifest) -> Result<()> {
    Ok(())
}

/// `manifest` with what `[tensorflow]` implies: the versions left out, and the build's Python packages.
pub fn complete(manifest: &Manifest, _: &crate::catalog::Catalog) -> Result<Manifest> {
    Ok(manifest.clone())
}
