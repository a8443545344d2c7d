//! The renames that turn one tree into another, touching only what differs.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use super::journal::Journal;
use super::tree::{Node, Tree};
use super::verify::{Damage, is_bytecode};
use super::{KEPT, RECORD, TRASH, unused_folder};
use crate::base::files::{exists, if_present};
use crate::base::{parallel, paths};

pub struct Changes<'a> {
    root: &'a Path,
    old: &'a Tree<'a>,
    new: &'a Tree<'a>,
    /// Paths of the old tree that are not as they should be on disk.
    damaged: HashSet<&'a str>,
    /// Folders that the user has replaced by links, and all in them. What lies there is not tfenv's.
    linked_away: HashSet<&'a str>,
}

impl<'a> Changes<'a> {
    pub fn new(root: &'a Path, old: &'a Tree<'a>, new: &'a Tree<'a>, damage: &'a [Damage]) -> Self {
        let damaged = damage.iter().map(|damage| damage.path.as_str()).collect();
        let mut changes = Self { root, old, new, damaged, linked_away: HashSet::new() };
        for link in old.nodes().filter(|node| node.is_folder() && root.join(&node.path).is_symlink()) {
            let paths = || old.inside(&link.path).chain([link]).map(|node| node.path.as_str());
            changes.linked_away.extend(paths());
            // Nothing is written through the link, so one new file brings the whole folder back.
            if new.inside(&link.path).chain(new.at(&link.path)).any(|node| changes.is_outdated(node)) {
                changes.damaged.extend(paths());
            }
        }
        changes
    }

    /// Whether `node` of the new tree is not on disk yet.
    pub fn is_outdated(&self, node: &Node<'_>) -> bool {
        self.old
            .at(&node.path)
            .is_none_or(|old| old.item.kind != node.item.kind || self.damaged.contains(old.path.as_str()))
    }

    /// `staged` gives the place in staging of a node whose package has been unpacked there.
    /// `record` is the staged record, which replaces the prefix's own in the very last step.
    pub fn journal(
        &self,
        staged: impl Fn(&Node<'_>) -> Option<String>,
        record: Option<String>,
    ) -> Result<Journal> {
        let mut journal = Journal { kept: unused_folder(self.root, KEPT), ..Journal::default() };
        let (folders, files): (Vec<_>, Vec<_>) =
            self.old.nodes().filter(|old| self.is_going(old)).partition(|node| node.is_folder());

        // The record goes first, so that a prefix is never usable while half changed.
        let mut trash: Vec<String> =
            exists(&self.root.join(RECORD)).then(|| RECORD.to_owned()).into_iter().collect();
        let mut keep = Vec::new();
        for (node, found) in
            files.iter().zip(parallel::try_map(&files, parallel::cores(), |node| self.is_untouched(node))?)
        {
            match found {
                Some(true) => trash.push(node.path.clone()),
                Some(false) => keep.push(node.path.clone()),
                None => {}
            }
        }
        let caches = self.stale_bytecode(&files, &mut trash)?;
        let gone =
            folders.iter().map(|node| &node.path).chain(&caches).filter(|path| self.new.at(path).is_none());
        journal.prune = gone.collect::<BTreeSet<_>>().into_iter().rev().cloned().collect();

        let cleared: HashSet<_> =
            files.iter().filter_map(|old| Some(self.new.get(&old.path)?.path.as_str())).collect();
        // Folders that this commit creates, and whether they arrive whole with all that is in them.
        let mut fresh = std::collections::HashMap::<&str, bool>::new();
        for node in self.new.nodes().filter(|node| self.is_outdated(node)) {
            let parent = fresh.get(paths::split(&node.path).0).copied();
            if parent == Some(true) {
                if node.is_folder() {
                    fresh.insert(&node.path, true);
                }
                continue;
            }
            let path = self.root.join(&node.path);
            if parent.is_none() && !cleared.contains(node.path.as_str()) && exists(&path) {
                if node.is_folder() && node.item.kind.has_content_of(&path)? {
                    continue;
                }
                if is_bytecode(&node.path) { &mut trash } else { &mut keep }.push(node.path.clone());
            }
            let source = staged(node).filter(|_| !node.is_shared);
            if node.is_folder() {
                fresh.insert(&node.path, source.is_some());
            }
            match source {
                Some(source) => journal.place.push((source, node.path.clone())),
                None if node.is_folder() => journal.make_folders.push(node.path.clone()),
                None => anyhow::bail!("{} is outdated, but its package was not unpacked", node.path),
            }
        }
        journal.place.extend(record.map(|record| (record, RECORD.to_owned())));

        let bin = unused_folder(self.root, TRASH);
        journal.clear =
            trash.into_iter().enumerate().map(|(index, path)| (path, format!("{bin}/{index}"))).collect();
        // What lies in a folder that is set aside goes along with it.
        let kept: HashSet<_> = keep.iter().map(Path::new).collect();
        let outermost =
            keep.iter().filter(|path| !Path::new(path).ancestors().skip(1).any(|up| kept.contains(up)));
        journal.clear.extend(outermost.map(|path| (path.clone(), format!("{}/{path}", journal.kept))));
        Ok(journal)
    }

    /// Deletes old files, the largest first, until a full disk has room for the journal.
    pub fn make_room(&self) -> Result<()> {
        const ENOUGH: u64 = 32 << 20;
        let mut files: Vec<_> =
            self.old.nodes().filter(|old| !old.is_folder() && self.is_going(old)).collect();
        files.sort_by_key(|node| std::cmp::Reverse(node.item.kind.size()));
        for node in
            files.iter().take_while(|_| fs4::available_space(self.root).is_ok_and(|free| free < ENOUGH))
        {
            if self.is_untouched(node)? == Some(true) {
                fs_err::remove_file(self.root.join(&node.path))?;
            }
        }
        Ok(())
    }

    /// Whether `old` must make way, or is no longer wanted.
    fn is_going(&self, old: &Node<'_>) -> bool {
        !self.linked_away.contains(old.path.as_str())
            && self.new.at(&old.path).is_none_or(|new| self.is_outdated(new))
    }

    /// Whether an old file is as it was installed, and so safe to delete. `None` if it is gone.
    fn is_untouched(&self, node: &Node<'_>) -> Result<Option<bool>> {
        let path = self.root.join(&node.path);
        if !exists(&path) {
            return Ok(None);
        }
        Ok(Some(is_bytecode(&node.path) || node.item.kind.has_content_of(&path)?))
    }

    /// Adds to `trash` what Python compiled from the sources that go, and returns the folders of it.
    /// Left behind, it would keep a removed package's folder, and so its name, importable.
    fn stale_bytecode(&self, going: &[&Node<'_>], trash: &mut Vec<String>) -> Result<BTreeSet<String>> {
        let sources: HashSet<_> = going.iter().filter_map(|node| node.path.strip_suffix(".py")).collect();
        let caches: BTreeSet<_> =
            sources.iter().map(|source| paths::join(paths::split(source).0, "__pycache__")).collect();
        for cache in &caches {
            for entry in if_present(fs_err::read_dir(self.root.join(cache)))?.into_iter().flatten() {
                let name = entry?.file_name().to_string_lossy().into_owned();
                let source = paths::join(paths::split(cache).0, name.split('.').next().unwrap_or_default());
                let path = paths::join(cache, &name);
                let is_listed = self.old.get(&path).is_some() || self.new.get(&path).is_some();
                if is_bytecode(&path) && sources.contains(source.as_str()) && !is_listed {
                    trash.push(path);
                }
            }
        }
        Ok(caches)
    }
}
