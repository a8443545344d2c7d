//! What is particular to each tool: its packages, the files it must have, and its variables.

pub mod bazel;
pub mod cuda;
pub mod cudnn;
pub mod gcc;
mod git;
mod jdk;
pub mod msvc;
pub mod msys2;
pub mod nvidia;
mod perl;
pub mod python;
mod releases;
mod site;
pub mod tensorflow;
mod windows;

use anyhow::Result;

pub use releases::{Index, Releases};
pub use site::Site;

use crate::location::Location;
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, Source, ToolTable, Version};
use crate::plan::Package;
use crate::plan::archive::Unpacked;
use crate::refuse;
use crate::resolve::Resolver;

/// Every tool, in the order of their folders on PATH.
pub const TOOLS: &[&dyn Tool] = &[
    &python::Python,
    &bazel::Bazel,
    &git::Git,
    &cuda::Cuda,
    &cudnn::Cudnn,
    &gcc::Gcc,
    &msvc::Msvc,
    &jdk::Jdk,
    &perl::Perl,
    &msys2::Msys2,
    &tensorflow::Tensorflow,
];

/// The folder of the prefix that all conda packages share.
pub const CONDA: &str = "conda";

pub trait Tool: Sync {
    /// The name of its table in the manifest.
    fn name(&self) -> &'static str;

    /// The keys that all tools share, if the manifest has this tool.
    fn table(&self, manifest: &Manifest) -> Option<ToolTable>;

    /// Every key that can move one of its pins.
    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(self.table(manifest).unwrap_or_default())?)
    }

    fn default_source(&self, manifest: &Manifest, _: &ToolTable) -> Source {
        manifest.target().pick(Source::CondaForge, Source::Vendor)
    }

    fn conda_specs(&self, manifest: &Manifest, _: &ToolTable) -> Result<Vec<Spec>> {
        Err(lacks_source(self.name(), manifest, "conda-forge package"))
    }

    /// The vendor's files to pin. `lock` holds those of the tools before this one.
    fn vendor_downloads(
        &self,
        resolver: &Resolver<'_>,
        _: &ToolTable,
        _lock: &Lock,
    ) -> Result<Vec<Download>> {
        Err(lacks_source(self.name(), resolver.manifest, "vendor download"))
    }

    /// Other tables whose change can move this tool's vendor pins.
    fn follows(&self) -> &'static [&'static str] {
        &["tensorflow"]
    }

    /// Where the files of this tool's pinned downloads go.
    fn vendor_packages(&self, _: &Manifest, _: &[&Download]) -> Result<Vec<Package>> {
        Ok(Vec::new())
    }

    /// Refuses, before any download, a prefix path that this tool would not work in.
    fn check_location(&self, _: &Manifest, _: &Location) -> Result<()> {
        Ok(())
    }

    /// Runs once all packages are staged: checks them, adds files of its own, and sets variables.
    fn finish(&self, site: &mut Site<'_>) -> Result<()>;
}

/// A conda match spec, and the key of the tool's table that it answers to.
pub struct Spec {
    pub text: String,
    pub key: &'static str,
}

impl Spec {
    pub fn new(package: &str, version: Option<&Version>) -> Self {
        let text = version.map_or_else(|| package.to_owned(), |version| format!("{package} {version}.*"));
        Self { text, key: "version" }
    }
}

/// The tools that `manifest` asks for.
pub fn requested(manifest: &Manifest) -> impl Iterator<Item = (&'static dyn Tool, ToolTable)> {
    TOOLS.iter().filter_map(|tool| Some((*tool, tool.table(manifest)?)))
}

pub fn source(tool: &dyn Tool, manifest: &Manifest, table: &ToolTable) -> Source {
    let own_file = table.has_own_file().then_some(Source::Vendor);
    table.source.or(own_file).unwrap_or_else(|| tool.default_source(manifest, table))
}

/// The default source of a tool that conda-forge has for Linux only from the version `first` on.
fn vendor_before(first: &[u32], manifest: &Manifest, table: &ToolTable) -> Source {
    let is_older = table.version.as_ref().is_some_and(|version| version.is_before(first));
    if is_older || manifest.target().is_windows() { Source::Vendor } else { Source::CondaForge }
}

/// Each of `downloads` unpacked, less its first `strip` folders, to the folder of its tool's name.
fn unpacked(manifest: &Manifest, downloads: &[&Download], strip: usize) -> Vec<Package> {
    let package = |download: &&Download| {
        download.package(manifest, Unpacked { folder: download.tool.clone(), strip, ..Unpacked::default() })
    };
    downloads.iter().map(package).collect()
}

fn lacks_source(tool: &str, manifest: &Manifest, kind: &str) -> anyhow::Error {
    let cause = format_args!("tfenv knows no {kind} of {tool} for {}", manifest.target());
    manifest.error_at(&[tool, "source"], cause, "leave out `source`, `url` and `path`, or remove the table")
}

/// Advice that lists the newest version of each `X.Y` among `versions`, which come oldest first.
pub fn offer_versions(versions: impl DoubleEndedIterator<Item = String>) -> String {
    let mut newest: Vec<_> = versions.rev().collect();
    if newest.len() > 20 {
        newest.dedup_by(|a, b| a.split('.').take(2).eq(b.split('.').take(2)));
    }
    newest.reverse();
    format!("the versions to be had are {}", newest.join(", "))
}

/// For tools that put the prefix, unquoted, into compiler flags and shell commands.
fn require_plain_path(tool: &str, location: &Location) -> Result<()> {
    let platform = location.platform;
    // On Windows they pass paths on in the machine's code page, and `!` is special to batch files.
    let is_special = |c: &char| {
        c.is_whitespace()
            || "\"'`$&|;<>()[]{}*?#,=".contains(*c)
            || platform.pick(*c == '\\', *c == '!' || !c.is_ascii())
    };
    if let Some(c) = location.runs_at.chars().find(is_special) {
        refuse!("{tool} does not work under a path that holds {c:?}, as {} does", location.runs_at;
            "pass a --prefix such as {}", platform.pick("/opt/tfenv or ~/tfenv", "C:/tf"));
    }
    Ok(())
}
