//! Reading and changing what ties a Linux binary to the machine that built it. No change moves a byte.

use std::ops::Range;

use anyhow::Result;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionTable};

/// `std::condition_variable::wait`, the one function of libstdc++ that has had a second version since gcc 5.
const WAIT: &[u8] = b"_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE";
const NEW_WAIT: &[u8] = b"GLIBCXX_3.4.30";
const OLD_WAIT: &[u8] = b"GLIBCXX_3.4.11";

/// What a binary asks of the loader, with the places in the file where it does.
#[derive(Default)]
pub struct Linkage {
    /// Each RPATH or RUNPATH.
    search_paths: Vec<Range<usize>>,
    versions: Vec<NeededVersion>,
    /// Whether [`WAIT`] is the only symbol that is taken from [`NEW_WAIT`].
    needs_only_new_wait: bool,
}

struct NeededVersion {
    name: Range<usize>,
    /// The start of its `Vernaux`, whose first field is the name's hash.
    entry: usize,
}

impl Linkage {
    /// Empty for anything but a 64-bit ELF file.
    pub fn read(data: &[u8]) -> Result<Self> {
        let Some(header) = FileHeader64::<LE>::parse(data).ok().filter(|header| header.is_little_endian())
        else {
            return Ok(Self::default());
        };
        let sections = header.sections(LE, data)?;
        let offset = |part: *const u8| part.addr() - data.as_ptr().addr();
        let place = |part: &[u8]| offset(part.as_ptr())..offset(part.as_ptr()) + part.len();
        let mut linkage = Self::default();
        if let Some((entries, strings)) = sections.dynamic(LE, data)? {
            let strings = sections.strings(LE, data, strings)?;
            for entry in
                entries.iter().filter(|entry| [elf::DT_RPATH, elf::DT_RUNPATH].contains(&entry.tag(LE)))
            {
                linkage.search_paths.push(place(entry.string(LE, strings)?));
            }
        }
        if let Some((mut libraries, strings)) = sections.gnu_verneed(LE, data)? {
            let strings = sections.strings(LE, data, strings)?;
            while let Some((_, mut versions)) = libraries.next()? {
                while let Some(version) = versions.next()? {
                    let entry = offset(std::ptr::from_ref(version).cast());
                    linkage.versions.push(NeededVersion { name: place(version.name(LE, strings)?), entry });
                }
            }
        }
        linkage.needs_only_new_wait = symbols_from(NEW_WAIT, &sections, data)? == [WAIT];
        Ok(linkage)
    }

    /// Such as `GLIBC_2.17`.
    pub fn versions<'a>(&self, data: &'a [u8]) -> impl Iterator<Item = &'a str> {
        self.versions.iter().filter_map(|version| str::from_utf8(&data[version.name.clone()]).ok())
    }

    pub fn folders<'a>(&self, data: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.search_paths.iter().flat_map(|list| data[list.clone()].split(|&byte| byte == b':'))
    }

    /// Takes the folders that `is_dropped` holds for off the search paths. Returns whether there were any.
    pub fn drop_folders(&self, data: &mut [u8], is_dropped: impl Fn(&[u8]) -> bool) -> bool {
        let has_any = self.folders(data).any(&is_dropped);
        for list in self.search_paths.iter().filter(|_| has_any) {
            let text = &mut data[list.clone()];
            let kept: Vec<_> =
                text.split(|&byte| byte == b':').filter(|folder| !is_dropped(folder)).collect();
            // The loader takes an empty list for the current folder.
            let mut new = if kept.is_empty() { b"$ORIGIN".to_vec() } else { kept.join(&b':') };
            // A linker lets a symbol's name share the end of another string, so what follows the last `/` stays.
            let end = text.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
            new.resize(end.max(new.len() + 1).min(text.len()), 0);
            text[..new.len()].copy_from_slice(&new);
        }
        has_any
    }

    /// conda-forge links every gcc's output against the newest libstdc++, which gives [`WAIT`] its new version.
    /// Code from before gcc 12 is compiled for the old one. Returns whether the binary had the new one.
    pub fn use_old_wait(&self, data: &mut [u8]) -> bool {
        let version = self.versions.iter().find(|version| &data[version.name.clone()] == NEW_WAIT);
        let Some(NeededVersion { name, entry }) = version.filter(|_| self.needs_only_new_wait) else {
            return false;
        };
        data[name.clone()].copy_from_slice(OLD_WAIT);
        data[*entry..][..4].copy_from_slice(&elf::hash(OLD_WAIT).to_le_bytes());
        true
    }
}

fn symbols_from<'a>(
    version: &[u8],
    sections: &SectionTable<'a, FileHeader64<LE>>,
    data: &'a [u8],
) -> Result<Vec<&'a [u8]>> {
    let (symbols, mut names) = (sections.symbols(LE, data, elf::SHT_DYNSYM)?, Vec::new());
    let Some(versions) = sections.versions(LE, data)? else { return Ok(names) };
    for (index, symbol) in symbols.enumerate() {
        if versions
            .version(versions.version_index(LE, index).index())?
            .is_some_and(|found| found.name() == version)
        {
            names.push(symbols.symbol_name(LE, symbol)?);
        }
    }
    Ok(names)
}
