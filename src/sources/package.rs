//! From a lock to packages: the units that are fetched, unpacked and replaced as one.

use anyhow::Result;
use serde_json::json;

use crate::base::{HashedFile, Sha256};
use crate::fetch::Artifact;
use crate::model::{Group, Location, Terms};
use crate::unpack::{Members, Writer};

/// Raise this when the same recipe would write other files, so that prefixes are brought in line.
const LAYOUT: u32 = 1;

pub struct Package {
    pub group: Group,
    pub name: String,
    pub version: String,
    /// The package's own file first, then any that the recipe also reads.
    pub artifacts: Vec<Artifact>,
    pub terms: Option<Terms>,
    pub recipe: Box<dyn Recipe>,
}

/// How a package's artifacts become files.
pub trait Recipe: Sync {
    /// A name, and all that decides those files bar the prefix's path. It is stored, in the package's
    /// fingerprint, so a change to it installs the package anew.
    fn identity(&self) -> serde_json::Value;

    /// Whether it runs the prefix's own programs, and so needs all packages that do not to be installed first.
    fn runs_programs(&self) -> bool {
        false
    }

    /// `files` are the checked artifacts, in the package's order.
    fn unpack(&self, files: &[HashedFile], location: &Location, out: &mut Writer) -> Result<()>;

    /// Writes the files that hold the prefix's path, and no others need be written. `originals` are the members
    /// that [`Self::unpack`] gave to [`Writer::keep_original`], and `others` the artifacts after the first.
    fn relocate(
        &self,
        _originals: Members<'_>,
        _others: &[HashedFile],
        _: &Location,
        _: &mut Writer,
    ) -> Result<()> {
        Ok(())
    }
}

impl Package {
    /// Of all its artifacts. One of unknown size is taken to be huge.
    pub fn download_size(&self) -> u64 {
        self.artifacts.iter().map(|artifact| artifact.size.unwrap_or(u64::MAX)).fold(0, u64::saturating_add)
    }

    /// Equal for two packages that install the same files.
    pub fn fingerprint(&self) -> Sha256 {
        let hashes: Vec<_> = self.artifacts.iter().map(|artifact| artifact.sha256).collect();
        Sha256::of(json!([LAYOUT, hashes, self.recipe.identity()]).to_string())
    }
}
