//! A conda channel's index, and the folder in which it says that its packages lie.

use anyhow::Result;
use serde::Deserialize;
use url::Url;

use super::{Fetcher, IndexFile};

#[derive(Deserialize)]
struct Repodata {
    info: Info,
}

#[derive(Deserialize)]
struct Info {
    base_url: String,
}

impl Fetcher {
    /// The `repodata.json` of `subdir`, whose address ends in `/`.
    pub fn repodata(&self, subdir: &Url) -> Result<Option<IndexFile>> {
        let fetch = |name| self.index(&subdir.join(name)?, "*/*");
        // Object stores answer 403, not 404, for a file that they lack.
        match fetch("repodata.json.zst") {
            Ok(Some(file)) => Ok(Some(file)),
            Ok(None) => fetch("repodata.json"),
            Err(error) => fetch("repodata.json").ok().flatten().ok_or(error).map(Some),
        }
    }

    /// Where the package at `url` lies, if its channel names a `base_url` (CEP 15). A lock cannot hold
    /// that, as it differs from mirror to mirror.
    pub(super) fn at_base_url(&self, url: &Url) -> Option<Url> {
        let subdir = url.join(".").ok()?;
        let look_up = || {
            let index = self.repodata(&subdir).ok()??;
            let Repodata { info } = serde_json::from_slice(&index.read().ok()?).ok()?;
            folder(&index.url, &info.base_url).ok()
        };
        let in_shard_index = || Some(self.shard_index(&subdir).ok()??.base_url);
        let base = self.base_urls.get_or_make(&subdir, || Ok(in_shard_index().or_else(look_up))).ok()??;
        base.join(&format!("./{}", url.path_segments()?.next_back()?)).ok()
    }
}

/// The folder, ending in `/`, that an index at `url` means by `text`. An empty one is the index's own.
pub(super) fn folder(url: &Url, text: &str) -> Result<Url> {
    let text = if text.is_empty() { "." } else { text.trim_end_matches('/') };
    Ok(url.join(&format!("{text}/"))?)
}
