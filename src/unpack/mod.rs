//! Archives in, checked files out: one interface over all formats, and one writer.

mod cab;
mod cabinets;
mod item;
pub mod limits;
pub mod makeself;
pub mod msi;
mod sevenz;
mod streams;
pub mod tar;
mod writer;
pub mod zip;

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::time::SystemTime;

use anyhow::Result;

pub use cabinets::cabinets_beside;
pub use item::{FAR_FUTURE, Item, Kind};
pub use writer::{Reuse, Writer, Written};

use crate::base::{HashedFile, HashedReader, files, refuse};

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

/// A file of an archive that can be decoded apart from the others, on any thread.
pub trait Detached: Send {
    fn size(&self) -> u64;

    /// Yields exactly that many bytes, or an error.
    fn open(&mut self) -> Result<Box<dyn Read + '_>>;
}

/// Receives an archive's members. Names are as the archive gives them, and not yet trusted.
pub trait Visitor {
    /// Readers skip, and where they can do not decode, the members that are not wanted.
    fn wants(&self, name: &str) -> bool;

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()>;

    /// In place of [`Self::visit`], for a large file that need not be read at once.
    fn visit_detached(&mut self, name: &str, info: FileInfo, mut file: Box<dyn Detached>) -> Result<()> {
        self.visit(name, Member::File(info, &mut file.open()?))
    }

    /// Lets a reader stop early.
    fn is_done(&self) -> bool {
        false
    }
}

/// Shows a visitor the members of some archive, as often as it is called.
pub type Members<'a> = &'a dyn Fn(&mut dyn Visitor) -> Result<()>;

/// Shows `visitor` the members of `archive`, whose format is known by its content.
pub fn read(archive: &HashedFile, visitor: &mut dyn Visitor) -> Result<()> {
    read_with(archive, &[], visitor)
}

/// [`read`], for an MSI or a cabinet that may name any of `cabinets`.
pub fn read_with(archive: &HashedFile, cabinets: &[HashedFile], visitor: &mut dyn Visitor) -> Result<()> {
    let mut file = archive.open()?;
    let mut head = Vec::new();
    file.by_ref().take(512).read_to_end(&mut head)?;
    file.rewind()?;
    // Tar comes first, since a plain one starts with a member's name, which may look like anything.
    if tar::starts(&head) {
        tar::read(file, visitor)
    } else if zip::starts(&head) {
        zip::read(file, visitor)
    } else if sevenz::starts(&head) {
        sevenz::read(archive, 0, visitor)
    } else if cab::starts(&head) {
        cab::read(archive, cabinets, visitor)
    } else if msi::starts(&head) {
        msi::read(archive, cabinets, visitor)
    } else if makeself::starts(&head) {
        makeself::read(file, visitor)
    } else {
        read_behind_stub(archive, file, visitor)
    }
}

fn read_behind_stub(archive: &HashedFile, mut file: HashedReader, visitor: &mut dyn Visitor) -> Result<()> {
    let sevenz = sevenz::find(&files::read_bounded(file.by_ref().take(limits::HEADER_BYTES))?);
    // Either may be stored inside the other, and the outer one ends later.
    match (sevenz, zip::find_end(&mut file)?) {
        (Some(span), zip_end) if zip_end < Some(span.end) => sevenz::read(archive, span.start, visitor),
        (_, Some(_)) => zip::read(file, visitor),
        _ => refuse!("it is not a whole zip, tar, 7z, cabinet, MSI or self-extracting archive";
            "to install the file as it is, set `unpack = false`"),
    }
}

/// Hands `visit` the regular files that `wants` chooses, without writing anything.
pub fn read_files(
    archive: &HashedFile,
    wants: impl Fn(&str) -> bool,
    visit: impl FnMut(&str, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    read(archive, &mut Files(wants, visit))
}

/// Files by their names.
pub type Contents = BTreeMap<String, Vec<u8>>;

/// The regular files that `wants` chooses, read into memory.
pub fn read_small_files(archive: &HashedFile, wants: impl Fn(&str) -> bool) -> Result<Contents> {
    gather(wants, |visitor| read(archive, visitor))
}

/// The same, from whatever `read` reads.
pub fn gather(
    wants: impl Fn(&str) -> bool,
    read: impl FnOnce(&mut dyn Visitor) -> Result<()>,
) -> Result<Contents> {
    let mut found = Contents::new();
    read(&mut Files(wants, |name: &str, content: &mut dyn Read| {
        files::read_bounded(content).map(|bytes| drop(found.insert(name.to_owned(), bytes)))
    }))?;
    Ok(found)
}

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
