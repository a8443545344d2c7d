//! The one way in which a package's files reach the disk.

mod links;
mod new_file;
mod placing;
mod reuse;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

pub use reuse::Reuse;

use self::links::Link;
use self::placing::Placing;
use super::limits::Budget;
use super::{Detached, FileInfo, Item, Kind, Visitor};
use crate::base::parallel::Task;
use crate::base::{HashedFile, files, paths};
use crate::model::Os;

/// Files that may wait for the pool. This bounds the memory.
const QUEUED_FILES: usize = 32;

/// Writes one package into a staging folder of its own, laid out like the prefix.
///
/// Links are made last, so nothing is ever written through one. For Windows, where they need a
/// privilege, they become copies, and names that differ only in case are one name.
#[derive(Default)]
pub struct Writer {
    root: PathBuf,
    os: Os,
    buffer: Vec<u8>,
    /// The last writes, by number, which the pool may not have finished.
    queued: VecDeque<(usize, Task<io::Result<Kind>>)>,
    /// The writes that the pool decodes as well. They hold no memory while they wait.
    detached: Vec<(usize, Task<Result<Kind>>)>,
    /// What the other writes became.
    finished: BTreeMap<usize, Kind>,
    /// Folded path to the spelling first seen.
    folders: HashMap<String, String>,
    /// Every write, in order.
    writes: Vec<Write>,
    /// Folded path to the first write there.
    files: HashMap<String, usize>,
    links: Vec<Link>,
    /// The paths to copy from and to, once all copies are known to fit the limits.
    copies: Vec<(String, String)>,
    budget: Budget,
    embeds_prefix: bool,
    reuse: Option<Reuse>,
}

struct Write {
    path: String,
    /// The earlier write to the same place. The newcomer waits under a temporary name.
    replaces: Option<usize>,
}

/// What a [`Writer`] wrote.
#[derive(Default)]
pub struct Written {
    pub items: Vec<Item>,
    pub embeds_prefix: bool,
    /// Set if it was asked for with [`Writer::prepare_reuse`], and is possible.
    pub reuse: Option<Reuse>,
}

impl Writer {
    pub fn new(root: PathBuf, os: Os) -> Result<Self> {
        fs_err::create_dir_all(&root)?;
        Ok(Self { root, os, ..Self::default() })
    }

    /// Unpacks an archive. `place` gives the path in the prefix for each cleaned name that is wanted.
    pub fn extract(&mut self, archive: &HashedFile, place: impl Fn(&str) -> Option<String>) -> Result<()> {
        super::read(archive, &mut self.placing(place))
    }

    /// The visitor behind [`Self::extract`], for readers that take more than one file.
    pub fn placing(&mut self, place: impl Fn(&str) -> Option<String>) -> impl Visitor {
        Placing { writer: self, place }
    }

    pub fn folder(&mut self, path: &str) -> Result<()> {
        self.make_folder(path).map(drop)
    }

    /// A later file at the same path replaces an earlier one.
    pub fn file(&mut self, path: &str, info: FileInfo, content: &mut dyn Read) -> Result<()> {
        let (id, destination, info) = self.begin_write(path, info)?;
        let content = &mut Counted { content, budget: &mut self.budget };
        let task = new_file::write(destination, info, content, &mut self.buffer);
        self.queued.push_back((id, task.with_context(|| format!("cannot unpack {path}"))?));
        self.finish_writes(QUEUED_FILES)
    }

    /// As [`Self::file`], but another core does the decoding too.
    pub fn detached_file(&mut self, path: &str, info: FileInfo, mut file: Box<dyn Detached>) -> Result<()> {
        let (id, destination, info) = self.begin_write(path, info)?;
        self.budget.add_bytes(file.size())?;
        let write =
            move || Ok(new_file::write(destination, info, &mut file.open()?, &mut Vec::new())?.join()?);
        self.detached.push((id, Task::spawn(write)));
        Ok(())
    }

