//! 7z, alone or behind the program of a self-extractor.

mod feed;
mod lane;
mod lzma2;
mod segments;

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sevenz_rust2::{Archive, ArchiveEntry, Password};

use self::lane::Lane;
use super::limits::{self, Budget};
use super::streams::{self, Exact, Window};
use super::{FileInfo, Member, Visitor};
use crate::base::files;

const SIGNATURE: &[u8] = b"7z\xbc\xaf\x27\x1c";
const START_HEADER: usize = 32;
/// Blocks decoded at once. Not the number of cores, since the order of the members follows from it.
const LANES: usize = 4;

pub fn starts(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

/// Where the first archive in a file that begins with `head` lies. A self-extractor's program holds
/// the signature too, but no start header with the right CRC.
pub fn find(head: &[u8]) -> Option<Range<u64>> {
    memchr::memmem::find_iter(head, SIGNATURE).find_map(|start| {
        let header = head[start..].first_chunk::<START_HEADER>()?;
        let mut crc = flate2::Crc::new();
        crc.update(&header[12..]);
        let number = |at: usize| header[at..].first_chunk().copied().map(u64::from_le_bytes);
        let end = ((start + START_HEADER) as u64).checked_add(number(12)?)?.checked_add(number(20)?)?;
        (header[8..12] == crc.sum().to_le_bytes()).then_some(start as u64..end)
    })
}

/// The archive's file, which each thread opens for itself.
#[derive(Clone)]
struct ArchiveFile {
    path: PathBuf,
    start: u64,
}

impl ArchiveFile {
    fn open(&self) -> io::Result<impl Read + Seek + Send + use<>> {
        Window::new(BufReader::new(fs_err::File::open(&self.path)?), self.start)
    }

    fn part(&self, range: Range<u64>) -> io::Result<impl BufRead + Send + use<>> {
        let mut file = self.open()?;
        file.seek(SeekFrom::Start(range.start))?;
        Ok(BufReader::with_capacity(128 << 10, file.take(range.end - range.start)))
    }
}

/// Reads the archive that begins `start` bytes into the file.
pub fn read(path: &Path, start: u64, visitor: &mut dyn Visitor) -> Result<()> {
    let source = ArchiveFile { path: path.to_owned(), start };
    let header_kib = (limits::HEADER_BYTES >> 10) as usize;
    let archive = Archive::read_with_memory_limit(&mut source.open()?, &Password::empty(), header_kib)
        .map_err(lane::explain)
        .context("cannot read the index of the 7z")?;
    let mut budget = Budget::default();
    archive.files.iter().try_for_each(|entry| budget.add_entry(entry.size))?;
    let wanted: Vec<_> =
        archive.files.iter().map(|entry| !entry.is_anti_item && visitor.wants(&entry.name)).collect();
    let Plan { lanes, members } = Plan::new(&archive, &wanted);
    std::thread::scope(|scope| {
        let mut outputs = Vec::new();
        for lane in lanes {
            outputs.push(lane.start(scope, &archive, &wanted, &source));
        }
        for Planned { entry, lane, .. } in members {
            match lane {
                Some(lane) => show(entry, outputs[lane].by_ref().take(entry.size), visitor)?,
                None => show(entry, io::empty(), visitor)?,
            }
            if visitor.is_done() {
                return Ok(());
            }
        }
        Ok(outputs.into_iter().try_for_each(streams::skip)?)
    })
}

/// Which thread decodes which blocks, and the order in which the wanted members are shown.
struct Plan<'a> {
    lanes: Vec<Lane>,
    members: Vec<Planned<'a>>,
}

struct Planned<'a> {
    entry: &'a ArchiveEntry,
    /// `None` for a member with no content.
    lane: Option<usize>,
    /// The bytes that its lane has decoded by the end of this member.
    ready_at: u64,
}

impl<'a> Plan<'a> {
    fn new(archive: &'a Archive, wanted: &[bool]) -> Self {
        let mut members = Vec::new();
        let mut blocks = vec![Vec::new(); archive.blocks.len()];
        for (index, entry) in archive.files.iter().enumerate() {
            match archive.stream_map.file_block_index[index].filter(|_| entry.has_stream) {
                Some(block) => blocks[block].push(index),
                None if wanted[index] => members.push(Planned { entry, lane: None, ready_at: 0 }),
                None => {}
            }
        }
        // Where a name repeats, the last one must come last.
        let mut names = HashSet::new();
        let lane_count = if archive.files.iter().all(|entry| names.insert(&entry.name)) { LANES } else { 1 };
        let mut lanes: Vec<Lane> = Vec::new();
        for (block, files) in blocks.iter().enumerate() {
            let Some(last) = files.iter().rposition(|index| wanted[*index]) else { continue };
            if lanes.len() < lane_count {
                lanes.push(Lane::default());
            }
            let Some((number, lane)) = lanes.iter_mut().enumerate().min_by_key(|(_, lane)| lane.bytes) else {
                continue;
            };
            lane.blocks.push((block, files[last]));
            for index in &files[..=last] {
                let entry = &archive.files[*index];
                lane.bytes += entry.size;
                if wanted[*index] {
                    members.push(Planned { entry, lane: Some(number), ready_at: lane.bytes });
                }
            }
        }
        members.sort_by_key(|member| member.ready_at);
        Self { lanes, members }
    }
}

fn show(entry: &ArchiveEntry, content: impl Read, visitor: &mut dyn Visitor) -> Result<()> {
    const HAS_UNIX_MODE: u32 = 0x8000;
    let attributes = entry.windows_attributes;
    let mode = if attributes & HAS_UNIX_MODE != 0 { attributes >> 16 } else { 0 };
    let mut content = Exact::new(content, entry.size);
    if entry.is_directory {
        visitor.visit(&entry.name, Member::Folder)?;
    } else if mode & 0o170_000 == 0o120_000 {
        let target = String::from_utf8(files::read_bounded(&mut content)?)?;
        visitor.visit(&entry.name, Member::Symlink(&target))?;
    } else {
        let info = FileInfo { executable: mode & 0o111 != 0, modified: None };
        visitor.visit(&entry.name, Member::File(info, &mut content))?;
    }
    Ok(streams::skip(content)?)
}
