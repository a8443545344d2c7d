//! Staging what is outdated and committing it. The builds of source archives need the other files in place,
//! and so get a commit of their own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::comparison::Comparison;
use super::stage::{Contents, Stager};
use super::{Provision, finish};
use crate::base::{Advise, parallel};
use crate::model::{Group, Location, Os};
use crate::prefix::env::{Activation, Environment};
use crate::prefix::receipt::{self, Installed, Receipt, Record};
use crate::prefix::verify::{self, Damage};
use crate::prefix::{Changes, InstallContext, Node, STAGING, Tree};
use crate::sources::Package;
use crate::sources::conda::post_link;
use crate::store::Store;
use crate::unpack::{Kind, Written};

impl Provision<'_> {
    pub(super) fn install(&self, comparison: &Comparison<'_>, damage: &[Damage]) -> Result<()> {
        let Self { fetcher, location, .. } = *self;
        let store = Store::open(&fetcher.cache, fetcher.settings.link_mode, &location.root.join(STAGING));
        let stager = &Stager { location, fetcher, store: store.as_ref() };
        let packages = comparison.packages;
        // The packages that are built here come last. They wait for a second commit, unless they are installed and whole.
        let first_built = packages.partition_point(|package| !package.recipe.runs_programs());
        let is_stale = |index: &usize| *index >= first_built;
        let must_build =
            comparison.outdated().iter().any(is_stale) || !damage.is_empty() && first_built < packages.len();
        if !must_build {
            return self.commit(stager, comparison, damage, false);
        }
        self.commit(stager, &Comparison::new(self, &packages[..first_built])?, damage, true)?;
        self.prefix().tidy();
        self.commit(stager, &Comparison::new(self, packages)?, &[], false)
    }

    /// Brings the prefix in line with `comparison`, and runs conda's scripts if they are due.
    /// With `lacks_packages`, the prefix stays unfinished.
    fn commit(
        &self,
        stager: &Stager<'_>,
        comparison: &Comparison<'_>,
        damage: &[Damage],
        lacks_packages: bool,
    ) -> Result<()> {
        let (root, os) = (&self.location.root, self.location.platform.os());
        let old = Tree::merge(os, &comparison.inventory)?;
        let (mut contents, mut outdated) = (comparison.installed_contents(), comparison.outdated());
        let tree = loop {
            for (index, staged) in stager.stage(comparison.packages, outdated)? {
                contents[index] = staged;
            }
            let tree = Tree::merge(os, &contents)
                .advise("leave out one of the packages, or that path with `exclude`")?;
            outdated = needed_again(&Changes::new(root, &old, &tree, damage), &tree, &contents);
            if outdated.is_empty() {
                break tree;
            }
        };
        let is_staged = |(_, contents): &(&Package, &Contents)| contents.staging.is_some();
        let staged = comparison.packages.iter().zip(&contents).filter(is_staged);
        let new_in_conda: BTreeSet<_> = staged
            .filter(|(package, _)| package.group == Group::Conda)
            .map(|(package, _)| &package.name)
            .collect();

        let mut post_linked = comparison.old.as_ref().map(|old| old.post_linked.clone()).unwrap_or_default();
        post_linked.retain(|name| !new_in_conda.contains(name));
        let lacks_post_link = post_link::listed(self.manifest).any(|name| !post_linked.contains(name));
        let activation =
            self.old_activation(comparison).filter(|_| new_in_conda.is_empty() && !lacks_post_link);
        post_link::name_those_left_out(self.manifest, &tree, new_in_conda);
        let (environment, own_files) = self.stage_own_files(&tree, &contents, activation)?;
        drop(tree);
        contents.push(own_files);

        let new = Tree::merge(os, &contents)?;
        let are_scripts_due = lacks_post_link || environment.conda.lacks_scripts && os == Os::HOST;
        let Location { platform, runs_at, .. } = self.location.clone();
        let mut receipt = Receipt {
            version: receipt::FORMAT,
            platform,
            root: root.clone(),
            runs_at,
            manifest_folder: self.manifest.folder.clone(),
            manifest_name: self.manifest_name(comparison),
            fingerprint: self.fingerprint(),
            packages: comparison
                .packages
                .iter()
                .zip(&contents)
                .map(|(p, it)| describe(p, &it.written))
                .collect(),
            samples: samples(&new),
            awaits_scripts: lacks_packages || are_scripts_due,
            post_linked,
            environment,
        };
        self.apply(&Changes::new(root, &old, &new, damage), &contents, &receipt, &contents)?;
        drop(new);

        let entries: Vec<_> = contents.iter_mut().filter_map(|it| it.stored.take()).collect();
        let clear_up = || {
            self.prefix().tidy();
            // If this fails, the next prefix only takes longer.
            entries.into_iter().for_each(|entry| drop(stager.store.map(|store| store.restamp(entry))));
        };
        if !are_scripts_due {
            clear_up();
            return Ok(());
        }
        parallel::beside(clear_up, || self.run_scripts(stager.store, &mut receipt))?;
        receipt.awaits_scripts = lacks_packages;
        self.commit_variables(&receipt, contents)
    }

    /// Makes the `changes`, whose new files are among `staged`, and then swaps the record.
    pub(super) fn apply(
        &self,
        changes: &Changes<'_>,
        staged: &[Contents],
        receipt: &Receipt,
        inventory: &[Contents],
    ) -> Result<()> {
        let (record, inventory) =
            (format!("{STAGING}/record"), Vec::from_iter(inventory.iter().map(AsRef::as_ref)));
        let manifest = &self.manifest.document.text;
        Record(self.location.root.join(&record)).write(receipt, &inventory, manifest, self.lock_text)?;
        changes.journal(|node| in_staging(node, staged), Some(record))?.commit(&self.prefix())
    }

    /// A repair works from the prefix's own copy, which has another name.
    fn manifest_name(&self, comparison: &Comparison<'_>) -> Option<String> {
        match self.repair {
            Some(_) => comparison.old.as_ref()?.manifest_name.clone(),
            None => Some(self.manifest.file_name().to_owned()),
        }
    }

    /// What conda's activation gave before, if no conda package has gone and the prefix has not moved.
    fn old_activation(&self, comparison: &Comparison<'_>) -> Option<Activation> {
        let old = comparison.old.as_ref().filter(|old| old.version == receipt::FORMAT)?;
        let installed = old.packages.iter().filter(|package| package.group == Group::Conda).count();
        let is_same = installed == self.lock.conda.len() && old.runs_at == self.location.runs_at;
        is_same.then(|| old.environment.conda.clone())
    }

    fn stage_own_files(
        &self,
        tree: &Tree<'_>,
        contents: &[Contents],
        activation: Option<Activation>,
    ) -> Result<(Environment, Contents)> {
        let Self { manifest, lock, location, .. } = *self;
        let mut env = Environment::new(location.platform);
        let current_path = &|node: &Node<'_>| {
            location.root.join(in_staging(node, contents).unwrap_or_else(|| node.path.clone()))
        };
        let own_files = Contents::stage(contents.len(), location, |out| {
            let install =
                &mut InstallContext { manifest, lock, location, tree, current_path, out, env: &mut env };
            finish::finish(install, activation)
        })?;
        Ok((env, own_files))
    }
}

