//! One unpacked package: a folder of numbered files, and a sealed listing that says what they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::file::{KnownFile, Stamp};
use super::{Key, Store};
use crate::base::{files, machine};
use crate::model::{Os, layout};
use crate::unpack::{Item, Kind, Member, Members, Reuse, Writer, Written};

const LISTING: &str = "listing";

#[derive(Serialize, Deserialize)]
struct Listing {
    /// When the stamps were taken.
    stamped: SystemTime,
    embeds_prefix: bool,
    folders: Vec<String>,
    /// Each with its target.
    symlinks: Vec<(String, String)>,
    /// Those that are the same in any prefix.
    files: Vec<Stored>,
    /// The members of the archive from which the others are written.
    originals: Vec<Stored>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// Its name in the entry's folder.
    number: usize,
    item: Item,
    stamp: Stamp,
    may_link: bool,
}

impl Stored {
    fn file(&mut self, folder: &Path) -> KnownFile<'_> {
        let Self { number, item, stamp, .. } = self;
        KnownFile { path: folder.join(number.to_string()), name: &item.path, kind: &item.kind, stamp }
    }
}

pub struct Entry {
    key: Key,
    folder: PathBuf,
    listing: Listing,
    /// Whether the listing on the disk has older stamps.
    is_restamped: bool,
}

impl Store<'_> {
    pub fn find(&self, key: &Key) -> Option<Entry> {
        let folder = self.path(key);
        let mut listing: Listing = self.seal.read(&folder.join(LISTING), &key.subject)?;
        // A power cut may lose a file's content and keep its stamp.
        if machine::has_restarted_since(listing.stamped) {
            listing.files.iter_mut().chain(&mut listing.originals).for_each(|stored| stored.stamp.distrust());
        }
        Some(Entry { key: key.clone(), folder, listing, is_restamped: false })
    }

    /// Stores the package that has been `written` to `staging`, in place of any entry that it has.
    pub fn save(&self, key: &Key, staging: &Path, written: &Written, reuse: &Reuse, os: Os) -> Result<Entry> {
        let draft = tempfile::tempdir_in(self.cache.drafts())?;
        let mut numbers = 0..;
        let mut save = |item: &Item, path: PathBuf, may_link: bool| {
            let number = numbers.next().unwrap_or_default();
            let stamp = &mut Stamp::of(&fs_err::metadata(&path)?)?;
            let mut staged = KnownFile { path, name: &item.path, kind: &item.kind, stamp };
            let stamp = self.share(&mut staged, &draft.path().join(number.to_string()), may_link)?;
            anyhow::Ok(Stored { number, item: item.clone(), stamp, may_link })
        };
        let (folders, symlinks, files, originals) = Default::default();
        let (stamped, embeds_prefix) = (SystemTime::now(), written.embeds_prefix);
        let mut listing = Listing { stamped, embeds_prefix, folders, symlinks, files, originals };
        for item in &written.items {
            let folded = os.fold(&item.path);
            match &item.kind {
                Kind::Folder => listing.folders.push(item.path.clone()),
                Kind::Link(target) => listing.symlinks.push((item.path.clone(), target.clone())),
                Kind::File { .. } if reuse.holding_prefix.contains(&folded) => {}
                Kind::File { .. } => {
                    let may_link =
                        !layout::changes_in_use(&item.path) && !reuse.never_linked.contains(&folded);
                    listing.files.push(save(item, staging.join(&item.path), may_link)?);
                }
            }
        }
        for (item, path) in reuse.originals.iter().filter(|_| embeds_prefix) {
            listing.originals.push(save(item, path.clone(), true)?);
        }
        self.seal.write(&draft.path().join(LISTING), &key.subject, &listing)?;

        let (folder, old) = (self.path(key), tempfile::tempdir_in(self.cache.drafts())?);
        fs_err::create_dir_all(self.cache.unpacked(key.artifact))?;
        files::if_present(fs_err::rename(&folder, old.path().join("entry")))?;
        files::rename(draft.path(), &folder)?;
        Ok(Entry { key: key.clone(), folder, listing, is_restamped: false })
    }

    /// For after the commit. Moving a hard link into place counts as a change of its file, which the next
    /// prefix would have to read. Small files are left to that.
    pub fn restamp(&self, mut entry: Entry) -> Result<()> {
        const SMALL: u64 = 16 << 10;
        let linked = entry.listing.files.iter_mut().filter(|stored| self.links && stored.may_link);
        for stored in linked.filter(|stored| stored.item.kind.size() > SMALL) {
            entry.is_restamped |= stored.file(&entry.folder).accept_move()?;
        }
        if !entry.is_restamped {
            return Ok(());
        }
        entry.listing.stamped = SystemTime::now();
        self.seal.write(&entry.folder.join(LISTING), &entry.key.subject, &entry.listing)
    }
}

impl Entry {
    pub fn embeds_prefix(&self) -> bool {
        self.listing.embeds_prefix
    }

    /// The size of an archive that would take about as long to unpack as this takes to install.
    pub fn effort(&self) -> u64 {
        const BYTES_A_FILE: u64 = 4 << 10;
        let rewritten: u64 = self.listing.originals.iter().map(|stored| stored.item.kind.size()).sum();
        self.listing.files.len() as u64 * BYTES_A_FILE + rewritten / 4
    }

    /// Fills the new folder `staging` as unpacking would. `relocate` writes the files that hold the prefix's path.
    pub fn install(
        &mut self,
        store: &Store<'_>,
        staging: &Path,
        os: Os,
        relocate: impl FnOnce(Members<'_>, &mut Writer) -> Result<()>,
    ) -> Result<Written> {
        let mut out = Writer::new(staging.to_owned(), os)?;
        self.listing.folders.iter().try_for_each(|folder| out.folder(folder))?;
        if self.listing.embeds_prefix {
            let originals = std::cell::RefCell::new(&mut self.listing.originals);
            let members: Members<'_> = &|visitor| {
                for stored in originals.borrow_mut().iter_mut() {
                    if visitor.wants(&stored.item.path) {
                        let mut file = stored.file(&self.folder);
                        let (name, info) = (file.name, file.info());
                        file.read(|content| visitor.visit(name, Member::File(info, content)))?;
                    }
                }
                Ok(())
            };
            relocate(members, &mut out)?;
        }
        let mut written = out.finish()?;

        let relocated: HashSet<_> = written.items.iter().map(|item| os.fold(&item.path)).collect();
        for stored in self.listing.files.iter_mut().filter(|it| !relocated.contains(&os.fold(&it.item.path)))
        {
            let (to, stamp, may_link) = (staging.join(&stored.item.path), stored.stamp, stored.may_link);
            store.share(&mut stored.file(&self.folder), &to, may_link)?;
            self.is_restamped |= stored.stamp != stamp;
            written.items.push(stored.item.clone());
        }
        for (path, target) in &self.listing.symlinks {
            files::symlink(target, &staging.join(path))?;
            written.items.push(Item { path: path.clone(), kind: Kind::Link(target.clone()) });
        }
        written.items.sort_by_cached_key(|item| os.fold(&item.path));
        Ok(written)
    }
}
