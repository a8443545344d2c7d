//! A download in progress, kept on disk in pieces so that it survives a kill.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::anyhow;

use super::hosts::Hosts;
use super::http::Failure;
use crate::base::Meter;
use crate::base::files::if_present;
use crate::base::parallel::lock;

/// The unit of parallel ranges, and the most that a kill loses on one connection.
pub const PIECE: u64 = 8 << 20;

pub struct Partial<'a> {
    path: PathBuf,
    meter: &'a Meter,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    total: Option<u64>,
    /// How many bytes from the start of each piece are on disk.
    filled: Vec<u64>,
}

impl<'a> Partial<'a> {
    /// Takes up what an earlier run left at `path`. The caller holds the lock on it.
    pub fn resume(path: PathBuf, meter: &'a Meter) -> Self {
        let saved =
            fs_err::read(path.with_extension("progress")).ok().filter(|_| path.exists()).unwrap_or_default();
        let mut numbers = saved.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
        let total = numbers.next().filter(|total| (1..=super::MAX_ARTIFACT).contains(total));
        let filled = numbers.map(|filled| filled.min(PIECE)).collect();
        let partial = Self { path, meter, progress: Mutex::new(Progress { total, filled }) };
        meter.skip(partial.received());
        partial
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn total(&self) -> Option<u64> {
        lock(&self.progress).total
    }

    pub fn set_total(&self, total: Option<u64>) {
        lock(&self.progress).total = total;
    }

    pub fn received(&self) -> u64 {
        lock(&self.progress).filled.iter().sum()
    }

    /// The ranges still to fetch, at most one in a piece. Only the first, while the size is unknown.
    pub fn gaps(&self) -> Vec<Range<u64>> {
        let progress = lock(&self.progress);
        let total = progress.total.unwrap_or((progress.filled.len() as u64 + 1) * PIECE);
        let gap = |piece: u64| {
            let filled = progress.filled.get(piece as usize).copied().unwrap_or(0);
            piece * PIECE + filled..total.min((piece + 1) * PIECE)
        };
        let gaps = (0..total.div_ceil(PIECE)).map(gap).filter(|gap| !gap.is_empty());
        gaps.take(if progress.total.is_some() { usize::MAX } else { 1 }).collect()
    }

    /// Writes `body` from `range.start` until either ends, and returns the offset reached.
    pub fn receive(&self, body: &mut dyn Read, range: Range<u64>, hosts: &Hosts) -> Result<u64, Failure> {
        let mut file = open_in_place(&self.path).map_err(Failure::local)?;
        file.seek(SeekFrom::Start(range.start)).map_err(Failure::local)?;
        let mut buffer = vec![0; (range.end - range.start).min(256 << 10) as usize];
        let mut offset = range.start;
        while offset < range.end {
            let piece = (offset / PIECE) as usize;
            let room = (PIECE - offset % PIECE).min(range.end - offset).min(buffer.len() as u64);
            let length = body.read(&mut buffer[..room as usize]).map_err(broken)?;
            if length == 0 {
                break;
            }
            file.write_all(&buffer[..length]).map_err(Failure::local)?;
            offset += length as u64;
            self.meter.advance(length as u64);
            hosts.note_received(length as u64);
            let mut progress = lock(&self.progress);
            let pieces = progress.filled.len().max(piece + 1);
            progress.filled.resize(pieces, 0);
            progress.filled[piece] = offset - piece as u64 * PIECE;
            drop(progress);
            if offset.is_multiple_of(PIECE) {
                self.save().map_err(Failure::local)?;
            }
        }
        Ok(offset)
    }

    /// One write in place: a kill cannot tear it, and leaves no temporary file.
    pub fn save(&self) -> std::io::Result<()> {
        let progress = lock(&self.progress);
        if progress.filled.is_empty() {
            return Ok(());
        }
        let numbers = std::iter::once(progress.total.unwrap_or(0)).chain(progress.filled.iter().copied());
        let bytes: Vec<u8> = numbers.flat_map(u64::to_le_bytes).collect();
        open_in_place(&self.path.with_extension("progress"))?.write_all(&bytes)
    }

    /// Forgets everything, and deletes whatever is still on disk.
    pub fn discard(&self) -> Result<(), Failure> {
        *lock(&self.progress) = Progress::default();
        for path in [self.path.with_extension("progress"), self.path.clone()] {
            if_present(fs_err::remove_file(path)).map_err(Failure::local)?;
        }
        Ok(())
    }
}

fn open_in_place(path: &Path) -> std::io::Result<fs_err::File> {
    fs_err::OpenOptions::new().write(true).create(true).open(path)
}

/// Only the innermost cause is kept, as the outer ones may quote a signed URL.
pub fn broken(error: std::io::Error) -> Failure {
    Failure::transient(anyhow!("the transfer broke off: {}", anyhow::Error::from(error).root_cause()))
}