/// The packages that stay and must be unpacked after all, as a file of theirs is damaged or was hidden by one that goes.
fn needed_again(changes: &Changes<'_>, new: &Tree<'_>, contents: &[Contents]) -> Vec<usize> {
    let installed = new.nodes().filter(|node| !node.is_folder() && contents[node.package].staging.is_none());
    let packages: BTreeSet<_> =
        installed.filter(|node| changes.is_outdated(node)).map(|node| node.package).collect();
    Vec::from_iter(packages)
}

/// One file of each package. For a wheel it is the one that pip deletes when it installs another version.
fn samples(tree: &Tree<'_>) -> Vec<String> {
    let mut samples = BTreeMap::new();
    for node in tree.nodes().filter(|node| !node.is_folder()).filter(verify::is_checked) {
        if !samples.contains_key(&node.package) || node.path.ends_with(".dist-info/RECORD") {
            samples.insert(node.package, node.path.clone());
        }
    }
    samples.into_values().collect()
}

fn in_staging(node: &Node<'_>, contents: &[Contents]) -> Option<String> {
    Some(format!("{}/{}", contents[node.package].staging.as_ref()?, node.item.path))
}

fn describe(package: &Package, Written { items, embeds_prefix, .. }: &Written) -> Installed {
    Installed {
        group: package.group,
        name: package.name.clone(),
        version: package.version.clone(),
        fingerprint: package.fingerprint(),
        artifacts: package.artifacts.iter().map(|artifact| artifact.sha256).collect(),
        embeds_prefix: *embeds_prefix,
        files: items.iter().filter(|item| item.kind != Kind::Folder).count(),
        bytes: items.iter().map(|item| item.kind.size()).sum(),
    }
}
