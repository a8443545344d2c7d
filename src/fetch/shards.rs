//! A conda index in shards (CEP 16): a list of package names, and for each a small file that is named by its hash.

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, Result, anyhow};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_with::{Bytes, serde_as};
use url::Url;

use super::Fetcher;
use super::http::{self, Failure};
use super::partial::broken;
use super::repodata::folder;
use crate::base::{Sha256, files, refuse};

const INDEX: &str = "repodata_shards.msgpack.zst";
const MAX_SHARD: u64 = 64 << 20;

#[serde_as]
#[derive(Deserialize)]
struct Stored {
    info: Info,
    #[serde_as(as = "HashMap<_, Bytes>")]
    shards: HashMap<String, [u8; 32]>,
}

#[derive(Deserialize)]
struct Info {
    #[serde(default)]
    base_url: String,
    shards_base_url: String,
}

pub struct ShardIndex {
    /// The folder of the packages.
    pub base_url: Url,
    shards_url: Url,
    shards: HashMap<String, [u8; 32]>,
}

impl ShardIndex {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shards.keys().map(String::as_str)
    }
}

impl Fetcher {
    /// That of `subdir`, whose address ends in `/`, or `None` if it has no shards.
    pub fn shard_index(&self, subdir: &Url) -> Result<Option<ShardIndex>> {
        let url = subdir.join(INDEX)?;
        if self.was_lately_absent(&url) {
            return Ok(None);
        }
        let Some(file) = self.index(&url, "*/*")? else { return Ok(None) };
        let Stored { info, shards } =
            rmp_serde::from_slice(&file.read()?).with_context(|| format!("cannot read {INDEX}"))?;
        Ok(Some(ShardIndex {
            base_url: folder(&file.url, &info.base_url)?,
            shards_url: folder(subdir, &info.shards_base_url)?,
            shards,
        }))
    }

    /// The records of the package `name` as MessagePack, or `None` if `index` does not list it.
    pub fn shard(&self, index: &ShardIndex, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(sha256) = index.shards.get(name).copied().map(Sha256) else { return Ok(None) };
        let path = self.cache.index(sha256).with_extension("shard");
        let packed = match std::fs::read(&path).ok().filter(|bytes| Sha256::of(bytes) == sha256) {
            Some(bytes) => bytes,
            None if self.settings.offline => {
                refuse!("the records of `{name}` are not in the cache, and --offline forbids asking for them"; "run once without --offline")
            }
            None => {
                let urls = self.index_addresses(&index.shards_url.join(&format!("{sha256}.msgpack.zst"))?);
                let bytes = self.first_success(format_args!("the records of `{name}`"), &urls, |url| {
                    self.download_shard(url, sha256)
                })?;
                // A part of it would fail the hash, so it needs no draft.
                fs_err::write(&path, &bytes)?;
                bytes
            }
        };
        files::read_bounded(zstd::Decoder::with_buffer(&packed[..])?).map(Some)
    }

    fn download_shard(&self, url: &Url, sha256: Sha256) -> Result<Vec<u8>, Failure> {
        let _connection = self.hosts.connect(url);
        let response = self.get(url, &Default::default())?;
        if response.status() != StatusCode::OK {
            return Err(http::refusal(response.status()));
        }
        let mut bytes = Vec::new();
        response.take(MAX_SHARD).read_to_end(&mut bytes).map_err(broken)?;
        self.hosts.note_received(bytes.len() as u64);
        if Sha256::of(&bytes) != sha256 {
            return Err(Failure::Permanent(anyhow!("it does not have the SHA-256 that its index gives")));
        }
        Ok(bytes)
    }
}
