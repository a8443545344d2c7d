//! Zip, read by its central directory. VSIX and NuGet packages are zips with encoded names.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use super::limits::Budget;
use super::streams::{CUT_SHORT, Exact, Window};
use super::{Detached, FileInfo, Member, Visitor};
use crate::base::{HashedReader, files};

/// From this size on, a file is worth a reader of its own.
const DETACHED_BYTES: u64 = 512 << 10;

pub fn starts(head: &[u8]) -> bool {
    head.starts_with(b"PK")
}

/// Where the record that ends a zip lies, if `input` ends with one.
pub(super) fn find_end(input: &mut (impl Read + Seek)) -> Result<Option<u64>> {
    const RECORD_AND_COMMENT: u64 = 22 + 0xffff;
    let start = input.seek(SeekFrom::End(0))?.saturating_sub(RECORD_AND_COMMENT);
    input.seek(SeekFrom::Start(start))?;
    let tail = files::read_bounded(input)?;
    Ok(memchr::memmem::rfind(&tail, b"PK\x05\x06").map(|at| start + at as u64))
}

pub fn read(input: HashedReader, visitor: &mut dyn Visitor) -> Result<()> {
    let mut input = Window::new(input, 0)?;
    let has_stub = !starts(&files::read_bounded(input.by_ref().take(2))?);
    let mut archive = zip::ZipArchive::new(input).context("the zip is damaged or cut short")?;
    // Where the real end is lost, the library settles for that of a zip stored inside.
    ensure!(has_stub || archive.offset() == 0, CUT_SHORT);
    let mut names: Vec<String> =
        archive.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>()?;
    if is_package(&names) {
        for name in &mut names {
            let decoded = percent_decode_str(name).decode_utf8();
            *name = decoded.with_context(|| format!("the name {name:?} is not UTF-8"))?.into_owned();
        }
    }
    let mut budget = Budget::default();
    for index in 0..names.len() {
        budget.add_entry(archive.by_index_data(index)?.size())?;
    }
    for (index, name) in names.iter().enumerate() {
        if !visitor.wants(name) {
            continue;
        }
        let entry = archive.by_index_data(index)?;
        let (is_symlink, size) = (entry.is_symlink(), entry.size());
        let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        let info = FileInfo { executable, modified: None };
        if name.ends_with(['/', '\\']) {
            visitor.visit(name, Member::Folder)?;
        } else if is_symlink {
            let target = String::from_utf8(files::read_bounded(open(&mut archive, index, size)?)?)?;
            visitor.visit(name, Member::Symlink(&target))?;
        } else if size >= DETACHED_BYTES {
            visitor.visit_detached(name, info, Box::new(Entry { archive: archive.clone(), index, size }))?;
        } else {
            visitor.visit(name, Member::File(info, &mut open(&mut archive, index, size)?))?;
        }
        if visitor.is_done() {
            break;
        }
    }
    Ok(())
}

type Archive = zip::ZipArchive<Window<HashedReader>>;

fn open(archive: &mut Archive, index: usize, size: u64) -> Result<impl Read> {
    Ok(Exact::new(archive.by_index(index)?, size))
}

struct Entry {
    archive: Archive,
    index: usize,
    size: u64,
}

impl Detached for Entry {
    fn size(&self) -> u64 {
        self.size
    }

    fn open(&mut self) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(open(&mut self.archive, self.index, self.size)?))
    }
}

/// Whether these are the names of a VSIX or a NuGet package. Visual Studio's own payloads are also
/// known by their layout, so that they need not have the list of content types.
fn is_package(names: &[String]) -> bool {
    let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
    has("[Content_Types].xml")
        || has("extension.vsixmanifest")
        || has("manifest.json") && names.iter().any(|name| name.starts_with("Contents/"))
}
