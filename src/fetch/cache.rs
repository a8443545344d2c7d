//! The download cache. Each kind of entry has a folder whose name carries its format.

use std::collections::HashSet;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::files::{self, if_present};
use crate::base::{FileLock, Sha256, ui};

/// Verified downloads, named by their hash.
const ARTIFACTS: &str = "artifacts-v1";
const PARTIAL: &str = "partial-v1";
/// The store of unpacked packages: a folder for each download, with an entry for each way to install it.
const UNPACKED: &str = "unpacked-v1";
const INDEXES: &str = "indexes-v1";
/// A file for each prefix that was provisioned from here, holding its path. Beside it, a `.json` holds
/// what it needed then, for when the prefix itself cannot be read.
const PREFIXES: &str = "prefixes-v1";
/// Bazel's disk caches: a folder for each toolchain, named by its fingerprint.
const COMPILED: &str = "compiled-v1";
const TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# Tells backup tools that this is tfenv's cache.\n";

pub struct Cache {
    root: PathBuf,
}

#[derive(Default, Serialize)]
pub struct Usage {
    pub files: usize,
    pub bytes: u64,
}

/// What a prefix needs of the cache.
#[derive(Default, Serialize, Deserialize)]
pub struct InUse {
    pub artifacts: Vec<Sha256>,
    pub toolchain: Option<Sha256>,
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn artifact(&self, sha256: Sha256) -> PathBuf {
        self.root.join(ARTIFACTS).join(sha256.to_string())
    }

    pub fn partial(&self, key: Sha256) -> PathBuf {
        self.drafts().join(key.to_string())
    }

    pub fn unpacked(&self, artifact: Sha256) -> PathBuf {
        self.root.join(UNPACKED).join(artifact.to_string())
    }

    /// For files that are still being written. `prune` deletes what a killed run leaves there.
    pub fn drafts(&self) -> PathBuf {
        self.root.join(PARTIAL)
    }

    pub fn index(&self, key: Sha256) -> PathBuf {
        self.root.join(INDEXES).join(key.to_string())
    }

    pub fn compiled(&self, toolchain: Sha256) -> PathBuf {
        self.root.join(COMPILED).join(format!("{:.16}", toolchain.to_string()))
    }

    /// Creates the cache, and keeps `prune` away for as long as the result lives.
    pub fn enter(&self) -> Result<FileLock> {
        for folder in [ARTIFACTS, PARTIAL, INDEXES, PREFIXES] {
            fs_err::create_dir_all(self.root.join(folder))?;
        }
        // In the bucket, not the root: the user may have pointed the cache at a folder that holds more.
        let tag = self.root.join(ARTIFACTS).join("CACHEDIR.TAG");
        if !tag.exists() {
            fs_err::write(tag, TAG)?;
        }
        FileLock::shared(&self.root.join("tfenv.lock"), "the cache")
    }

    pub fn remember_prefix(&self, prefix: &Path, in_use: &InUse) -> Result<()> {
        let path = prefix.to_string_lossy();
        let record = self.root.join(PREFIXES).join(Sha256::of(&*path).to_string());
        let written = files::write_atomically(&record.with_extension("json"), serde_json::to_vec(in_use)?)
            .and_then(|()| files::write_atomically(&record, &*path));
        // Another user's cache can be installed from. Its owner's `prune` then knows nothing of this prefix, which holds copies.
        let is_forbidden =
            |cause: &std::io::Error| matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem);
        match written {
            Err(error) if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_forbidden) => Ok(()),
            written => written,
        }
    }

    pub fn usage(&self) -> Result<Usage> {
        self.sweep(|_| Ok(true))
    }

    /// Deletes all but what `in_use` names for a prefix that was provisioned from here.
    pub fn prune(&self, in_use: impl Fn(&Path) -> Result<InUse>) -> Result<Usage> {
        if !self.root.join(ARTIFACTS).exists() {
            return Ok(Usage::default());
        }
        let _alone = FileLock::exclusive(&self.root.join("tfenv.lock"), "the cache")?;
        let mut keep = HashSet::new();
        for record in self.entries(PREFIXES)?.into_iter().filter(|path| path.extension().is_none()) {
            let prefix = PathBuf::from(&*String::from_utf8_lossy(&fs_err::read(&record)?));
            if matches!(if_present(prefix.metadata()), Ok(None)) {
                let _ = [record.with_extension("json"), record].map(std::fs::remove_file);
                continue;
            }
            let remembered = |error: anyhow::Error| {
                ui::warn(format_args!(
                    "cannot read the prefix {}, so its downloads stay: {error:#}",
                    prefix.display()
                ));
                serde_json::from_slice(&std::fs::read(record.with_extension("json")).ok()?).ok()
            };
            let Some(InUse { artifacts, toolchain }) = in_use(&prefix).map_or_else(remembered, Some) else {
                // Any of them may be its own.
                keep.extend(self.entries(ARTIFACTS)?.into_iter().chain(self.entries(COMPILED)?));
                continue;
            };
            keep.extend(
                artifacts.into_iter().flat_map(|sha256| [self.artifact(sha256), self.unpacked(sha256)]),
            );
            keep.extend(toolchain.map(|toolchain| self.compiled(toolchain)));
        }
        let remove = |path: &Path| {
            if path.is_dir() { files::remove_folder(path) } else { Ok(fs_err::remove_file(path)?) }
        };
        self.sweep(|path| Ok(!keep.contains(path) && remove(path).map(|()| true)?))
    }

    /// Adds up the entries for which `counts` holds.
    fn sweep(&self, counts: impl Fn(&Path) -> Result<bool>) -> Result<Usage> {
        let mut usage = Usage::default();
        for folder in [ARTIFACTS, UNPACKED, PARTIAL, INDEXES, COMPILED] {
            for path in self.entries(folder)?.into_iter().filter(|path| !path.ends_with("CACHEDIR.TAG")) {
                let found =
                    walkdir::WalkDir::new(&path).into_iter().flatten().flat_map(|entry| entry.metadata());
                let sizes: Vec<_> = found
                    .filter(|found| found.is_file() && found.len() > 0)
                    .map(|found| found.len())
                    .collect();
                if counts(&path)? {
                    usage.files += sizes.len();
                    usage.bytes += sizes.iter().sum::<u64>();
                }
            }
        }
        Ok(usage)
    }

    fn entries(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let entries = if_present(fs_err::read_dir(self.root.join(folder)))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.path())).collect()
    }
}
