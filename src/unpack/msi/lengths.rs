//! The `msi` crate allocates what a string's length field asks for, up to 4 GiB, before it reads the
//! string. These checks come first.

use std::io::{Read, Seek};

use anyhow::{Result, ensure};

use crate::base::files;
use crate::unpack::limits::HEADER_BYTES;

/// `_StringPool`, in the encoding that an MSI gives the names of its tables.
const STRING_POOL: &str = "\u{4840}\u{3f3f}\u{4577}\u{446c}\u{3e6a}\u{44b2}\u{482f}";
const SUMMARY: &str = "\u{5}SummaryInformation";

pub fn check(file: impl Read + Seek) -> Result<()> {
    let mut storage = cfb::CompoundFile::open(file)?;
    let pool = files::read_bounded(storage.open_stream(STRING_POOL)?)?;
    let summary = files::read_bounded(storage.open_stream(SUMMARY)?)?;
    let longest = longest_in_pool(&pool).max(longest_in_summary(&summary));
    ensure!(longest.unwrap_or(0) as u64 <= HEADER_BYTES, "a string in it is past the limit on size");
    Ok(())
}

/// After the code page come 16-bit lengths and counts. A length of zero may announce one of 32 bits.
fn longest_in_pool(pool: &[u8]) -> Option<usize> {
    let mut words = (4..).step_by(4).map_while(|at| word(pool, at));
    let mut longest = None;
    while let Some(entry) = words.next() {
        if entry != 0 && entry & 0xffff == 0 {
            longest = longest.max(words.next());
        }
    }
    longest
}

/// A property set: a section lists the offsets of its values, which start with their type.
fn longest_in_summary(summary: &[u8]) -> Option<usize> {
    const TEXT: usize = 30;
    let section = summary.get(word(summary, 44)?..)?;
    let offsets = (0..word(section, 4)?).map_while(|index| word(section, 12 + 8 * index));
    offsets.filter(|at| word(section, *at) == Some(TEXT)).filter_map(|at| word(section, at + 4)).max()
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
