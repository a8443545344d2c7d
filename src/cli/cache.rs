//! `cache`.

use std::path::Path;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::options::Global;
use crate::prefix::Prefix;
use crate::ui::{self, Bytes};

#[derive(Args)]
pub struct Cache {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show where the cache is and how large (the default)
    Size,
    /// Delete indexes, unfinished downloads, and downloads that no existing prefix was made from
    Prune {
        /// Delete the downloads of existing prefixes too
        #[arg(long)]
        all: bool,
    },
}

impl Cache {
    pub fn run(self, global: &Global) -> Result<()> {
        let cache = global.fetcher()?.cache;
        let (verb, usage) = match self.action.unwrap_or(Action::Size) {
            Action::Size => ("holds", cache.usage()?),
            Action::Prune { all } => {
                let in_use = |root: &Path| {
                    let receipt = if all { None } else { Prefix { root: root.to_owned() }.receipt()? };
                    Ok(receipt
                        .into_iter()
                        .flat_map(|receipt| receipt.packages)
                        .flat_map(|p| p.artifacts)
                        .collect())
                };
                ("is rid of", cache.prune(in_use)?)
            }
        };
        let text = format!(
            "{} {verb} {}, {}\n",
            cache.root().display(),
            ui::count(usage.files, "file"),
            Bytes(usage.bytes)
        );
        global.print(
            &serde_json::json!({ "cache": cache.root(), "files": usage.files, "bytes": usage.bytes }),
            text,
        )
    }
}
