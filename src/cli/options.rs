//! Options that several commands share.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::outputs::Inputs;
use crate::base::files;
use crate::base::ui::{self, Verbosity};
use crate::fetch::Fetcher;
use crate::fetch::settings::{Config, LinkMode, Settings};
use crate::model::{Catalog, Manifest};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// A manifest file, or the name of a shipped manifest [default: the nearest manifest.toml, here or above]
    #[arg(long = "manifest", short = 'm', global = true, value_name = "MANIFEST")]
    pub named_manifest: Option<PathBuf>,
    /// Where downloads are kept
    #[arg(long, global = true, env = "TFENV_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// How to install files that the cache has unpacked [default: clone]
    #[arg(long, global = true, env = "TFENV_LINK_MODE", value_name = "MODE")]
    link_mode: Option<LinkMode>,
    /// Use only what is in the cache
    #[arg(long, global = true)]
    offline: bool,
    /// Try TO first for URLs that start with FROM, which may also be a channel's name or `pypi`
    #[arg(long, global = true, value_name = "FROM=TO")]
    mirror: Vec<String>,
    /// Add to or replace the built-in pins of vendors' files
    #[arg(long, global = true, value_name = "FILE")]
    catalog: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only results, warnings and errors
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Also print each request and each package
    #[arg(long, short, global = true)]
    verbose: bool,
}

impl Global {
    pub fn verbosity(&self) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }

    pub fn fetcher(&self) -> Result<Fetcher> {
        let mut config = Config::load()?;
        config.link_mode = self.link_mode.unwrap_or(config.link_mode);
        Ok(Fetcher::new(Settings::new(config, self.cache_dir.clone(), self.offline, &self.mirror)?))
    }

    pub fn catalog(&self) -> Result<Catalog> {
        Catalog::load(&[Config::load()?.catalogs, self.catalog.clone()].concat())
    }

    pub fn inputs(&self, manifest: &Manifest) -> Result<Inputs> {
        Inputs::of(manifest, &self.catalog)
    }

    /// Replaces the manifest's lock, on the disk by the time that this returns.
    pub fn write_lock(&self, manifest: &Manifest, text: &str) -> Result<()> {
        self.inputs(manifest)?
            .protect(&manifest.lock_path, "rename that file, as the lock needs its name")?;
        files::write_durably(&manifest.lock_path, text)
    }

    /// Prints a command's result in the form that was asked for.
    pub fn print(&self, json: &impl serde::Serialize, text: impl Display) -> Result<()> {
        let text = if self.json { serde_json::to_string_pretty(json)? + "\n" } else { text.to_string() };
        ui::output(ui::fit_to_show(text))
    }
}
