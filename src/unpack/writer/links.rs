//! Links and copies, which a [`Writer`] makes after all files.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::Path;

use anyhow::{Result, bail};

use super::Writer;
use crate::base::{files, paths};
use crate::unpack::{Item, Kind, limits};

pub struct Link {
    path: String,
    /// Where it leads, relative to the prefix.
    source: String,
    /// The text of a symbolic link; `None` makes a copy.
    target: Option<String>,
}

impl Writer {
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

    /// Adds them to `items`, whose keys are folded paths.
    pub(super) fn make_links(&mut self, items: &mut BTreeMap<String, Item>) -> Result<()> {
        let (symlinks, copies): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.links).into_iter().partition(|link| link.target.is_some());
        check_climbs(&symlinks)?;
        self.plan_copies(copies, items)?;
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
        Ok(())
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
        // Only the recipe's own files can be written anew for another prefix.
        self.reuse.take_if(|reuse| reuse.holding_prefix.contains(&self.os.fold(&item.path)));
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
