//! The one path by which bytes arrive: from the cache, a local file or the network, always checked.

pub mod cache;
mod hosts;
mod http;
mod index;
mod other_tools;
mod pace;
mod partial;
mod repodata;
mod retry;
pub mod settings;
mod shards;
pub mod simple_index;
mod transfer;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use reqwest::blocking::{Client, Response};
use url::Url;

use self::cache::Cache;
use self::hosts::Hosts;
use self::http::Failure;
use self::partial::Partial;
use self::settings::Settings;
use self::transfer::{Outcome, Transfer};
use crate::base::parallel::{self, Memo, lock};
use crate::base::secrets::shown;
use crate::base::{FileLock, HashedFile, Meter, Sha256, files, problem, refuse, ui};
pub use index::IndexFile;
pub use shards::ShardIndex;

pub const MAX_ARTIFACT: u64 = 32 << 30;
/// Files that are asked for side by side. The settings limit the connections that they get.
pub const FILES_AT_ONCE: usize = 32;

const CHANGED_ADVICE: &str = "if the file was meant to change, put its new hash in the manifest, or run \
    `tfenv lock --update` where the manifest has none; otherwise do not trust this copy, and name another with --mirror";

/// A file that is known by its hash.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// For people: usually the file name.
    pub name: String,
    pub sha256: Sha256,
    pub size: Option<u64>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// Addresses of the same bytes, in order of preference.
    Urls(Vec<Url>),
    /// Addresses that are only a guess, since the vendor asks for a login, and what to do if they fail.
    Guessed {
        urls: Vec<Url>,
        next_step: String,
    },
    File(PathBuf),
    /// Its address in a conda channel, whose index may name another folder.
    CondaChannel(Url),
    /// A file, called as the artifact is, on a project's page of a Python index.
    PythonIndex {
        index: String,
        project: String,
    },
}

pub struct Fetcher {
    pub settings: Settings,
    pub cache: Cache,
    // Both are made on first use, so that a run with nothing to fetch pays for neither.
    client: Mutex<Option<Client>>,
    cache_lock: Mutex<Option<FileLock>>,
    hosts: Hosts,
    base_urls: Memo<Url, Option<Url>>,
    fetched: Memo<Sha256, HashedFile>,
    revalidates: AtomicBool,
    lacked_network: AtomicBool,
}

impl Fetcher {
    pub fn new(settings: Settings) -> Self {
        let cache = Cache::new(settings.cache_dir.clone());
        let (client, cache_lock, revalidates, lacked_network, fetched, base_urls) = Default::default();
        let hosts = Hosts::new(settings.connections);
        Self { settings, cache, client, cache_lock, hosts, base_urls, fetched, revalidates, lacked_network }
    }

    /// Whether `--offline` has stopped a download since this was last asked.
    pub fn has_lacked_network(&self) -> bool {
        self.lacked_network.swap(false, Ordering::Relaxed)
    }

    /// Whether `artifact` would have to be downloaded.
    pub fn lacks(&self, artifact: &Artifact) -> bool {
        !matches!(artifact.origin, Origin::File(_)) && !self.cache.artifact(artifact.sha256).exists()
    }

