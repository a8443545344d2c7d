//! The store: unpacked packages in the cache, from which a further prefix gets clones or hard links.
//!
//! It only ever saves time. Whatever goes wrong with it, the package can be unpacked again.

mod entry;
mod file;
mod seal;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use entry::Entry;
pub use file::Edited;

use self::file::{KnownFile, Stamp};
use self::seal::Seal;
use crate::base::{Sha256, ui};
use crate::fetch::cache::Cache;
use crate::fetch::settings::LinkMode;

pub struct Store<'a> {
    cache: &'a Cache,
    seal: Seal,
    /// Whether files can be cloned between the cache and the prefix.
    pub can_clone: bool,
    /// Whether hard links are wanted, and can be made.
    links: bool,
}

/// Names something in the store.
#[derive(Clone)]
pub struct Key {
    /// The download that it comes from, along with which it is kept or pruned.
    pub artifact: Sha256,
    /// All that decides its content.
    pub subject: String,
}

impl<'a> Store<'a> {
    /// `None` unless files can be shared as `mode` says between `cache` and `staging`, a folder of the prefix.
    pub fn open(cache: &'a Cache, mode: LinkMode, staging: &Path) -> Option<Self> {
        if mode == LinkMode::Copy {
            return None;
        }
        let opened = Self::try_out(cache, mode == LinkMode::Hardlink, staging);
        let report = |error: &anyhow::Error| match mode {
            LinkMode::Hardlink => ui::warn(format_args!(
                "files are written and not linked: {error:#}; put the cache on the prefix's disk with --cache-dir"
            )),
            _ => ui::detail(format_args!("Files are written and not cloned: {error:#}")),
        };
        opened.inspect_err(report).ok()
    }

    fn try_out(cache: &'a Cache, links: bool, staging: &Path) -> Result<Self> {
        let mut sample = tempfile::NamedTempFile::new_in(cache.drafts())?;
        sample.write_all(b"sample")?;
        fs_err::create_dir_all(staging)?;
        let folder = tempfile::tempdir_in(staging)?;
        let cloned = reflink_copy::reflink(sample.path(), folder.path().join("clone"));
        let can_clone = cloned.is_ok();
        if links { std::fs::hard_link(sample.path(), folder.path().join("link")) } else { cloned }?;
        Ok(Self { cache, seal: Seal::load()?, can_clone, links })
    }

    /// A value that [`Self::remember`] was given under `key`.
    pub fn recall<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        self.seal.read(&self.path(key), &key.subject)
    }

    pub fn remember(&self, key: &Key, value: &impl Serialize) -> Result<()> {
        fs_err::create_dir_all(self.cache.unpacked(key.artifact))?;
        self.seal.write(&self.path(key), &key.subject, value)
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.cache.unpacked(key.artifact).join(self.seal.name(&key.subject))
    }

    /// Gives `to` the content of `from` in the cheapest way that is allowed, and returns its stamp.
    fn share(&self, from: &mut KnownFile<'_>, to: &Path, may_link: bool) -> Result<Stamp> {
        if self.links && may_link { from.link(to) } else { from.copy(to, self.can_clone) }
    }
}
