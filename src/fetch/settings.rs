//! What belongs to the machine and never reaches a lock: the cache, mirrors, proxy and credentials.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use rattler_conda_types::ChannelConfig;
use serde::Deserialize;
use url::Url;

use super::other_tools::{self, Condarc, Found};
use crate::base::machine::variable;
use crate::base::{Advise, Document, files, problem, refuse, secrets};

pub const DEFAULT_CHANNEL: &str = "conda-forge";
pub const DEFAULT_INDEX: &str = "pypi";
const CONNECTIONS: u32 = 64;
/// Enough for a server that is down for a minute.
const RETRY_SECONDS: u32 = 90;

/// How a prefix gets the files of a package that an earlier one has unpacked.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LinkMode {
    /// Clone them where the file system can, and else unpack them again
    #[default]
    Clone,
    /// Make hard links to them, so that an edit shows in every prefix that has them
    Hardlink,
    /// Always unpack them again, and keep no unpacked files in the cache
    Copy,
}

/// The user's config file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub cache_dir: Option<PathBuf>,
    pub catalogs: Vec<PathBuf>,
    pub proxy: Option<String>,
    pub connections: Option<u32>,
    pub link_mode: LinkMode,
    pub retry_seconds: Option<u32>,
    pub mirrors: BTreeMap<String, Vec<String>>,
    pub credentials: BTreeMap<String, Credentials>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credentials {
    pub username: String,
    pub password: Option<String>,
    pub token: Option<String>,
}

impl Config {
    /// The file that `TFENV_CONFIG` names, or else the one in the user's config folder.
    pub fn path() -> Option<PathBuf> {
        let usual =
            || dirs::config_dir().map(|dir| dir.join("tfenv").join("config.toml")).filter(|p| p.exists());
        variable("TFENV_CONFIG").map(files::expand_home).or_else(usual)
    }

    pub fn load() -> Result<Self> {
        let Some(path) = Self::path() else { return Ok(Self::default()) };
        let document = Document::read(&path).advise("correct TFENV_CONFIG, or unset it")?;
        let mut config: Self = Document { holds_secrets: true, ..document }.parse()?;
        for relative in config.cache_dir.iter_mut().chain(&mut config.catalogs) {
            *relative = path.with_file_name("").join(files::expand_home(&*relative));
        }
        Ok(config)
    }
}

/// No URL in here holds a password: they are moved to `credentials`, so any may be shown.
pub struct Settings {
    pub cache_dir: PathBuf,
    pub link_mode: LinkMode,
    pub offline: bool,
    pub proxy: Option<String>,
    /// The most that are open at once, over all hosts.
    pub connections: usize,
    /// How long a failure that may pass is tried again.
    pub patience: Duration,
    /// URL prefixes and what to try in their place, in order.
    mirrors: Vec<(String, String)>,
    credentials: Vec<(Url, Credentials)>,
    /// By host, for those that `credentials` does not cover.
    netrc: BTreeMap<String, Credentials>,
    default_index: Url,
}

impl Settings {
    /// `mirrors` are `FROM=TO` arguments, which come before those of `config`.
    pub fn new(
        config: Config,
        cache_dir: Option<PathBuf>,
        offline: bool,
        mirrors: &[String],
    ) -> Result<Self> {
        let cache_dir = cache_dir.or(config.cache_dir).or_else(|| Some(dirs::cache_dir()?.join("tfenv")));
        let mut settings = Self {
            cache_dir: cache_dir
                .ok_or_else(|| problem("this user has no cache folder", "pass --cache-dir"))?,
            link_mode: config.link_mode,
            offline,
            proxy: config.proxy,
            connections: number("TFENV_CONNECTIONS")?.or(config.connections).unwrap_or(CONNECTIONS).max(1)
                as usize,
            patience: Duration::from_secs(
                number("TFENV_RETRY_SECONDS")?.or(config.retry_seconds).unwrap_or(RETRY_SECONDS).into(),
            ),
            mirrors: Vec::new(),
            credentials: Vec::new(),
            netrc: BTreeMap::new(),
            default_index: Url::clone(&uv_distribution_types::PYPI_URL),
        };
        for (url, credentials) in config.credentials {
            let url = settings.admit(&url).context("a key of `[credentials]` is wrong")?;
            settings.credentials.push((url, credentials));
        }
        for (host, (username, password)) in other_tools::netrc()? {
            settings.netrc.insert(host, Credentials { username, password: Some(password), token: None });
        }
        if let Some(Found { value, origin }) = other_tools::pip_index()? {
            settings.default_index =
                settings.admit(&value).with_context(|| format!("the index in {origin} is wrong"))?;
        }
        for mirror in mirrors {
            let Some((from, to)) = mirror.split_once('=') else {
                refuse!("a --mirror has no `=`"; "write it as FROM=TO, such as conda-forge=https://example.org/cf");
            };
            settings.add_mirror(from, to)?;
        }
        for (from, targets) in &config.mirrors {
            targets.iter().try_for_each(|to| settings.add_mirror(from, to))?;
        }
        for Found { value, origin } in other_tools::condarcs()? {
            settings.add_condarc(value).with_context(|| format!("cannot use {origin}"))?;
        }
        let logins = settings.credentials.iter().map(|(_, login)| login).chain(settings.netrc.values());
        for Credentials { username, password, token } in logins {
            // With nothing else, the user name is the token.
            secrets::remember(password.as_ref().or(token.as_ref()).unwrap_or(username));
        }
        Ok(settings)
    }

