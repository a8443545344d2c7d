//! Making a prefix match a lock: plan, stage, finish, commit.

mod finish;
pub mod plan;
mod stage;
mod summary;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

pub use summary::Summary;

use crate::base::digest::Sha256;
use crate::base::error::Advise;
use crate::base::files::{self, FileLock};
use crate::base::ui;
use crate::fetch::Fetcher;
use crate::model::catalog::Catalog;
use crate::model::licenses::Acceptance;
use crate::model::location::Location;
use crate::model::lock::Lock;
use crate::model::manifest::Manifest;
use crate::model::platform::Os;
use crate::prefix::changes::Changes;
use crate::prefix::context::InstallContext;
use crate::prefix::env::Environment;
use crate::prefix::receipt::{self, Installed, Receipt};
use crate::prefix::tree::{Node, Tree};
use crate::prefix::verify::Damage;
use crate::prefix::{Prefix, STAGING};
use crate::refuse;
use crate::sources::package::Package;
use crate::tensorflow::rules;
use crate::tensorflow::tool;
use crate::unpack::{Item, Kind, Writer, Written};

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
    Environment::new(location.platform).apply(manifest)?;
    // With the versions that the rules imply, since the paths that MSVC takes depend on its own.
    let manifest = &rules::complete(manifest, &Catalog::load(&[])?)?;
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

/// The packages that the lock wants, set against those that the prefix has.
struct Comparison {
    old: Option<Receipt>,
    /// For each wanted package, the index of the installed one that can stay.
    staying: Vec<Option<usize>>,
    outdated: Vec<usize>,
    summary: Summary,
}

