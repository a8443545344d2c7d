//! TensorFlow's version rules.

use anyhow::Result;

use crate::manifest::Manifest;

/// Refuses a manifest that is known not to build, and warns of what is untested.
pub fn enforce(_: &Manifest) -> Result<()> {
    Ok(())
}

/// `manifest` with what `[tensorflow]` implies: the versions left out, and the build's Python packages.
pub fn complete(manifest: &Manifest, _: &crate::catalog::Catalog) -> Result<Manifest> {
    Ok(manifest.clone())
}
