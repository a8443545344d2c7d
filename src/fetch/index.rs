//! Index files, which change: cached by address and revalidated as the server allows.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Fetcher;
use super::http::{self, Failure, shown, text_of};
use super::partial::broken;
use crate::digest::Sha256;
use crate::{files, refuse, unpack};

const MAX_INDEX: u64 = 2 << 30;

/// A copy of an index file.
pub struct IndexFile {
    /// Where it came from after mirrors and redirects, which its relative links start from.
    pub url: Url,
    path: PathBuf,
}

impl IndexFile {
    /// The content, without the compression that it was stored or sent in.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut content = unpack::tar::decompress(unpack::open(&self.path)?)?.take(MAX_INDEX);
        content.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", shown(&self.url)))?;
        Ok(bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct Validity {
    url: Url,
    etag: Option<String>,
    last_modified: Option<String>,
    fresh_until: SystemTime,
}

impl Fetcher {
    /// The index file at `url`, or `None` if the server has none.
    ///
    /// With a mirror, only mirrors are asked: no hash vouches for an index, so a package that is
    /// absent from a private mirror must not be looked up in public.
    pub fn index(&self, url: &Url, accept: &str) -> Result<Option<IndexFile>> {
        let mut urls = self.settings.mirrors_of(url);
        if urls.is_empty() {
            urls.push(url.clone());
        }
        self.enter_cache()?;
        let path = self.cache.index(Sha256::of(format!("{urls:?}")));
        let saved = fs_err::read(path.with_extension("json")).ok().filter(|_| path.exists());
        let saved = saved.and_then(|json| serde_json::from_slice::<Validity>(&json).ok());
        match saved {
            Some(saved) if self.settings.offline || SystemTime::now() < saved.fresh_until => {
                return Ok(Some(IndexFile { url: saved.url, path }));
            }
            None if self.settings.offline && path.with_extension("absent").exists() => return Ok(None),
            None if self.settings.offline => {
                refuse!("{} is not in the cache, and --offline forbids asking for it", shown(url);
                    "run once without --offline")
            }
            _ => {}
        }
        let found = http::first_success(shown(url), &urls, |url| {
            match self.refresh(url, accept, saved.as_ref(), &path)? {
                None if Some(url) != urls.last() => Err(http::refusal(StatusCode::NOT_FOUND)),
                found => Ok(found),
            }
        })?;
        match &found {
            Some(validity) => {
                files::write_atomically(&path.with_extension("json"), serde_json::to_vec(validity)?)?
            }
            None => fs_err::write(path.with_extension("absent"), "")?,
        }
        Ok(found.map(|validity| IndexFile { url: validity.url, path }))
    }

    fn refresh(
        &self,
        url: &Url,
        accept: &str,
        saved: Option<&Validity>,
        path: &Path,
    ) -> Result<Option<Validity>, Failure> {
        let (etag, last_modified) =
            saved.map_or((None, None), |s| (s.etag.as_deref(), s.last_modified.as_deref()));
        let wanted = [
            (header::ACCEPT, Some(accept)),
            (header::ACCEPT_ENCODING, Some("gzip")),
            (header::IF_NONE_MATCH, etag),
            (header::IF_MODIFIED_SINCE, last_modified.filter(|_| etag.is_none())),
        ];
        let headers: HeaderMap =
            wanted.into_iter().filter_map(|(name, value)| Some((name, value?.parse().ok()?))).collect();
        let _slot = self.connections.take();
        let mut response = self.get(url, &headers)?;
        let header = |name| text_of(response.headers(), name);
        let max_age = header(header::CACHE_CONTROL).and_then(|text| {
            text.split(',').find_map(|part| part.trim().strip_prefix("max-age=")?.parse().ok())
        });
        let is_unchanged = response.status() == StatusCode::NOT_MODIFIED && saved.is_some();
        let validity = Validity {
            url: response.url().clone(),
            etag: header(header::ETAG).or(etag.filter(|_| is_unchanged)).map(String::from),
            last_modified: header(header::LAST_MODIFIED)
                .or(last_modified.filter(|_| is_unchanged))
                .map(String::from),
            fresh_until: SystemTime::now() + Duration::from_secs(max_age.unwrap_or(0).min(3600)),
        };
        match response.status() {
            _ if is_unchanged => return Ok(Some(validity)),
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::OK => {}
            status => return Err(http::refusal(status)),
        }
        let mut body = Vec::new();
        if response.by_ref().take(MAX_INDEX).read_to_end(&mut body).map_err(broken)? as u64 == MAX_INDEX {
            return Err(Failure::Lasting(anyhow!("it is larger than the limit of {} GiB", MAX_INDEX >> 30)));
        }
        files::write_atomically(path, body).map_err(Failure::Local)?;
        Ok(Some(validity))
    }
}
