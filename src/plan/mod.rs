//! From a lock to packages: the units that are fetched, unpacked and replaced as one.

pub mod archive;
mod conda;
mod entry_point;
mod relocate;
mod vendor;
pub mod wheel;

use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;

use crate::digest::Sha256;
use crate::fetch::Artifact;
use crate::licenses::Terms;
use crate::location::Location;
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::unpack::Writer;

/// Raise this when the same recipe would write other files, so that prefixes are brought in line.
const LAYOUT: u32 = 1;

pub struct Package {
    /// `conda`, `python`, `archives`, or the tool whose vendor file it is.
    pub group: String,
    pub name: String,
    pub version: String,
    /// The package's own file first, then any that the recipe also reads.
    pub artifacts: Vec<Artifact>,
    pub terms: Option<Terms>,
    pub recipe: Box<dyn Recipe>,
}

/// How a package's artifacts become files. Its `Debug` text is part of the package's fingerprint,
/// so its fields are all that decides those files, bar the prefix's path.
pub trait Recipe: Debug + Sync {
    /// `files` are the checked artifacts, in the package's order.
    fn unpack(&self, files: &[PathBuf], location: &Location, out: &mut Writer) -> Result<()>;
}

impl Package {
    /// Equal for two packages that install the same files.
    pub fn fingerprint(&self) -> Sha256 {
        let hashes: Vec<_> = self.artifacts.iter().map(|artifact| artifact.sha256).collect();
        Sha256::of(format!("{LAYOUT} {hashes:?} {:?}", self.recipe))
    }
}

/// Where two packages hold the same path, the later one wins.
pub fn packages(manifest: &Manifest, lock: &Lock) -> Result<Vec<Package>> {
    let mut packages = conda::packages(lock)?;
    packages.extend(vendor::packages(manifest, lock)?);
    packages.extend(wheel::packages(lock, &lock.wheels)?);
    packages.extend(archive::packages(manifest, lock)?);
    Ok(packages)
}
