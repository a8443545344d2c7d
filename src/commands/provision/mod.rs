//! Making a prefix match a lock: plan, stage, finish, commit.

mod comparison;
mod finish;
mod install;
pub mod plan;
mod scripts;
mod stage;
mod summary;

use std::path::Path;

use anyhow::Result;

pub use summary::Summary;

use self::comparison::Comparison;
use crate::base::{FileLock, Sha256, files, refuse, ui};
use crate::fetch::Fetcher;
use crate::fetch::cache::InUse;
use crate::model::{Acceptance, Catalog, Location, Lock, Manifest, Os};
use crate::prefix::Prefix;
use crate::prefix::env::Environment;
use crate::prefix::verify::Damage;
use crate::sources::conda::post_link;
use crate::tensorflow::{rules, tool};

/// Equal for two runs that make the same prefix. It is made of texts, so that a run with nothing to
/// do need not parse the lock.
pub fn fingerprint(manifest: &Manifest, lock_text: &str, location: &Location) -> Sha256 {
    let Location { platform, root, runs_at } = location;
    let place = format!("{} {platform} {} {runs_at}", env!("CARGO_PKG_VERSION"), root.display());
    Sha256::of([&place, &manifest.document.text, lock_text].join("\0"))
}

/// The refusals that need no lock and no network.
pub fn check(manifest: &Manifest, location: &Location) -> Result<()> {
    if Os::HOST.is_windows() && !location.platform.is_windows() {
        refuse!("a Linux prefix needs links and modes that Windows cannot make"; "provision it on Linux or in WSL");
    }
    check_anywhere(manifest, location)
}

/// Those of them that do not depend on this machine.
pub fn check_anywhere(manifest: &Manifest, location: &Location) -> Result<()> {
    Environment::new(location.platform).apply(manifest)?;
    // With the versions that the rules imply, since the paths that MSVC takes depend on its own.
    let manifest = &rules::complete(manifest, Catalog::built_in())?;
    tool::requested(manifest).try_for_each(|(tool, _)| tool.check_location(manifest, location))
}

pub struct Provision<'a> {
    pub manifest: &'a Manifest,
    pub lock: &'a Lock,
    pub lock_text: &'a str,
    pub location: &'a Location,
    pub fetcher: &'a Fetcher,
    pub acceptance: Acceptance<'a>,
    /// What `verify` found, to be put right as well, and the prefix's lock that it held meanwhile.
    pub repair: Option<(&'a [Damage], &'a FileLock)>,
}

impl Provision<'_> {
    fn prefix(&self) -> Prefix {
        Prefix { root: self.location.root.clone() }
    }

    fn fingerprint(&self) -> Sha256 {
        fingerprint(self.manifest, self.lock_text, self.location)
    }

    /// What [`Self::run`] would do.
    pub fn preview(&self) -> Result<Summary> {
        self.prefix().check_claimable()?;
        let packages = plan::packages(self.manifest, self.lock)?;
        Ok(self.summary(&Comparison::new(self, &packages)?))
    }

    pub fn run(&self) -> Result<Summary> {
        let prefix = self.prefix();
        prefix.check_claimable()?;
        let packages = plan::packages(self.manifest, self.lock)?;
        post_link::check(self.manifest, self.lock, self.location)?;
        // Asked before the prefix is touched, so that declining leaves nothing behind.
        let first_look = Comparison::new(self, &packages)?;
        if let Some(other) = first_look
            .old
            .as_ref()
            .filter(|_| self.repair.is_none())
            .and_then(|old| old.other_manifest(self.manifest, &prefix.root))
        {
            ui::warn(format_args!(
                "{} was made from {other}, and is now taken over by {}; to keep both, give one its own `prefix`",
                prefix.root.display(),
                self.manifest.document.name
            ));
        }
        let outdated = first_look.outdated();
        let can_run_here =
            self.location.platform.is_host() && Path::new(&self.location.runs_at) == prefix.root;
        if let Some(built) = outdated
            .iter()
            .map(|index| &packages[*index])
            .find(|it| it.recipe.runs_programs() && !can_run_here)
        {
            refuse!("{} is built from source, which needs the prefix's own Python to run", built.name;
                "provision this prefix where it is used, or build a wheel there and list it under `find-links`");
        }
        self.acceptance
            .require(&outdated.iter().filter_map(|index| packages[*index].terms.clone()).collect())?;

        let _ours = self.repair.is_none().then(|| prefix.take()).transpose()?;
        let comparison = Comparison::new(self, &packages)?;
        if comparison.old.is_none() && prefix.record().0.exists() {
            ui::warn("the prefix's record is damaged, and is rebuilt");
        }
        let lost =
            self.repair.is_none().then(|| comparison.lost(self.location)).transpose()?.unwrap_or_default();
        let mut summary = self.summary(&comparison);
        summary.up_to_date &= lost.is_empty();
        if summary.up_to_date && self.repair.is_none() {
            return Ok(summary);
        }
        if !lost.is_empty() {
            ui::status(format_args!(
                "Putting back {} that the prefix has lost",
                ui::count(lost.len(), "file")
            ));
        } else if self.repair.is_none() {
            ui::status(&summary);
        }
        self.fetcher.enter_cache()?;
        self.fetcher.cache.remember_prefix(&prefix.root, &in_use(self.lock))?;
        self.require_space(&summary)?;
        let damage = self.repair.map_or(&lost[..], |(damage, _)| damage);
        let outcome = self.install(&comparison, damage);
        prefix.tidy();
        outcome.map(|()| summary)
    }

    fn summary(&self, comparison: &Comparison<'_>) -> Summary {
        let Comparison { old, packages, .. } = comparison;
        let installed = old.as_ref().map_or(&[][..], |old| &old.packages);
        let outdated: Vec<_> = comparison.outdated().into_iter().map(|index| &packages[index]).collect();
        let up_to_date =
            old.as_ref().is_some_and(|old| old.fingerprint == self.fingerprint() && !old.awaits_scripts);
        Summary {
            up_to_date,
            ..Summary::new(self.location.root.clone(), installed, packages, &outdated, self.fetcher)
        }
    }

    fn require_space(&self, summary: &Summary) -> Result<()> {
        let (cache, root) = (self.fetcher.cache.root(), &self.location.root);
        let beside = if is_one_disk(cache, root) { summary.download_bytes } else { 0 };
        files::require_space(cache, summary.download_bytes, "--cache-dir")?;
        files::require_space(root, summary.least_disk_bytes().saturating_add(beside), "--prefix")
    }
}

/// What the cache keeps for a prefix of `lock`.
pub fn in_use(lock: &Lock) -> InUse {
    let cabinets = lock
        .archives
        .iter()
        .flat_map(|it| &it.cabinets)
        .chain(lock.downloads.iter().flat_map(|it| &it.cabinets));
    let artifacts = lock.pins().map(|pin| pin.sha256).chain(cabinets.map(|cabinet| cabinet.sha256)).collect();
    InUse { artifacts, toolchain: Some(lock.toolchain_fingerprint()) }
}

fn is_one_disk(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let disk = |path: &Path| path.metadata().ok().map(|found| std::os::unix::fs::MetadataExt::dev(&found));
    #[cfg(not(unix))]
    let disk =
        |path: &Path| Some(dunce::canonicalize(path).ok()?.components().next()?.as_os_str().to_owned());
    disk(a) == disk(b)
}
