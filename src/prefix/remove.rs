//! Deleting what tfenv installed, and nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Changes, LOCK, LOST_AND_FOUND, MADE_ROOT, Prefix, STATE, Tree};
use crate::base::refuse;

impl Prefix {
    /// Returns what is left: the user's own files, links and folders, and their edits.
    pub fn remove(&self) -> Result<Vec<PathBuf>> {
        let state = self.root.join(STATE);
        if !state.is_dir() {
            refuse!("there is no prefix at {}", self.root.display(); "name it with --prefix");
        }
        let lock = self.take()?;
        if let Some(receipt) = self.receipt()? {
            let (inventory, os) = (self.inventory()?, receipt.platform.os());
            let (old, new) = (Tree::merge(os, &inventory)?, Tree::merge(os, &inventory[..0])?);
            let changes = Changes::new(&self.root, &old, &new, &[]);
            changes.make_room()?;
            let outcome = changes.journal(|_| None, None)?.commit(self);
            self.tidy();
            outcome?;
        }
        let left = self.leftovers();
        if left.is_empty() {
            let made_root = std::fs::remove_file(self.root.join(MADE_ROOT)).is_ok();
            // While it is held, so that whoever waits for it finds it gone, and starts afresh.
            fs_err::remove_file(self.root.join(LOCK))?;
            drop(lock);
            // Either fails if such a run has begun, and the root may be a shell's current folder.
            let _ = std::fs::remove_dir(state);
            let _ = made_root.then(|| std::fs::remove_dir(&self.root));
        }
        Ok(left)
    }

    fn leftovers(&self) -> Vec<PathBuf> {
        let passed_over = [STATE, LOST_AND_FOUND].map(|name| self.root.join(name));
        let is_empty = |folder: &Path| folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let entries = walkdir::WalkDir::new(&self.root).min_depth(1).sort_by_file_name().into_iter();
        let entries =
            entries.filter_entry(|entry| !passed_over.iter().any(|path| path == entry.path())).flatten();
        let left = entries.filter(|entry| !entry.file_type().is_dir() || is_empty(entry.path()));
        left.map(|entry| entry.into_path()).collect()
    }
}