    /// Takes its addresses for mirrors, of the channels that have none yet.
    fn add_condarc(&mut self, condarc: Condarc) -> Result<()> {
        let beside = |(name, root): (String, String)| {
            let address = format!("{}/{name}", root.trim_end_matches('/'));
            (name, vec![address])
        };
        let named = condarc
            .mirrored_channels
            .into_iter()
            .flatten()
            .chain(condarc.custom_channels.into_iter().flatten().map(beside));
        // The channel with no name is the root of all the others.
        for (name, addresses) in named.chain(condarc.channel_alias.map(|alias| (String::new(), vec![alias])))
        {
            if self.mirrors_of(&channel_url(&name)?).is_empty() {
                addresses
                    .iter()
                    .filter(|to| to.starts_with("http"))
                    .try_for_each(|to| self.add_mirror(&name, to))?;
            }
        }
        Ok(())
    }

    fn add_mirror(&mut self, from: &str, to: &str) -> Result<()> {
        let from = match from {
            DEFAULT_INDEX => self.index_url(from)?,
            _ if from.contains("://") => self.admit(from)?,
            _ => channel_url(from)?,
        };
        let to = self.admit(to).with_context(|| format!("the mirror for {from} is wrong"))?;
        let without_slash = |url: Url| url.as_str().trim_end_matches('/').to_owned();
        self.mirrors.push((without_slash(from), without_slash(to)));
        Ok(())
    }

    /// Parses a URL of the user's, and keeps any credentials in it for its origin.
    fn admit(&mut self, text: &str) -> Result<Url> {
        let Some(mut url) = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            refuse!("it is not an HTTP or HTTPS URL"; "start it with `https://`");
        };
        secrets::conda_token(&url)
            .filter(|_| secrets::holds_secret(text))
            .into_iter()
            .for_each(secrets::remember);
        if !url.username().is_empty() || url.password().is_some() {
            let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (username, password) = (decode(url.username()), url.password().map(decode));
            let _ = (url.set_username(""), url.set_password(None));
            self.credentials.push((url.clone(), Credentials { username, password, token: None }));
        }
        Ok(url)
    }

    /// Of the logins for `url`'s origin, the one whose path has most in common with it.
    pub fn credentials_for(&self, url: &Url) -> Option<&Credentials> {
        let shared = |known: &Url| {
            known.path().split('/').zip(url.path().split('/')).take_while(|(a, b)| a == b).count()
        };
        let logins = self.credentials.iter().filter(|(known, _)| known.origin() == url.origin());
        let closest = logins.max_by_key(|(known, _)| (shared(known), std::cmp::Reverse(known.path().len())));
        closest.map(|(_, credentials)| credentials).or_else(|| self.netrc.get(url.host_str()?))
    }

    /// Each start of a URL that has a mirror, with what is tried in its place, in order.
    pub fn mirrors(&self) -> &[(String, String)] {
        &self.mirrors
    }

    /// The mirrors' addresses for `url`, in order. Empty if no mirror covers it.
    pub fn mirrors_of(&self, url: &Url) -> Vec<Url> {
        let rewrite = |(from, to): &(String, String)| {
            let rest =
                url.as_str().strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Url::parse(&format!("{to}{rest}")).ok()
        };
        self.mirrors.iter().filter_map(rewrite).collect()
    }

    /// The address, ending in `/`, of a Python index that a manifest or lock names.
    pub fn index_url(&self, index: &str) -> Result<Url> {
        match index {
            DEFAULT_INDEX => folder_url(self.default_index.as_str()),
            _ => folder_url(index).advise(format_args!("give `index` as a URL, or as \"{DEFAULT_INDEX}\"")),
        }
    }
}

/// The address, ending in `/`, of a conda channel that a manifest or lock names.
pub fn channel_url(channel: &str) -> Result<Url> {
    if channel.contains("://") {
        return folder_url(channel);
    }
    let alias = ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias;
    folder_url(alias.join(channel)?.as_str())
}

/// The value of an environment variable that holds a number.
pub(super) fn number(name: &str) -> Result<Option<u32>> {
    let number = variable(name).map(|text| text.trim().parse()).transpose();
    number.with_context(|| format!("{name} is wrong")).advise("give it as a whole number")
}

fn folder_url(text: &str) -> Result<Url> {
    Url::parse(&format!("{}/", text.trim_end_matches('/'))).with_context(|| format!("`{text}` is not a URL"))
}
