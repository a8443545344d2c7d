//! Index files, which change: cached by address and revalidated as the server allows.

use std::collections::HashSet;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Fetcher;
use super::http::{self, Failure, text_of};
use super::partial::broken;
use crate::base::secrets::{holds_secret, shown};
use crate::base::{Meter, Sha256, files, refuse};
use crate::unpack;

const MAX_INDEX: u64 = 2 << 30;
const MAX_FRESH_SECONDS: u64 = 3600;

/// A copy of an index file.
pub struct IndexFile {
    /// Where it came from after mirrors and redirects, which its relative links start from.
    pub url: Url,
    pub path: PathBuf,
    pub sha256: Sha256,
}

impl IndexFile {
    /// The content, without the compression that it was stored or sent in.
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut content = unpack::tar::decompress(std::io::BufReader::new(fs_err::File::open(&self.path)?))?
            .take(MAX_INDEX);
        content.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", shown(&self.url)))?;
        Ok(bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct Validity {
    /// Which of the addresses answered, and where it redirected to from there. A mirror's own address
    /// may hold a token, and so is not stored.
    #[serde(default)]
    answered: usize,
    #[serde(default)]
    redirect: String,
    etag: Option<String>,
    last_modified: Option<String>,
    fresh_until: SystemTime,
    /// Of the copy. A server would go on saying "not modified" of a damaged one.
    sha256: Sha256,
}

impl Validity {
    fn index_file(&self, urls: &[Url], path: PathBuf) -> Result<IndexFile> {
        let url = urls.get(self.answered).context("a cached index is damaged")?.join(&self.redirect)?;
        Ok(IndexFile { url, path, sha256: self.sha256 })
    }
}

impl Fetcher {
    /// With a mirror, only mirrors are asked: no hash vouches for an index, so a package that is
    /// absent from a private mirror must not be looked up in public.
    pub(super) fn index_addresses(&self, url: &Url) -> Vec<Url> {
        let mirrors = self.settings.mirrors_of(url);
        if mirrors.is_empty() { vec![url.clone()] } else { mirrors }
    }

    fn index_path(&self, urls: &[Url]) -> PathBuf {
        self.cache.index(Sha256::of(format!("{urls:?}")))
    }

    /// Whether the server has said, within the time that an index may stay fresh, that it has none at `url`.
    pub(super) fn was_lately_absent(&self, url: &Url) -> bool {
        let marker = self.index_path(&self.index_addresses(url)).with_extension("absent");
        let age = marker.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        !self.revalidates.load(Ordering::Relaxed) && age.is_some_and(|age| age.as_secs() < MAX_FRESH_SECONDS)
    }

    /// The index file at `url`, or `None` if the server has none.
    pub fn index(&self, url: &Url, accept: &str) -> Result<Option<IndexFile>> {
        self.enter_cache()?;
        let urls = self.index_addresses(url);
        let path = self.index_path(&urls);
        let saved = fs_err::read(path.with_extension("json")).ok();
        let saved = saved.and_then(|json| serde_json::from_slice::<Validity>(&json).ok());
        let saved = saved.filter(|saved| Sha256::of_file(&path).is_ok_and(|found| found == saved.sha256));
        let is_fresh = |saved: &Validity| {
            SystemTime::now() < saved.fresh_until && !self.revalidates.load(Ordering::Relaxed)
        };
        match saved {
            Some(saved) if self.settings.offline || is_fresh(&saved) => {
                return saved.index_file(&urls, path).map(Some);
            }
            None if self.settings.offline && path.with_extension("absent").exists() => return Ok(None),
            None if self.settings.offline => {
                self.lacked_network.store(true, Ordering::Relaxed);
                refuse!("{} is not in the cache, and --offline forbids asking for it", shown(url);
                    "run once without --offline")
            }
            _ => {}
        }
        // It does not exist only if every address says so. One that fails might have it.
        let mut absent = HashSet::new();
        let found = self.first_success(shown(url), &urls, |url| {
            match self.refresh(url, accept, saved.as_ref(), &path)? {
                None if absent.insert(url.clone()) && urls.iter().all(|url| absent.contains(url)) => Ok(None),
                None => Err(http::refusal(StatusCode::NOT_FOUND)),
                Some(validity) => Ok(Some(Validity {
                    answered: urls.iter().position(|it| it == url).unwrap_or(0),
                    ..validity
                })),
            }
        })?;
        let Some(mut validity) = found else {
            return Ok(fs_err::write(path.with_extension("absent"), "").map(|()| None)?);
        };
        files::if_present(fs_err::remove_file(path.with_extension("absent")))?;
        let file = validity.index_file(&urls, path.clone())?;
        if holds_secret(&format!("x://h/{}", validity.redirect)) || holds_secret(&validity.redirect) {
            // Without it the copy's links lead nowhere, so the next run asks again.
            (validity.redirect, validity.fresh_until) = (String::new(), SystemTime::UNIX_EPOCH);
        }
        files::write_atomically(&path.with_extension("json"), serde_json::to_vec(&validity)?)?;
        Ok(Some(file))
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
        let _connection = self.hosts.connect(url);
        let mut response = self.get(url, &headers)?;
        let header = |name| text_of(response.headers(), name);
        let max_age = header(header::CACHE_CONTROL).and_then(|text| {
            text.split(',').find_map(|part| part.trim().strip_prefix("max-age=")?.parse().ok())
        });
        let unchanged = saved.filter(|_| response.status() == StatusCode::NOT_MODIFIED);
        let mut validity = Validity {
            answered: 0,
            redirect: url.make_relative(response.url()).unwrap_or_else(|| response.url().to_string()),
            etag: header(header::ETAG).or(unchanged.and(etag)).map(String::from),
            last_modified: header(header::LAST_MODIFIED).or(unchanged.and(last_modified)).map(String::from),
            fresh_until: SystemTime::now() + Duration::from_secs(max_age.unwrap_or(0).min(MAX_FRESH_SECONDS)),
            sha256: unchanged.map(|saved| saved.sha256).unwrap_or_default(),
        };
        match response.status() {
            _ if unchanged.is_some() => {}
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::OK => {
                let meter = Meter::new(response.content_length().unwrap_or(0)).naming(shown(url));
                validity.sha256 = save(&mut Metered(&mut response, &meter), path)?;
            }
            status => return Err(http::refusal(status)),
        }
        Ok(Some(validity))
    }

    /// From now on, asks the server about every index, however lately it was fetched.
    pub fn distrust_cached_indexes(&self) {
        self.revalidates.store(true, Ordering::Relaxed);
    }
}

struct Metered<'a>(&'a mut dyn Read, &'a Meter);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.advance(*count as u64))
    }
}

fn save(body: &mut dyn Read, path: &Path) -> Result<Sha256, Failure> {
    let mut draft = files::draft(path).map_err(Failure::Local)?;
    let mut body = body.take(MAX_INDEX);
    let sha256 = Sha256::of_copy(&mut body, &mut draft).map_err(|error| match error.kind() {
        ErrorKind::StorageFull => Failure::local(error),
        _ => broken(error),
    })?;
    if body.limit() == 0 {
        return Err(Failure::Permanent(anyhow!("it is larger than the limit of {} GiB", MAX_INDEX >> 30)));
    }
    files::persist(draft, path).map_err(Failure::Local)?;
    Ok(sha256)
}