    /// A progress bar for those of `artifacts` that would have to be downloaded.
    pub fn meter<'a>(&self, artifacts: impl IntoIterator<Item = &'a Artifact>) -> Meter {
        let lacking = artifacts.into_iter().filter(|artifact| self.lacks(artifact));
        let sizes: HashMap<_, _> = lacking.map(|artifact| (artifact.sha256, artifact.size)).collect();
        Meter::new(sizes.into_values().flatten().fold(0, u64::saturating_add))
    }

    /// A copy of `artifact` whose hash has been checked.
    pub fn artifact(&self, artifact: &Artifact, meter: &Meter) -> Result<HashedFile> {
        let mut file =
            self.fetched.get_or_make(&artifact.sha256, || self.find_or_download(artifact, meter))?;
        file.name.clone_from(&artifact.name);
        Ok(file)
    }

    /// Fetches one artifact on its own, as resolving does.
    pub fn single(&self, artifact: &Artifact) -> Result<HashedFile> {
        self.artifact(artifact, &self.meter([artifact]))
    }

    /// Fetches `artifacts` side by side.
    pub fn all(&self, artifacts: &[Artifact]) -> Result<Vec<HashedFile>> {
        let meter = self.meter(artifacts);
        parallel::try_map(artifacts, FILES_AT_ONCE, |artifact| self.artifact(artifact, &meter))
    }

    fn find_or_download(&self, artifact: &Artifact, meter: &Meter) -> Result<HashedFile> {
        let Artifact { name, sha256, .. } = artifact;
        self.enter_cache()?;
        let cached = self.cache.artifact(*sha256);
        let in_cache =
            || anyhow::Ok(files::if_present(HashedFile::of(&cached))?.filter(|file| file.sha256 == *sha256));
        if let Some(file) = in_cache()? {
            return Ok(file);
        }
        let urls = match &artifact.origin {
            Origin::File(path) => return check_local(path, *sha256),
            _ if self.settings.offline => {
                self.lacked_network.store(true, Ordering::Relaxed);
                refuse!("{name} is not in the cache, and --offline forbids downloading it";
                    "run once without --offline, or pass the --cache-dir of a run that had the network")
            }
            Origin::Urls(urls) | Origin::Guessed { urls, .. } => urls.clone(),
            Origin::CondaChannel(url) => vec![url.clone()],
            Origin::PythonIndex { index, project } => vec![simple_index::locate(self, index, project, name)?],
        };
        let _ours = FileLock::exclusive(&self.cache.partial(*sha256).with_extension("lock"), name)?;
        if let Some(file) = in_cache()? {
            meter.skip(artifact.size.unwrap_or(0));
            return Ok(file);
        }
        if cached.exists() {
            ui::warn(format_args!("the cached {name} is damaged, and is fetched again"));
            meter.expect(artifact.size.unwrap_or(0));
        }
        let partial = Partial::resume(self.cache.partial(*sha256), meter);
        let download = |urls: &[Url]| {
            self.download(name, &self.with_mirrors(urls), Some(*sha256), artifact.size, &partial, meter)
        };
        match (download(&urls), &artifact.origin) {
            (Err(error), Origin::Guessed { next_step, .. }) => {
                Err(problem(format_args!("{error:#}"), next_step))
            }
            (Err(error), Origin::CondaChannel(url)) => {
                self.at_base_url(url).map_or(Err(error), |url| download(&[url]))
            }
            (outcome, _) => outcome,
        }
    }

    /// Copies `content` into the cache if it has the hash `expected`, and returns the hash that it has.
    pub fn import(&self, content: impl Read, expected: Sha256) -> Result<Sha256> {
        self.enter_cache()?;
        // Under a fixed name, so that the next run takes over what a killed one left.
        let draft = self.cache.partial(expected).with_extension("imported");
        let _ours = FileLock::exclusive(&draft.with_extension("lock"), "the cache")?;
        let draft = tempfile::TempPath::try_from_path(draft)?;
        let found = Sha256::of_copy(content, &mut fs_err::File::create(&*draft)?)?;
        if found == expected {
            files::rename(&draft, &self.cache.artifact(expected))?;
        }
        Ok(found)
    }

    /// Downloads a file whose hash nobody has stated, and returns its hash and size. Since that
    /// hash is trusted from then on, the bytes must not be open to change on their way.
    pub fn first_use(&self, url: &Url) -> Result<(Sha256, u64)> {
        let name = shown(url);
        let is_local = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if url.scheme() != "https" {
            refuse!("{name} has no hash, and over plain HTTP anyone on the way could choose it";
                "give its `sha256`, or use an HTTPS address");
        }
        if self.settings.offline {
            self.lacked_network.store(true, Ordering::Relaxed);
            refuse!("{name} has no hash yet, and --offline forbids downloading it"; "run once without --offline");
        }
        self.enter_cache()?;
        let mut urls = self.with_mirrors(std::slice::from_ref(url));
        urls.retain(|url| url.scheme() == "https" || is_local(url));
        let path = self.cache.partial(Sha256::of(url.as_str()));
        let _ours = FileLock::exclusive(&path.with_extension("lock"), &name)?;
        let meter = Meter::new(0);
        let HashedFile { sha256, size, .. } =
            self.download(&name, &urls, None, None, &Partial::resume(path, &meter), &meter)?;
        ui::alert(format_args!("Hashed {name}, which had no hash: {sha256}"));
        Ok((sha256, size))
    }

    /// Mirrors first, then the addresses themselves: the hash makes any source as good as another.
    fn with_mirrors(&self, urls: &[Url]) -> Vec<Url> {
        let mirrored = urls.iter().flat_map(|url| self.settings.mirrors_of(url));
        let mut seen = HashSet::new();
        mirrored.chain(urls.iter().cloned()).filter(|url| seen.insert(url.clone())).collect()
    }

    /// Completes `partial` from the first address that works, and moves it into the cache.
    fn download(
        &self,
        name: &str,
        urls: &[Url],
        expected: Option<Sha256>,
        expected_size: Option<u64>,
        partial: &Partial<'_>,
        meter: &Meter,
    ) -> Result<HashedFile> {
        let (mut without_ranges, mut served_other_bytes) = (HashSet::new(), HashSet::new());
        let mut most_received = partial.received();
        self.first_success(name, urls, |url| {
            // With no hash to check, pieces of two versions of the file could be joined unnoticed.
            if expected.is_none() {
                partial.discard()?;
            }
            let transfer = Transfer { fetcher: self, url, partial, meter, expected_size };
            let mut outcome = transfer.run(expected.is_some() && !without_ranges.contains(url));
            if matches!(outcome, Ok(Outcome::BadRange)) {
                without_ranges.insert(url.clone());
                outcome = transfer.run(false);
            }
            let best_before = most_received;
            most_received = most_received.max(partial.received());
            if let Err(failure) = outcome {
                partial.save().map_err(Failure::local)?;
                return Err(match failure {
                    Failure::Transient(error, None) if most_received > best_before => {
                        Failure::Interrupted(error)
                    }
                    failure => failure,
                });
            }
            let file = files::if_present(HashedFile::of(partial.path())).map_err(Failure::local)?;
            let mut file =
                file.ok_or_else(|| Failure::transient(anyhow!("the partial download vanished")))?;
            let (found, is_page) = (file.sha256, is_web_page(partial.path()));
            let error = match expected {
                Some(expected) if expected != found => mismatch(expected, found, partial.received(), is_page),
                None if is_page => {
                    problem("it is a web page, not a file", "give the direct link to the file")
                }
                _ => {
                    file.path = self.cache.artifact(found);
                    files::rename(partial.path(), &file.path).map_err(Failure::Local)?;
                    return partial.discard().map(|()| file);
                }
            };
            partial.discard()?;
            // Once may be damage on the way, wrong ranges, or pieces that another address left.
            without_ranges.insert(url.clone());
            Err(if served_other_bytes.insert(url.clone()) {
                Failure::transient(error)
            } else {
                Failure::Permanent(error)
            })
        })
    }

    fn get(&self, url: &Url, headers: &reqwest::header::HeaderMap) -> Result<Response, Failure> {
        let client = match &mut *lock(&self.client) {
            Some(client) => client.clone(),
            none => none.insert(http::client(&self.settings).map_err(Failure::Local)?).clone(),
        };
        let response = http::get(&client, &self.settings, url, headers)?;
        self.hosts.note_answer(url, response.status());
        http::unless_transient(response)
    }

    pub fn enter_cache(&self) -> Result<()> {
        let mut held = lock(&self.cache_lock);
        if held.is_none() {
            *held = Some(self.cache.enter().context("cannot use the cache")?);
        }
        Ok(())
    }
}

