//! Archives in, checked files out: one interface over all formats, and one writer.

mod item;
pub mod names;
mod pool;
pub mod tar;
mod writer;
pub mod zip;

use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

pub use item::{FAR_FUTURE, Item, Kind};
pub use writer::{Writer, Written};

use crate::refuse;

#[derive(Clone, Copy, Debug, Default)]
pub struct FileInfo {
    pub executable: bool,
    /// `None` leaves the time of writing.
    pub modified: Option<SystemTime>,
}

impl FileInfo {
    pub const PLAIN: Self = Self { executable: false, modified: None };
    pub const PROGRAM: Self = Self { executable: true, modified: None };
}

/// One entry of an archive.
pub enum Member<'a> {
    Folder,
    File(FileInfo, &'a mut dyn Read),
    /// The target, relative to the link's folder.
    Symlink(&'a str),
    /// The name of an earlier member.
    HardLink(&'a str),
}

/// Receives an archive's members. Names are as the archive gives them, and not yet trusted.
pub trait Visitor {
    /// Readers skip, and where they can do not decode, the members that are not wanted.
    fn wants(&self, name: &str) -> bool;

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()>;

    /// Lets a reader stop early.
    fn is_done(&self) -> bool {
        false
    }
}

/// Shows `visitor` the members of the archive at `path`, whose format is known by its content.
pub fn read(path: &Path, visitor: &mut dyn Visitor) -> Result<()> {
    let mut file = open(path)?;
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    file.rewind()?;
    if zip::starts(&head) {
        zip::read(file, visitor)
    } else if tar::starts(&head) {
        tar::read(file, visitor)
    } else {
        refuse!("it is not a zip, or a tar that is plain or packed with gzip, xz, bzip2 or zstd";
            "to install the file as it is, set `unpack = false`")
    }
}

pub fn open(path: &Path) -> Result<BufReader<fs_err::File>> {
    Ok(BufReader::with_capacity(128 << 10, fs_err::File::open(path)?))
}

/// Hands `visit` the regular files that `wants` chooses, without writing anything.
pub fn read_files(
    path: &Path,
    wants: impl Fn(&str) -> bool,
    visit: impl FnMut(&str, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    struct Files<W, V>(W, V);
    impl<W: Fn(&str) -> bool, V: FnMut(&str, &mut dyn Read) -> Result<()>> Visitor for Files<W, V> {
        fn wants(&self, name: &str) -> bool {
            self.0(name)
        }

        fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
            match member {
                Member::File(_, content) => self.1(name, content),
                _ => Ok(()),
            }
        }
    }
    read(path, &mut Files(wants, visit))
}
