//! The commit: a list of renames, written down first so that it can be finished after a crash.
//!
//! Nothing is deleted or overwritten on the way. Old files move out, then new ones move in, so the
//! state of the disk tells which steps are done, and each can be undone.

use std::collections::HashSet;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Prefix, STATE};
use crate::base::files::{self, exists};
use crate::base::{Advise, ui};

/// How many of the files that are set aside get a warning of their own.
const NAMED: usize = 20;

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
    /// Carries the journal out, or else puts everything back. Staging and the trash stay, for [`Prefix::tidy`].
    pub fn commit(&self, prefix: &Prefix) -> Result<()> {
        files::write_durably(&prefix.journal(), serde_json::to_vec(self)?)?;
        let mut done = Vec::new();
        if let Err(error) = self.advance(&prefix.root, &mut done) {
            // If this fails too, the journal stays, and the next run goes forward again.
            if undo(&prefix.root, &done).is_err() {
                return Err(error).advise("clear the way, and run `tfenv provision` to finish the change");
            }
            self.close(prefix, &[])?;
            return Err(error).advise("the prefix is as it was; clear the way, and run the command again");
        }
        self.close(prefix, &self.prune)
    }

    /// Finishes the commit that an earlier run left, if there is one.
    pub fn recover(prefix: &Prefix) -> Result<()> {
        if !prefix.journal().exists() {
            return Ok(());
        }
        ui::status("Finishing the change that an earlier run began");
        let Ok(mut journal) = serde_json::from_slice::<Self>(&fs_err::read(prefix.journal())?) else {
            // The user's files are safe in either place, and the others can be unpacked again.
            ui::warn("its journal is damaged, so the prefix is checked and completed file by file");
            return Ok(fs_err::remove_file(prefix.journal())?);
        };
        let root = &prefix.root;
        journal.clear.retain(|(from, to)| exists(&root.join(from)) && !exists(&root.join(to)));
        journal.place.retain(|(from, _)| exists(&root.join(from)));
        // What has been edited since then, or has appeared in a new file's place, is the user's.
        let (then, now) = (fs_err::metadata(prefix.journal())?.modified()?, SystemTime::now());
        let aside = |path: &str| format!("{}/tfenv.meanwhile/{path}", journal.kept);
        for (from, to) in &mut journal.clear {
            let found = fs_err::symlink_metadata(root.join(&from))?;
            if found.is_file() && found.modified().is_ok_and(|time| then < time && time <= now) {
                *to = aside(from);
            }
        }
        let cleared: HashSet<_> = journal.clear.iter().map(|(from, _)| from.clone()).collect();
        let blocked = journal.place.iter().filter(|(_, to)| exists(&root.join(to)) && !cleared.contains(to));
        journal.clear.extend(blocked.map(|(_, to)| (to.clone(), aside(to))));
        files::write_durably(&prefix.journal(), serde_json::to_vec(&journal)?)?;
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
        let kept = prefix.root.join(&self.kept);
        let entries = walkdir::WalkDir::new(&kept).contents_first(true).sort_by_file_name();
        let (folders, files): (Vec<_>, Vec<_>) =
            entries.into_iter().flatten().partition(|entry| entry.file_type().is_dir());
        for file in files.iter().take(NAMED) {
            let name = file.path().strip_prefix(&kept)?.display();
            ui::warn(format_args!(
                "{name} was not as tfenv left it, and is kept as {}",
                file.path().display()
            ));
        }
        if files.len() > NAMED {
            ui::warn(format_args!("{} more are kept in {}", files.len() - NAMED, kept.display()));
        }
        // The renames must reach the disk before the journal leaves it.
        files::sync_folder(&prefix.root.join(STATE));
        fs_err::remove_file(prefix.journal())?;
        // Not before: a recovery would take a missing folder for a step still to do.
        for folder in
            folders.into_iter().map(|entry| entry.into_path()).chain([prefix.root.join(super::KEPT)])
        {
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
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