fn check_local(path: &Path, expected: Sha256) -> Result<HashedFile> {
    match files::if_present(HashedFile::of(path))? {
        Some(file) if file.sha256 == expected => Ok(file),
        Some(HashedFile { sha256: found, .. }) => {
            refuse!("{} has the wrong SHA-256\n    expected {expected}\n    found    {found}", path.display();
                "{CHANGED_ADVICE}")
        }
        None => {
            refuse!("there is no file at {}", path.display(); "put it there, or correct `path` in the manifest")
        }
    }
}

fn mismatch(expected: Sha256, found: Sha256, size: u64, is_page: bool) -> anyhow::Error {
    let cause = format!("wrong SHA-256\n    expected {expected}\n    received {found} ({size} bytes)");
    if is_page {
        let next_step = "open the address in a browser: a login, a proxy or a captive portal is in the way";
        return problem(format_args!("{cause}, which is a web page"), next_step);
    }
    problem(cause, CHANGED_ADVICE)
}

fn is_web_page(path: &Path) -> bool {
    let mut head = Vec::new();
    let _ = fs_err::File::open(path).and_then(|file| file.take(256).read_to_end(&mut head));
    let head = head.trim_ascii_start().to_ascii_lowercase();
    head.starts_with(b"<!doctype html") || head.starts_with(b"<html")
}
