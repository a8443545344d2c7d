//! Zip, read by its central directory.

use std::io::{Read, Seek};

use anyhow::Result;

use super::{FileInfo, Member, Visitor};
use crate::files;

pub fn starts(head: &[u8]) -> bool {
    head.starts_with(b"PK")
}

pub fn read(input: impl Read + Seek, visitor: &mut dyn Visitor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    let names: Vec<String> =
        archive.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>()?;
    for (index, name) in names.iter().enumerate() {
        if !visitor.wants(name) {
            continue;
        }
        let mut entry = archive.by_index(index)?;
        if name.ends_with(['/', '\\']) {
            visitor.visit(name, Member::Folder)?;
        } else if entry.is_symlink() {
            let target = String::from_utf8(files::read_bounded(&mut entry)?)?;
            visitor.visit(name, Member::Symlink(&target))?;
        } else {
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
            visitor.visit(name, Member::File(FileInfo { executable, modified: None }, &mut entry))?;
        }
        if visitor.is_done() {
            break;
        }
    }
    Ok(())
}
