//! The one way in which a package's files reach the disk.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::limits::{self, Budget};
use super::{Detached, FileInfo, Item, Kind, Member, Visitor, new_file};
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
}

struct Write {
    path: String,
    /// The earlier write to the same place. The newcomer waits under a temporary name.
    replaces: Option<usize>,
}

struct Link {
    path: String,
    /// Where it leads, relative to the prefix.
    source: String,
    /// The text of a symbolic link; `None` makes a copy.
    target: Option<String>,
}

/// What a [`Writer`] wrote.
#[derive(Default)]
pub struct Written {
    pub items: Vec<Item>,
    pub embeds_prefix: bool,
}

impl Writer {
    pub fn new(root: PathBuf, os: Os) -> Result<Self> {
        fs_err::create_dir_all(&root)?;
        Ok(Self { root, os, ..Self::default() })
    }

    /// Notes that some file holds the prefix's path, so the package is reinstalled if that changes.
    pub fn embed_prefix(&mut self) {
        self.embeds_prefix = true;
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

    /// A link from an archive, which must stay inside the top-level folder that it lies in.
    pub fn symlink(&mut self, path: &str, target: &str) -> Result<()> {
        let top = |path: &str| path.split('/').next().map(str::to_owned);
        match paths::link_target(path, target) {
            Some(source) if top(&source) == top(path) => self.link(path, source, Some(target)),
            _ => bail!("the link {path:?} leads outside its package, to {target:?}"),
        }
    }

    /// A link of tfenv's own to `source`, anywhere in the prefix.
    pub fn link_to(&mut self, path: &str, source: &str) -> Result<()> {
        let target = "../".repeat(path.matches('/').count()) + source;
        self.link(path, source.to_owned(), Some(&target))
    }

    /// Gives `path` a copy of the file or folder that this writer puts at `source`.
    pub fn copy(&mut self, path: &str, source: &str) -> Result<()> {
        self.link(path, source.to_owned(), None)
    }

    fn link(&mut self, path: &str, source: String, target: Option<&str>) -> Result<()> {
        self.budget.add_link(target.unwrap_or(&source))?;
        let target = target.filter(|_| !self.os.is_windows()).map(str::to_owned);
        let path = self.locate(path)?;
        self.links.push(Link { path, source, target });
        Ok(())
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
        let (symlinks, copies): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.links).into_iter().partition(|link| link.target.is_some());
        check_climbs(&symlinks)?;
        self.plan_copies(copies, &mut items)?;
        for (from, to) in &self.copies {
            copy_file(&self.root.join(from), &self.root.join(to))?;
        }
        for Link { path, target, .. } in symlinks {
            let target = target.unwrap_or_default();
            let link = Kind::Link(target.clone());
            if items.get(&path).is_some_and(|item| item.kind == link) {
                continue;
            }
            if items.contains_key(&path) || self.folders.contains_key(&path) {
                bail!("{path:?} is a link, and also a file or a folder that is written to");
            }
            files::symlink(&target, &self.root.join(&path))?;
            items.insert(path.clone(), Item { path, kind: link });
        }
        items.extend(self.folders.into_iter().map(|(key, path)| (key, Item { path, kind: Kind::Folder })));
        Ok(Written { items: items.into_values().collect(), embeds_prefix: self.embeds_prefix })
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

    /// Works in rounds, since a link may lead to, or to a folder that holds, another link.
    fn plan_copies(&mut self, mut copies: Vec<Link>, items: &mut BTreeMap<String, Item>) -> Result<()> {
        let os = self.os;
        for _ in 0..limits::LINK_DEPTH {
            let pending: BTreeSet<_> = copies.iter().map(|link| os.fold(&link.path)).collect();
            let mut waiting = Vec::new();
            for link in copies {
                let source = os.fold(&link.source);
                let below = format!("{source}/")..format!("{source}0");
                let is_whole_folder =
                    || self.folders.contains_key(&source) && pending.range(below.clone()).next().is_none();
                if let Some(item) = items.get(&source).cloned() {
                    self.copy_item(&item, &link.path, items)?;
                } else if is_whole_folder() {
                    self.folder(&link.path)?;
                    let depth = source.matches('/').count() + 1;
                    let inside: Vec<_> = items.range(below).map(|(_, item)| item.clone()).collect();
                    for item in inside {
                        let rest = item.path.splitn(depth + 1, '/').last().unwrap_or_default();
                        self.copy_item(&item, &paths::join(&link.path, rest), items)?;
                    }
                } else {
                    waiting.push(link);
                }
            }
            copies = waiting;
        }
        match copies.first() {
            Some(link) => {
                bail!("the link {:?} needs {:?}, which is not among the files", link.path, link.source)
            }
            None => Ok(()),
        }
    }

    fn copy_item(&mut self, item: &Item, path: &str, items: &mut BTreeMap<String, Item>) -> Result<()> {
        let key = self.os.fold(path);
        // A link such as `Lib.h -> lib.h` is its own target on Windows.
        if items.get(&key).is_some_and(|there| there.kind == item.kind) {
            return Ok(());
        }
        let path = self.locate(path)?;
        if let Some(there) = items.get(&key).filter(|there| there.path != path) {
            bail!("{:?} and {path:?} differ, but are one file on Windows", there.path);
        }
        if let Kind::File { size, .. } = item.kind {
            self.budget.add_bytes(size)?;
        }
        self.copies.push((item.path.clone(), path.clone()));
        items.insert(key, Item { path, kind: item.kind.clone() });
        Ok(())
    }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs_err::copy(from, to)?;
    fs_err::OpenOptions::new().write(true).open(to)?.file().set_modified(fs_err::metadata(from)?.modified()?)
}

/// Targets were judged by their text, which misleads where `..` comes after another link.
fn check_climbs(symlinks: &[Link]) -> Result<()> {
    let paths: HashSet<_> = symlinks.iter().map(|link| link.path.as_str()).collect();
    for Link { path, target, .. } in symlinks {
        let target = target.as_deref().unwrap_or_default();
        let parts: Vec<_> = target.split('/').collect();
        let last_climb = parts.iter().rposition(|part| *part == "..").unwrap_or(0);
        let mut passed =
            (1..=last_climb).filter_map(|count| paths::link_target(path, &parts[..count].join("/")));
        if let Some(other) = passed.find(|step| paths.contains(step.as_str())) {
            bail!("the link {path:?} may lead outside its package, through the link {other:?}");
        }
    }
    Ok(())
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

struct Placing<'a, F> {
    writer: &'a mut Writer,
    place: F,
}

impl<F: Fn(&str) -> Option<String>> Visitor for Placing<'_, F> {
    fn wants(&self, name: &str) -> bool {
        // An unsafe name is wanted, so that `visit` refuses the archive for it.
        paths::clean(name).map_or(true, |name| (self.place)(&name).is_some())
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let Some(path) = (self.place)(&paths::clean(name)?) else { return Ok(()) };
        match member {
            Member::Folder => self.writer.folder(path.trim_end_matches('/')),
            Member::File(info, content) => self.writer.file(&path, info, content),
            Member::Symlink(target) => self.writer.symlink(&path, target),
            Member::HardLink(other) => match (self.place)(&paths::clean(other)?) {
                Some(source) => self.writer.copy(&path, &source),
                None => bail!("{name:?} is a hard link to {other:?}, which is left out"),
            },
        }
    }

    fn visit_detached(&mut self, name: &str, info: FileInfo, file: Box<dyn Detached>) -> Result<()> {
        let Some(path) = (self.place)(&paths::clean(name)?) else { return Ok(()) };
        self.writer.detached_file(&path, info, file)
    }
}
