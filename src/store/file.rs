//! One file of the store: checking that it is as it was stored, and giving its content a second name.

use std::fmt;
use std::fs::Metadata;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use fs_err::File;
use serde::{Deserialize, Serialize};

use crate::base::files;
use crate::unpack::{FileInfo, Kind};

/// Cloning a new file waits until that is on the disk, so a small one is written sooner.
const FEWEST_CLONED_BYTES: u64 = 32 << 10;

/// What the file system says of a file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp(Attributes, Option<Version>);

/// The size, the modification time and the mode.
type Attributes = (u64, SystemTime, u32);
/// The inode, and the seconds and nanoseconds of its last change, which no program can set.
/// While they stay, so does the content. Windows does not tell them, so there the content is always read.
type Version = (u64, i64, i64);

impl Stamp {
    pub fn of(found: &Metadata) -> io::Result<Self> {
        #[cfg(unix)]
        let (mode, version) = {
            use std::os::unix::fs::MetadataExt;
            (found.mode(), Some((found.ino(), found.ctime(), found.ctime_nsec())))
        };
        #[cfg(not(unix))]
        let (mode, version) = (u32::from(found.is_file()), None);
        Ok(Self((found.len(), found.modified()?, mode), version))
    }

    /// Has the content read at the next check.
    pub fn distrust(&mut self) {
        self.1 = None;
    }

    /// Whether the two differ in nothing but the time of the last change, as after a link or a rename.
    fn is_like(&self, other: &Self) -> bool {
        let inode = |stamp: &Self| stamp.1.map(|(inode, ..)| inode);
        self.0 == other.0 && inode(self) == inode(other)
    }
}

/// The error for a stored file that is not as it was, with its path in a prefix.
#[derive(Debug)]
pub struct Edited(pub String);

impl fmt::Display for Edited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the cache's {} has been changed, perhaps through a hard link in another prefix", self.0)
    }
}

impl std::error::Error for Edited {}

/// A file whose content is known.
pub struct KnownFile<'a> {
    pub path: PathBuf,
    /// For messages.
    pub name: &'a str,
    pub kind: &'a Kind,
    /// From when it last had that content. Each use brings it up to date.
    pub stamp: &'a mut Stamp,
}

impl KnownFile<'_> {
    pub fn info(&self) -> FileInfo {
        let Stamp((_, modified, _), _) = *self.stamp;
        FileInfo {
            executable: matches!(self.kind, Kind::File { executable: true, .. }),
            modified: Some(modified),
        }
    }

    /// Hands the file to `read`. This fails if the file changes before that has ended.
    pub fn read<T>(&mut self, read: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let mut file = open_alone(&self.path)?;
        let before = Stamp::of(&file.metadata()?)?;
        self.check(before, || {
            let has_hash = self.kind.has_hash_of(&file)?;
            (&file).rewind().map(|()| has_hash)
        })?;
        let result = read(&mut file)?;
        ensure!(Stamp::of(&file.metadata()?)? == before, "{} changed while it was read", self.path.display());
        *self.stamp = before;
        Ok(result)
    }

    /// Makes an independent file at `to`, which shares its blocks if `can_clone`. Returns its stamp.
    pub fn copy(&mut self, to: &Path, can_clone: bool) -> Result<Stamp> {
        let (FileInfo { executable, modified }, size) = (self.info(), self.kind.size());
        self.read(|from| {
            let mut new = files::create_new(to, executable)?;
            if size < FEWEST_CLONED_BYTES {
                // Not `io::copy`, with which the system clones after all.
                let mut bytes = vec![0; size as usize];
                from.read_exact(&mut bytes).and_then(|()| new.write_all(&bytes))?;
            } else if can_clone {
                reflink_copy::reflink_file(from.file(), new.file())?;
            } else {
                io::copy(from.file_mut(), new.file_mut())?;
            }
            modified.iter().try_for_each(|time| new.file().set_modified(*time))?;
            Ok(Stamp::of(&new.metadata()?)?)
        })
    }

    /// Makes a hard link at `to`, and returns the stamp that both names have then.
    pub fn link(&mut self, to: &Path) -> Result<Stamp> {
        let before = Stamp::of(&fs_err::symlink_metadata(&self.path)?)?;
        fs_err::hard_link(&self.path, to)?;
        let after = Stamp::of(&fs_err::symlink_metadata(to)?)?;
        ensure!(after.is_like(&before), "{} changed while it was linked", self.path.display());
        self.check(before, || self.kind.has_hash_of(File::open(to)?))?;
        *self.stamp = after;
        Ok(after)
    }

    /// Takes the file's present stamp if a rename explains it, and returns whether that is a new one.
    pub fn accept_move(&mut self) -> io::Result<bool> {
        let found = Stamp::of(&fs_err::symlink_metadata(&self.path)?)?;
        Ok(found.is_like(self.stamp) && std::mem::replace(self.stamp, found) != found)
    }

    /// Only a file that the system has touched since its stamp is read.
    fn check(&self, found: Stamp, has_hash: impl FnOnce() -> io::Result<bool>) -> Result<()> {
        let is_untouched = found.1.is_some() && found == *self.stamp;
        if is_untouched || found.0 == self.stamp.0 && has_hash()? {
            return Ok(());
        }
        Err(Edited(self.name.to_owned()).into())
    }
}

/// On Windows, nobody can write to the file while it is open.
fn open_alone(path: &Path) -> io::Result<File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(windows)]
    {
        const FILE_SHARE_READ: u32 = 1;
        fs_err::os::windows::fs::OpenOptionsExt::share_mode(&mut options, FILE_SHARE_READ);
    }
    options.read(true).open(path)
}
