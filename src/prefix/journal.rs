//! The commit: a list of renames, written down first so that it can be finished after a crash.
//!
//! Nothing is deleted or overwritten on the way. Old files move out, then new ones move in, so the
//! state of the disk tells which steps are done, and each can be undone.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Prefix, receipt};
use crate::files::{self, exists};
use crate::ui;

/// All paths are relative to the prefix.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// To the trash, or to `kept`.
    pub clear: Vec<(String, String)>,
    pub make_folders: Vec<String>,
    /// From staging.
    pub place: Vec<(String, String)>,
    /// Folders to remove if they have become empty, innermost first.
    pub prune: Vec<String>,
    /// The folder for files that are the user's, or that they edited.
    pub kept: String,
}

impl Journal {
    /// Carries the journal out, or else puts everything back.
    pub fn commit(&self, prefix: &Prefix) -> Result<()> {
        files::write_atomically(&prefix.journal(), serde_json::to_vec(self)?)?;
        let mut done = Vec::new();
        if let Err(error) = self.advance(&prefix.root, &mut done) {
            // If this fails too, the journal stays, and the next run goes forward again.
            if undo(&prefix.root, &done).is_ok() {
                self.close(prefix, &[])?;
            }
            return Err(error);
        }
        self.close(prefix, &self.prune)
    }

    /// Finishes the commit that an earlier run left, if there is one.
    pub fn recover(prefix: &Prefix) -> Result<()> {
        if !prefix.journal().exists() {
            return Ok(());
        }
        ui::status("Finishing the change that an earlier run began");
        let mut journal: Self = receipt::read_json(&prefix.journal())?;
        let root = &prefix.root;
        journal.clear.retain(|(from, to)| exists(&root.join(from)) && !exists(&root.join(to)));
        journal.place.retain(|(from, _)| exists(&root.join(from)));
        // Whatever has appeared in a new file's place since then is the user's.
        let cleared: std::collections::HashSet<_> =
            journal.clear.iter().map(|(from, _)| from.clone()).collect();
        for (_, to) in journal.place.iter().filter(|(_, to)| exists(&root.join(to)) && !cleared.contains(to))
        {
            journal.clear.push((to.clone(), format!("{}/tfenv.meanwhile/{to}", journal.kept)));
        }
        journal.advance(root, &mut Vec::new())?;
        journal.close(prefix, &journal.prune)
    }

    fn advance<'a>(&'a self, root: &Path, done: &mut Vec<Step<'a>>) -> Result<()> {
        for (from, to) in &self.clear {
            relocate(&root.join(from), &root.join(to))?;
            done.push(Step::Moved(from, to));
        }
        for folder in &self.make_folders {
            fs_err::create_dir_all(root.join(folder))?;
            done.push(Step::Made(folder));
        }
        for (from, to) in &self.place {
            relocate(&root.join(from), &root.join(to))?;
            done.push(Step::Moved(from, to));
        }
        Ok(())
    }

    fn close(&self, prefix: &Prefix, prune: &[String]) -> Result<()> {
        for folder in prune {
            // One that is not empty holds files of the user's, and stays.
            let _ = std::fs::remove_dir(prefix.root.join(folder));
        }
        self.report_kept(&prefix.root);
        fs_err::remove_file(prefix.journal())?;
        prefix.tidy();
        Ok(())
    }

    /// Says what was set aside, and drops the folders that turn out to hold nothing.
    fn report_kept(&self, root: &Path) {
        let kept = root.join(&self.kept);
        for entry in
            walkdir::WalkDir::new(&kept).contents_first(true).sort_by_file_name().into_iter().flatten()
        {
            if entry.file_type().is_dir() {
                let _ = std::fs::remove_dir(entry.path());
            } else if let Ok(path) = entry.path().strip_prefix(&kept) {
                ui::warn(format_args!(
                    "{} was not as tfenv left it, and is kept as {}",
                    path.display(),
                    entry.path().display()
                ));
            }
        }
        let _ = std::fs::remove_dir(root.join(super::KEPT));
    }
}

enum Step<'a> {
    Moved(&'a str, &'a str),
    Made(&'a str),
}

fn undo(root: &Path, done: &[Step<'_>]) -> Result<()> {
    done.iter().rev().try_for_each(|step| match step {
        Step::Moved(from, to) => relocate(&root.join(to), &root.join(from)),
        Step::Made(folder) => Ok(fs_err::remove_dir(root.join(folder))?),
    })
}

fn relocate(from: &Path, to: &Path) -> Result<()> {
    if std::fs::rename(from, to).is_ok() {
        return Ok(());
    }
    to.parent().map(fs_err::create_dir_all).transpose()?;
    files::rename(from, to)
}