    /// Returns the write's number, the place on the disk, and `info` as it holds for the target.
    fn begin_write(&mut self, path: &str, mut info: FileInfo) -> Result<(usize, PathBuf, FileInfo)> {
        info.executable &= !self.os.is_windows();
        let spelled = self.locate(path)?;
        let id = self.writes.len();
        let first = *self.files.entry(self.os.fold(path)).or_insert(id);
        let replaces = (first != id).then_some(first);
        let destination = if replaces.is_some() { self.waiting(id) } else { self.root.join(&spelled) };
        self.writes.push(Write { path: spelled, replaces });
        Ok((id, destination, info))
    }

    /// Waits until only `left` writes are queued.
    fn finish_writes(&mut self, left: usize) -> Result<()> {
        for (id, task) in self.queued.drain(..self.queued.len().saturating_sub(left)) {
            self.finished.insert(id, task.join()?);
        }
        Ok(())
    }

    pub fn bytes(&mut self, path: &str, info: FileInfo, content: impl AsRef<[u8]>) -> Result<()> {
        self.file(path, info, &mut content.as_ref())
    }

    /// Checks `path`, makes its folder, and returns it with that folder's spelling.
    fn locate(&mut self, path: &str) -> Result<String> {
        self.budget.add_name(path)?;
        self.budget.add_entry(0)?;
        let (folder, name) = paths::split(path);
        self.os.check_name(name).with_context(|| format!("cannot install {path:?}"))?;
        Ok(paths::join(&self.make_folder(folder)?, name))
    }

    fn make_folder(&mut self, path: &str) -> Result<String> {
        let key = self.os.fold(path);
        match self.folders.get(&key) {
            Some(spelled) => return Ok(spelled.clone()),
            None if path.is_empty() => return Ok(String::new()),
            None if self.files.contains_key(&key) => bail!("{path:?} is both a file and a folder"),
            None => {}
        }
        let spelled = self.locate(path)?;
        fs_err::create_dir(self.root.join(&spelled))?;
        self.folders.insert(key, spelled.clone());
        Ok(spelled)
    }

    fn waiting(&self, id: usize) -> PathBuf {
        self.root.with_added_extension(format!("again-{id}"))
    }

    pub fn finish(mut self) -> Result<Written> {
        let mut items = self.settle_writes()?;
        self.make_links(&mut items)?;
        items.extend(self.folders.into_iter().map(|(key, path)| (key, Item { path, kind: Kind::Folder })));
        Ok(Written {
            items: items.into_values().collect(),
            embeds_prefix: self.embeds_prefix,
            reuse: self.reuse,
        })
    }

    /// Waits for the pool and lets repeated paths take their place. The keys are folded paths.
    fn settle_writes(&mut self) -> Result<BTreeMap<String, Item>> {
        self.finish_writes(0)?;
        for (id, task) in std::mem::take(&mut self.detached) {
            let kind = task.join().with_context(|| format!("cannot unpack {}", self.writes[id].path))?;
            self.finished.insert(id, kind);
        }
        let mut items = BTreeMap::<String, Item>::new();
        for (id, kind) in std::mem::take(&mut self.finished) {
            let write = &self.writes[id];
            let key = self.os.fold(&write.path);
            if self.folders.contains_key(&key) {
                bail!("{:?} is both a file and a folder", write.path);
            }
            let path = self.writes[write.replaces.unwrap_or(id)].path.clone();
            if let Some(earlier) = items.get(&key) {
                if write.path != path && earlier.kind != kind {
                    bail!("{path:?} and {:?} differ, but are one file on Windows", write.path);
                }
                files::rename(&self.waiting(id), &self.root.join(&path))?;
            }
            items.insert(key, Item { path, kind });
        }
        Ok(items)
    }
}

/// Charges what is read, since not every source declares its size.
struct Counted<'a> {
    content: &'a mut dyn Read,
    budget: &'a mut Budget,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        self.budget.add_bytes(length as u64).map_err(io::Error::other)?;
        Ok(length)
    }
}
