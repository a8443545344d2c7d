//! From a manifest to a lock, moving no pin that need not move.

mod archives;
mod conda;
mod python;
mod vendor;

use std::collections::BTreeMap;

use anyhow::Result;

pub use python::test_packages;

use crate::catalog::Catalog;
use crate::error::nearest;
use crate::fetch::Fetcher;
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::{check, refuse, tools};

/// Which pins the user has released with `lock --update`.
#[derive(Clone, Debug, Default)]
pub enum Update {
    #[default]
    Nothing,
    Everything,
    /// Tools, archives and packages by name.
    Only(Vec<String>),
}

impl Update {
    /// Whether a pin that goes by any of `names` is released.
    pub fn releases(&self, names: &[&str]) -> bool {
        match self {
            Self::Nothing => false,
            Self::Everything => true,
            Self::Only(chosen) => chosen.iter().any(|name| names.contains(&name.as_str())),
        }
    }
}

/// What every source works from.
pub struct Resolver<'a> {
    /// With what `[tensorflow]` implies filled in.
    pub manifest: &'a Manifest,
    /// The lock so far; empty if there is none for this platform.
    pub previous: &'a Lock,
    pub update: &'a Update,
    pub fetcher: &'a Fetcher,
    pub catalog: &'a Catalog,
}

/// The manifest's tables as a lock records them: only what can move a pin, and no empty list.
fn requests(manifest: &Manifest) -> Result<BTreeMap<String, toml::Table>> {
    let mut requests = BTreeMap::new();
    for (tool, _) in tools::requested(manifest) {
        requests.insert(tool.name().to_owned(), tool.request(manifest)?);
    }
    if let Some(conda) = &manifest.conda {
        requests.insert("conda".to_owned(), toml::Table::try_from(conda)?);
    }
    for table in requests.values_mut() {
        table.retain(|_, value| !value.as_array().is_some_and(Vec::is_empty));
    }
    Ok(requests)
}

/// The parts of `manifest` that `lock` does not answer. Empty if the lock is current.
pub fn unanswered(manifest: &Manifest, lock: &Lock) -> Result<Vec<String>> {
    if manifest.target() != lock.platform {
        return Ok(vec!["platform".to_owned()]);
    }
    let wanted = requests(manifest)?;
    let mut parts: Vec<_> = wanted
        .keys()
        .chain(lock.requested.keys())
        .filter(|key| wanted.get(*key) != lock.requested.get(*key))
        .cloned()
        .collect();
    parts.extend(archives::unanswered(manifest, lock).map(|name| format!("archives.{name}")));
    parts.sort();
    parts.dedup();
    Ok(parts)
}

pub fn resolve(
    manifest: &Manifest,
    previous: Option<&Lock>,
    update: &Update,
    fetcher: &Fetcher,
    catalog: &Catalog,
) -> Result<Lock> {
    let empty = Lock::empty(manifest.target());
    let previous = previous.filter(|lock| lock.platform == empty.platform).unwrap_or(&empty);
    check_update(manifest, previous, update)?;
    if !matches!(update, Update::Nothing) {
        fetcher.distrust_cached_indexes();
    }
    // The lock records what the user wrote, so that newer rules never make it stale.
    let mut lock = Lock { requested: requests(manifest)?, ..empty.clone() };
    let resolver =
        Resolver { manifest: &check::complete(manifest, catalog)?, previous, update, fetcher, catalog };
    vendor::resolve(&resolver, &mut lock)?;
    lock.conda = conda::resolve(&resolver, &lock)?;
    lock.wheels = python::resolve(&resolver, &lock)?;
    lock.test_packages = python::pin_test_packages(&resolver, &lock);
    lock.archives = archives::resolve(&resolver)?;
    Ok(lock)
}

fn check_update(manifest: &Manifest, previous: &Lock, update: &Update) -> Result<()> {
    let Update::Only(names) = update else { return Ok(()) };
    let tables = tools::requested(manifest).map(|(tool, _)| tool.name()).chain(["conda"]);
    let pinned = previous.pins().map(|pin| pin.name).chain(manifest.archives.keys().map(String::as_str));
    let known: Vec<_> = tables.chain(pinned).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        refuse!("`{name}` is no tool, archive or package of this manifest";
            "did you mean `{}`?", nearest(name, known).unwrap_or_default());
    }
    Ok(())
}
