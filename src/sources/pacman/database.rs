//! pacman's databases: what a repository offers, and what a base archive has installed.

use std::collections::BTreeMap;
use std::path::Path;

use alpm_types::{Version, VersionRequirement};
use anyhow::Result;

use crate::base::{files, paths};
use crate::unpack::{self, Member, Visitor};

/// Below MSYS2's root: a folder for each installed package.
pub const LOCAL: &str = "var/lib/pacman/local";
const SYNC: &str = "var/lib/pacman/sync";

/// One package: the `%KEY%` blocks of its `desc` and the files beside that.
#[derive(Clone, Debug, Default)]
pub struct Record(BTreeMap<String, Vec<String>>);

impl Record {
    pub fn add_blocks(&mut self, text: &str) {
        let mut lines = text.lines();
        while let Some(key) = lines.find_map(|line| line.strip_prefix('%')?.strip_suffix('%')) {
            let values = lines.by_ref().take_while(|line| !line.is_empty());
            self.0.insert(key.to_owned(), values.map(String::from).collect());
        }
    }

    pub fn list(&self, key: &str) -> &[String] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn value(&self, key: &str) -> &str {
        self.list(key).first().map_or("", String::as_str)
    }

    pub fn name(&self) -> &str {
        self.value("NAME")
    }

    pub fn is_newer_than(&self, other: &Self) -> bool {
        version(self.value("VERSION")) > version(other.value("VERSION"))
    }

    /// Whether this is the package that `relation`, such as `perl>=5.14`, names.
    pub fn is(&self, relation: &str) -> bool {
        meets(self.name(), self.value("VERSION"), relation)
    }

    /// Whether this is, or provides, what `relation` names.
    pub fn satisfies(&self, relation: &str) -> bool {
        let provided = self.list("PROVIDES").iter().map(|it| it.split_once('=').unwrap_or((it, "")));
        self.is(relation) || provided.into_iter().any(|(name, version)| meets(name, version, relation))
    }
}

fn meets(name: &str, at: &str, relation: &str) -> bool {
    match relation.strip_prefix(name) {
        Some("") => true,
        Some(bound) if bound.starts_with(['<', '=', '>']) => {
            let bound = bound.replacen('~', ":", 1).parse::<VersionRequirement>().ok();
            bound.zip(version(at)).is_some_and(|(bound, version)| bound.is_satisfied_by(&version))
        }
        _ => false,
    }
}

/// MSYS2 writes the epoch with a `~`, since a Windows file name cannot hold a `:`.
fn version(text: &str) -> Option<Version> {
    text.replacen('~', ":", 1).parse().ok()
}

/// The packages of a repository's `.db` file.
pub fn read_repository(bytes: &[u8]) -> Result<Vec<Record>> {
    // Older databases keep the relations in a file of their own.
    let wants = |name: &str| matches!(paths::split(name).1, "desc" | "depends");
    let mut found = Found { wants, files: BTreeMap::new() };
    unpack::tar::read(bytes, &mut found)?;
    Ok(records(found.files).into_values().collect())
}

/// What a base archive knows.
pub struct Base {
    /// By the name of their folder in [`LOCAL`].
    pub installed: BTreeMap<String, Record>,
    /// The `.db` file of each repository, by the repository's name.
    pub databases: BTreeMap<String, Vec<u8>>,
}

impl Base {
    pub fn read(archive: &Path) -> Result<Self> {
        let database = |name: &str| Some(inside(name, SYNC)?.strip_suffix(".db")?.to_owned());
        let is_record = |name: &str| inside(name, LOCAL).is_some() && !name.ends_with("/mtree");
        let mut found =
            Found { wants: |name: &str| is_record(name) || database(name).is_some(), files: BTreeMap::new() };
        unpack::read(archive, &mut found)?;
        let (local, sync): (BTreeMap<_, _>, _) =
            found.files.into_iter().partition(|(name, _)| is_record(name));
        let databases = sync.into_iter().filter_map(|(name, bytes)| Some((database(&name)?, bytes)));
        Ok(Self { installed: records(local), databases: databases.collect() })
    }
}

/// What is left of a base archive's member below its top folder.
pub fn below_top(name: &str) -> Option<&str> {
    Some(name.trim_start_matches("./").split_once('/')?.1)
}

fn inside<'a>(name: &'a str, folder: &str) -> Option<&'a str> {
    paths::below(below_top(name)?, folder)
}

/// Joins the files of each folder, and keys them by that folder's name.
fn records(files: BTreeMap<String, Vec<u8>>) -> BTreeMap<String, Record> {
    let mut records = BTreeMap::<String, Record>::new();
    for (name, bytes) in files {
        let folder = paths::split(paths::split(&name).0).1;
        records.entry(folder.to_owned()).or_default().add_blocks(&String::from_utf8_lossy(&bytes));
    }
    records.retain(|_, record| !record.name().is_empty());
    records
}

/// Keeps the files of an archive that `wants` chooses.
struct Found<F> {
    wants: F,
    files: BTreeMap<String, Vec<u8>>,
}

impl<F: Fn(&str) -> bool> Visitor for Found<F> {
    fn wants(&self, name: &str) -> bool {
        (self.wants)(name)
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        if let Member::File(_, content) = member {
            self.files.insert(name.to_owned(), files::read_bounded(content)?);
        }
        Ok(())
    }
}
