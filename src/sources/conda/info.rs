//! What a conda package's `info` folder says about installing it.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use anyhow::{Context, Result};
use rattler_conda_types::NoArchType;
use rattler_conda_types::package::{EntryPoint, FileMode, HasPrefix, LinkJson, NoArchLinks, PackageFile};
use serde::{Deserialize, Serialize};

use crate::base::{files, paths};
use crate::unpack::{Member, Members, Visitor};

/// Paths to their placeholder, and how it is to be replaced.
type Placeholders = HashMap<String, (String, FileMode)>;

#[derive(Serialize, Deserialize)]
pub struct Info {
    pub is_noarch_python: bool,
    pub placeholders: Placeholders,
    /// The files that must not be hard links.
    pub no_link: HashSet<String>,
    pub entry_points: Vec<EntryPoint>,
}

impl Info {
    pub fn read(members: Members<'_>) -> Result<Self> {
        let mut found = Found::default();
        members(&mut found)?;
        Ok(Self {
            is_noarch_python: found.is_noarch_python == Some(true),
            placeholders: found.from_paths_json.or(found.from_has_prefix).unwrap_or_default(),
            no_link: found.no_link,
            entry_points: match found.links {
                Some(NoArchLinks::Python(links)) => links.entry_points,
                _ => Vec::new(),
            },
        })
    }
}

/// What has been read so far.
#[derive(Default)]
struct Found {
    is_noarch_python: Option<bool>,
    from_paths_json: Option<Placeholders>,
    /// For packages from before `paths.json`.
    from_has_prefix: Option<Placeholders>,
    no_link: HashSet<String>,
    links: Option<NoArchLinks>,
}

#[derive(Deserialize)]
struct IndexJson {
    #[serde(default)]
    noarch: NoArchType,
}

/// Only the keys that are needed: the full type takes far longer on a large package.
#[derive(Deserialize)]
struct PathsJson {
    paths: Vec<PathsEntry>,
}

#[derive(Deserialize)]
struct PathsEntry {
    #[serde(rename = "_path")]
    path: String,
    prefix_placeholder: Option<String>,
    file_mode: Option<FileMode>,
    no_link: Option<bool>,
}

impl Visitor for Found {
    fn wants(&self, name: &str) -> bool {
        let file = name.trim_start_matches("./").strip_prefix("info/");
        matches!(file, Some("index.json" | "paths.json" | "has_prefix" | "link.json"))
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let Member::File(_, content) = member else { return Ok(()) };
        self.take(paths::split(name).1, content).with_context(|| format!("cannot read {name}"))
    }

    fn is_done(&self) -> bool {
        self.from_paths_json.is_some()
            && self.is_noarch_python.is_some_and(|python| !python || self.links.is_some())
    }
}

impl Found {
    fn take(&mut self, file: &str, content: &mut dyn Read) -> Result<()> {
        let bytes = files::read_bounded(content)?;
        match file {
            "index.json" => {
                self.is_noarch_python = Some(serde_json::from_slice::<IndexJson>(&bytes)?.noarch.is_python())
            }
            "link.json" => self.links = Some(LinkJson::from_slice(&bytes)?.noarch),
            "paths.json" => {
                let entries = serde_json::from_slice::<PathsJson>(&bytes)?.paths;
                self.no_link =
                    entries.iter().filter(|e| e.no_link == Some(true)).map(|e| e.path.clone()).collect();
                let entries = entries.into_iter().filter_map(|e| {
                    Some((e.path, (e.prefix_placeholder?, e.file_mode.unwrap_or(FileMode::Text))))
                });
                self.from_paths_json = Some(entries.collect());
            }
            _ => {
                let entries = HasPrefix::from_slice(&bytes)?.files.into_iter();
                let entries = entries.map(|e| {
                    (
                        e.relative_path.to_string_lossy().replace('\\', "/"),
                        (e.prefix.into_owned(), e.file_mode),
                    )
                });
                self.from_has_prefix = Some(entries.collect());
            }
        }
        Ok(())
    }
}
