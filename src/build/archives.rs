//! Step 3: what the build downloads, fetched ahead into Bazel's repository cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::{Build, recipe, source};
use crate::digest::Sha256;
use crate::fetch::{Artifact, CONNECTIONS, Fetcher, Origin};
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::ui::{self, Meter};
use crate::workspace::{self, Declarations};
use crate::{files, parallel, tools};

#[derive(Serialize)]
pub struct Unavailable {
    pub name: String,
    pub sha256: Sha256,
    pub reason: String,
}

/// The release's source, if the manifest has `[tensorflow]`.
pub fn source_archive(manifest: &Manifest, lock: &Lock) -> Option<Artifact> {
    tools::tensorflow::source(lock).map(|download| download.artifact(manifest))
}

/// Fetches a [`source_archive`], and lists what its workspace declares, each hash once. Some may be
/// past having, and the wheel need not use them all.
pub fn declared_archives(source: &Artifact, fetcher: &Fetcher) -> Result<Vec<Artifact>> {
    Ok(artifacts(&source::declarations(&fetcher.single(source)?)?))
}

fn artifacts(declared: &Declarations) -> Vec<Artifact> {
    let mut by_hash = BTreeMap::new();
    for archive in &declared.archives {
        by_hash.entry(archive.sha256).or_insert((&archive.name, Vec::new())).1.extend(archive.urls.clone());
    }
    let artifact = |(sha256, (name, urls)): (Sha256, (&String, Vec<String>))| {
        let others = urls.iter().flat_map(|url| recipe::on_sister_mirrors(url));
        let urls = urls.iter().cloned().chain(others).filter_map(|url| url::Url::parse(&url).ok());
        let urls = urls.filter(|url| matches!(url.scheme(), "http" | "https")).collect();
        Artifact { name: name.clone(), sha256, size: None, origin: Origin::Urls(urls) }
    };
    by_hash.into_iter().map(artifact).collect()
}

pub fn repository_cache(build: &Build<'_>) -> PathBuf {
    build.options.work.join("repository-cache")
}

pub fn prefetch(build: &Build<'_>) -> Result<Vec<Unavailable>> {
    let declared = workspace::read(&build.tree)?;
    let (artifacts, meter) = (artifacts(&declared), Meter::new(0));
    let cache = repository_cache(build).join("content_addressable/sha256");
    let failures =
        parallel::try_map(&artifacts, CONNECTIONS, |artifact @ Artifact { name, sha256, .. }| {
            let entry = cache.join(sha256.to_string()).join("file");
            if files::if_present(Sha256::of_file(&entry))? == Some(*sha256) {
                return Ok(None);
            }
            match build.fetcher.artifact(artifact, &meter) {
                Ok(file) => place(&file, &entry).map(|()| None),
                Err(error) => Ok(Some(Unavailable {
                    name: name.clone(),
                    sha256: *sha256,
                    reason: format!("{error:#}"),
                })),
            }
        })?;
    let unavailable: Vec<_> = failures.into_iter().flatten().collect();
    unavailable.iter().for_each(|archive| ui::warn(&archive.reason));
    ui::status(format_args!(
        "Prefetched {} of {}, and left {} to Bazel; --dry-run lists both",
        artifacts.len() - unavailable.len(),
        ui::count(artifacts.len(), "archive"),
        ui::count(declared.unread.len(), "other declaration"),
    ));
    if !unavailable.is_empty() {
        ui::status("The wheel may not need the rest. If it does, name another source with --mirror FROM=TO");
    }
    Ok(unavailable)
}

/// Bazel checks an entry's hash at each use, so a copy that was cut short does no harm.
fn place(file: &Path, entry: &Path) -> Result<()> {
    fs_err::create_dir_all(entry.with_file_name(""))?;
    files::if_present(fs_err::remove_file(entry))?;
    Ok(std::fs::hard_link(file, entry).or_else(|_| fs_err::copy(file, entry).map(drop))?)
}
