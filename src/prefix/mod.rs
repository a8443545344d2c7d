//! An installed prefix: its record, and the only ways in which it changes.

mod changes;
mod context;
pub mod env;
mod journal;
mod locking;
pub mod receipt;
mod remove;
mod rivals;
mod toolchain;
mod tree;
pub mod verify;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use changes::Changes;
pub use context::InstallContext;
pub use locking::{CHANGING, Slot};
pub use toolchain::{Toolchain, is_plain};
pub use tree::{Node, Tree};

use self::receipt::{Receipt, Record, unless_damaged};
use crate::base::files::{exists, if_present};
use crate::base::{Document, Sha256, machine, refuse};
use crate::model::{Location, Manifest, Os};
use crate::unpack::Item;

/// Marks a folder as a prefix.
const STATE: &str = ".tfenv-state";
const LOCK: &str = ".tfenv-state/lock";
const USERS: &str = ".tfenv-state/users";
/// There if tfenv made the prefix's own folder, which `remove` otherwise leaves.
const MADE_ROOT: &str = ".tfenv-state/made-root";
const RECORD: &str = ".tfenv-state/record";
/// There once the files have been checked after a restart of the machine.
const CHECKED: &str = ".tfenv-state/record/checked";
pub const STAGING: &str = ".tfenv-state/staging";
const TRASH: &str = ".tfenv-state/trash";
/// Edited files that had to make way, in a numbered folder for each commit.
const KEPT: &str = "tfenv.kept";
/// What an empty disk has.
const LOST_AND_FOUND: &str = "lost+found";

pub struct Prefix {
    pub root: PathBuf,
}

impl Prefix {
    fn journal(&self) -> PathBuf {
        self.root.join(STATE).join("journal.json")
    }

    pub fn is_unfinished(&self) -> bool {
        self.journal().exists()
    }

    pub fn record(&self) -> Record {
        Record(self.root.join(RECORD))
    }

    /// `None` if nothing is installed here, or a commit is under way.
    pub fn receipt(&self) -> Result<Option<Receipt>> {
        let record = self.record();
        let read = || {
            let is_there = if_present(fs_err::metadata(&record.0))?.is_some() && !self.is_unfinished();
            is_there.then(|| record.receipt()).transpose()
        };
        // Another process may swap the record just as it is opened.
        read().or_else(|_| read())
    }

    pub fn installed(&self) -> Result<Receipt> {
        let root = self.root.display();
        match self.receipt()? {
            Some(receipt) if !receipt.awaits_scripts => Ok(receipt),
            None if !self.is_unfinished() => {
                refuse!("nothing is installed at {root}"; "run `tfenv provision`, or name the prefix with --prefix")
            }
            _ => refuse!("the prefix {root} is unfinished: a change to it was interrupted, or is under way";
                "run `tfenv provision` or `tfenv verify --repair` to complete it"),
        }
    }

    /// Whether a quick look shows a whole prefix with this `fingerprint`.
    pub fn is_up_to_date(&self, fingerprint: Sha256) -> Result<bool> {
        let check = || {
            let Some(receipt) = self.receipt()? else { return Ok(false) };
            self.record().check()?;
            let is_current = receipt.fingerprint == fingerprint && !receipt.awaits_scripts;
            let has_samples = || receipt.samples.iter().all(|path| exists(&self.root.join(path)));
            Ok(is_current && !self.has_debris() && has_samples() && self.has_survived_restart(&receipt)?)
        };
        Ok(unless_damaged(check())?.unwrap_or(false))
    }

    /// Installed files are not synced, which would take longer than writing them. So after the next
    /// restart, which may have been a power cut, they are looked at once.
    fn has_survived_restart(&self, receipt: &Receipt) -> Result<bool> {
        let checked = self.root.join(CHECKED);
        if checked.exists() || !machine::has_restarted_since(self.record().written()?) {
            return Ok(true);
        }
        let inventory = self.inventory()?;
        let is_whole = verify::lost(&self.root, &Tree::merge(receipt.platform.os(), &inventory)?)?.is_empty();
        let _ = is_whole.then(|| std::fs::write(checked, ""));
        Ok(is_whole)
    }

    /// Where the prefix is now, and whether that is elsewhere than it was made for.
    pub fn location(&self, receipt: &Receipt) -> Result<(Location, bool)> {
        let made_for = Location::new(receipt.platform, self.root.clone(), Some(&receipt.runs_at))?;
        if self.root == receipt.root {
            return Ok((made_for, false));
        }
        let here = Location::new(receipt.platform, self.root.clone(), None)?;
        let has_moved = receipt.platform.fold(&here.runs_at) != receipt.platform.fold(&receipt.runs_at);
        Ok(if has_moved { (here, true) } else { (made_for, false) })
    }

    /// The receipt and location of a prefix that is fit to use.
    pub fn usable(&self) -> Result<(Receipt, Location)> {
        let mut receipt = self.installed()?;
        match self.location(&receipt)? {
            (location, false) => {
                // A prefix that was made on another system learns its variables at each use.
                if location.platform.os() == Os::HOST {
                    receipt.environment.run_activation_scripts(&location, None)?;
                }
                Ok((receipt, location))
            }
            (location, true) => {
                refuse!("this prefix was made for {}, and has been moved to {}", receipt.runs_at, location.runs_at;
                    "run `tfenv verify --repair` on it to rewrite the paths in it")
            }
        }
    }

    pub fn inventory(&self) -> Result<Vec<Vec<Item>>> {
        self.record().inventory()
    }

    /// The prefix's own copies of its manifest and lock.
    pub fn sources(&self, receipt: &Receipt) -> Result<(Manifest, Document)> {
        let (manifest, lock) =
            (self.record().document(receipt::MANIFEST)?, self.record().document(receipt::LOCK)?);
        let (folder, lock_path) = (receipt.manifest_folder.clone(), lock.name.clone().into());
        Ok((Manifest::parse_for(Some(receipt.platform), manifest, folder, lock_path)?, lock))
    }

    /// Refuses a folder that holds things and is no prefix, since a commit could displace them.
    pub fn check_claimable(&self) -> Result<()> {
        if self.root.is_file() {
            refuse!("{} is a file", self.root.display(); "name a new or empty folder with --prefix");
        }
        let mut entries = if_present(fs_err::read_dir(&self.root))?.into_iter().flatten().flatten();
        if entries.any(|entry| entry.file_name() != LOST_AND_FOUND && entry.file_name() != STATE)
            && !self.root.join(STATE).is_dir()
        {
            refuse!("{} is not empty, and tfenv did not make it", self.root.display();
                "name a new or empty folder with --prefix");
        }
        Ok(())
    }

    /// Staging, trash and drafts.
    fn debris(&self) -> impl Iterator<Item = PathBuf> {
        let entries = std::fs::read_dir(self.root.join(STATE)).into_iter().flatten().flatten();
        let staying = [RECORD, LOCK, USERS, MADE_ROOT].map(|name| self.root.join(name));
        entries.map(|entry| entry.path()).filter(move |path| !staying.contains(path))
    }

    fn has_debris(&self) -> bool {
        self.debris().next().is_some()
    }

    /// Deletes the debris, unless a journal needs it. What a program holds is left for a later run.
    pub fn tidy(&self) {
        if !self.is_unfinished() {
            self.debris().for_each(|path| {
                drop(std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path)))
            });
        }
    }
}

/// The first numbered folder under `parent` that does not exist.
fn unused_folder(root: &Path, parent: &str) -> String {
    (1..)
        .map(|number| format!("{parent}/{number}"))
        .find(|folder| !exists(&root.join(folder)))
        .unwrap_or_default()
}