impl Provision<'_> {
    fn prefix(&self) -> Prefix {
        Prefix { root: self.location.root.clone() }
    }

    /// What [`Self::run`] would do.
    pub fn preview(&self) -> Result<Summary> {
        self.prefix().check_claimable()?;
        Ok(self.compare(&plan::packages(self.manifest, self.lock)?)?.summary)
    }

    pub fn run(&self) -> Result<Summary> {
        let prefix = self.prefix();
        prefix.check_claimable()?;
        let packages = plan::packages(self.manifest, self.lock)?;
        // Asked before the prefix is touched, so that declining leaves nothing behind.
        let outdated = self.compare(&packages)?.outdated;
        self.acceptance.require(
            &outdated.iter().filter_map(|index| packages[*index].terms.clone()).collect::<BTreeSet<_>>(),
        )?;

        let _ours = self.repair.is_none().then(|| prefix.take()).transpose()?;
        let comparison = self.compare(&packages)?;
        if !comparison.summary.up_to_date || self.repair.is_some() {
            if self.repair.is_none() {
                ui::status(&comparison.summary);
            }
            self.fetcher.enter_cache()?;
            self.fetcher.cache.remember_prefix(&prefix.root)?;
            let (cache, download) = (self.fetcher.cache.root(), comparison.summary.download_bytes);
            let beside = if is_one_disk(cache, &prefix.root) { download } else { 0 };
            files::require_space(cache, download, "--cache-dir")?;
            files::require_space(
                &prefix.root,
                comparison.summary.least_disk_bytes().saturating_add(beside),
                "--prefix",
            )?;
            self.install(&prefix, &packages, &comparison).inspect_err(|_| prefix.tidy())?;
        }
        Ok(comparison.summary)
    }

    fn compare(&self, packages: &[Package]) -> Result<Comparison> {
        let old = self.prefix().receipt()?;
        if let Some(old) = old.as_ref().filter(|old| old.platform != self.location.platform) {
            refuse!("the prefix {} is for {}", self.location.root.display(), old.platform;
                "name another with --prefix, or run `tfenv remove` first");
        }
        let installed = old.as_ref().map_or(&[][..], |old| &old.packages);
        let has_moved = old.as_ref().is_some_and(|old| old.runs_at != self.location.runs_at);
        let usable =
            installed.iter().enumerate().filter(|(_, package)| !(has_moved && package.embeds_prefix));
        let usable: HashMap<_, _> = usable.map(|(index, package)| (package.fingerprint, index)).collect();
        let staying: Vec<_> =
            packages.iter().map(|package| usable.get(&package.fingerprint()).copied()).collect();
        let outdated: Vec<_> = (0..packages.len()).filter(|index| staying[*index].is_none()).collect();
        let mut summary =
            Summary::new(self.location.root.clone(), installed, packages, &outdated, self.fetcher);
        summary.up_to_date = old.as_ref().is_some_and(|old| old.fingerprint == self.fingerprint());
        Ok(Comparison { old, staying, outdated, summary })
    }

    fn fingerprint(&self) -> Sha256 {
        fingerprint(self.manifest, self.lock_text, self.location)
    }

    fn install(&self, prefix: &Prefix, packages: &[Package], comparison: &Comparison) -> Result<()> {
        let (platform, root) = (self.location.platform, &prefix.root);
        let old_items = if comparison.old.is_some() { prefix.inventory()? } else { Vec::new() };
        let old = Tree::merge(platform.os(), &old_items)?;
        let damage = self.repair.map_or(&[][..], |(damage, _)| damage);

        let (mut items, mut embeds_prefix) = (vec![Vec::new(); packages.len()], vec![false; packages.len()]);
        for (index, staying) in comparison.staying.iter().enumerate() {
            if let (Some(old_index), Some(receipt)) = (*staying, &comparison.old) {
                items[index] = old_items.get(old_index).cloned().unwrap_or_default();
                embeds_prefix[index] = receipt.packages[old_index].embeds_prefix;
            }
        }
        let (mut outdated, mut staged) = (comparison.outdated.clone(), HashSet::from([packages.len()]));
        let (environment, generated) = loop {
            for (index, written) in stage::stage(packages, &outdated, self.location, self.fetcher)? {
                (items[index], embeds_prefix[index]) = (written.items, written.embeds_prefix);
                staged.insert(index);
            }
            // A package that stays is unpacked after all if a file of it is damaged, or was hidden
            // by a package that goes.
            let new = Tree::merge(platform.os(), &items)
                .advise("leave out one of the packages, or that path with `exclude`")?;
            let changes = Changes::new(root, &old, &new, damage);
            let absent = new.nodes().filter(|node| {
                !node.is_folder() && !staged.contains(&node.package) && changes.is_outdated(node)
            });
            outdated = absent.map(|node| node.package).collect::<BTreeSet<_>>().into_iter().collect();
            if outdated.is_empty() {
                break self.generate(&new, &staged, packages.len())?;
            }
        };
        items.push(generated.items);

        let installed = packages
            .iter()
            .zip(&items)
            .zip(embeds_prefix)
            .map(|((p, items), embeds)| describe(p, items, embeds));
        let record = self.write_record(environment, installed.collect(), &items)?;
        let new = Tree::merge(platform.os(), &items)?;
        let changes = Changes::new(root, &old, &new, damage);
        changes.journal(|node| in_staging(node, &staged), Some(record))?.commit(prefix)
    }

    /// Stages tfenv's own files as the package at `index`.
    fn generate(
        &self,
        tree: &Tree<'_>,
        staged: &HashSet<usize>,
        index: usize,
    ) -> Result<(Environment, Written)> {
        let Self { manifest, lock, location, .. } = *self;
        let mut out = Writer::new(location.root.join(stage::folder(index)), location.platform.os())?;
        let mut env = Environment::new(location.platform);
        let current_path = |node: &Node<'_>| {
            location.root.join(in_staging(node, staged).unwrap_or_else(|| node.path.clone()))
        };
        finish::finish(&mut InstallContext {
            manifest,
            lock,
            location,
            tree,
            current_path: &current_path,
            out: &mut out,
            env: &mut env,
        })?;
        Ok((env, out.finish()?))
    }

    /// Stages the prefix's record of itself, and returns where.
    fn write_record(
        &self,
        environment: Environment,
        packages: Vec<Installed>,
        items: &[Vec<Item>],
    ) -> Result<String> {
        let Location { platform, root, runs_at } = self.location.clone();
        let record = format!("{STAGING}/record");
        let folder = root.join(&record);
        let (manifest_folder, fingerprint) = (self.manifest.folder.clone(), self.fingerprint());
        let receipt = Receipt {
            version: receipt::FORMAT,
            platform,
            root,
            runs_at,
            manifest_folder,
            fingerprint,
            environment,
            packages,
        };
        fs_err::create_dir_all(&folder)?;
        fs_err::write(folder.join(receipt::RECEIPT), serde_json::to_vec(&receipt)?)?;
        fs_err::write(folder.join(receipt::INVENTORY), serde_json::to_vec(items)?)?;
        fs_err::write(folder.join(receipt::MANIFEST), &self.manifest.document.text)?;
        fs_err::write(folder.join(receipt::LOCK), self.lock_text)?;
        Ok(record)
    }
}

fn in_staging(node: &Node<'_>, staged: &HashSet<usize>) -> Option<String> {
    staged.contains(&node.package).then(|| format!("{}/{}", stage::folder(node.package), node.item.path))
}

fn describe(package: &Package, items: &[Item], embeds_prefix: bool) -> Installed {
    Installed {
        group: package.group,
        name: package.name.clone(),
        version: package.version.clone(),
        fingerprint: package.fingerprint(),
        artifacts: package.artifacts.iter().map(|artifact| artifact.sha256).collect(),
        embeds_prefix,
        files: items.iter().filter(|item| item.kind != Kind::Folder).count(),
        bytes: items.iter().map(|item| item.kind.size()).sum(),
    }
}

fn is_one_disk(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let disk = |path: &Path| path.metadata().ok().map(|found| std::os::unix::fs::MetadataExt::dev(&found));
    #[cfg(not(unix))]
    let disk =
        |path: &Path| Some(dunce::canonicalize(path).ok()?.components().next()?.as_os_str().to_owned());
    disk(a) == disk(b)
}
