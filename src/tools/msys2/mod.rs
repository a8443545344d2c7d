//! MSYS2 with pacman packages.

mod closure;
mod database;
mod install;
mod resolve;

use anyhow::{Context, Result};

use self::resolve::{BASE, BaseDetails, PackageDetails};
use super::{Site, Tool, windows};
use crate::error::Advise;
use crate::location::Location;
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, Source, ToolTable};
use crate::plan::Package;
use crate::resolve::Resolver;
use crate::unpack::names;

const ROOT: &str = "msys2";
const BASH: &str = "msys2/usr/bin/bash.exe";

/// What a login, `pacman` or its hooks rewrite: a file, or with a `/` at the end all that is in a folder.
const STATE: &[&str] = &[
    "etc/pacman.d/gnupg/",
    "etc/pki/ca-trust/extracted/",
    "etc/xml/catalog",
    "usr/share/info/dir",
    "usr/ssl/cert.pem",
    "usr/ssl/certs/",
    "var/cache/",
    "var/lib/pacman/sync/",
    "var/log/",
];

/// Whether `path`, in a prefix, is one that MSYS2 changes in normal use.
pub fn is_state(path: &str) -> bool {
    let covers = |path: &str, state: &str| path == state || state.ends_with('/') && path.starts_with(state);
    names::below(path, ROOT).is_some_and(|path| STATE.iter().any(|state| covers(path, state)))
}

pub struct Msys2;

impl Tool for Msys2 {
    fn name(&self) -> &'static str {
        "msys2"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.msys2.as_ref().map(|table| table.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.msys2)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::Vendor
    }

    fn vendor_downloads(&self, resolver: &Resolver<'_>, _: &ToolTable, _: &Lock) -> Result<Vec<Download>> {
        windows::require_platform(resolver.manifest, self.name())?;
        resolve::downloads(resolver, &resolver.manifest.msys2.clone().unwrap_or_default())
    }

    fn vendor_packages(&self, manifest: &Manifest, downloads: &[&Download]) -> Result<Vec<Package>> {
        let package = |pin: &&Download| {
            let details = pin.details.clone();
            if pin.name == BASE {
                return Ok(pin.package(manifest, details.try_into::<BaseDetails>()?));
            }
            let PackageDetails { explicit } = details.try_into()?;
            Ok(pin.package(
                manifest,
                install::Pacman { record: format!("{}-{}", pin.name, pin.version), explicit },
            ))
        };
        let packages: Result<_> = downloads.iter().map(package).collect();
        packages.context("the lock is damaged").advise("run `tfenv lock --update msys2`")
    }

    /// Bazel's shell commands, and TensorFlow's scripts, hold paths of the prefix unquoted.
    fn check_location(&self, manifest: &Manifest, location: &Location) -> Result<()> {
        windows::require_platform(manifest, self.name())?;
        windows::require_path("MSYS2's bash", location, " '`$&()[]{}")
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let programs = ["bash.exe", "find.exe", "msys-2.0.dll"].map(|name| format!("{ROOT}/usr/bin/{name}"));
        site.require(self.name(), programs)?;
        site.out.folder(&format!("{ROOT}/tmp"))?;
        // As in MSYS2's own shells, `mingw64/bin` and its like come before `usr/bin`.
        let folders = site.tree.children(ROOT).filter(|name| *name != "usr").chain(["usr"]);
        for bin in folders.map(|folder| format!("{ROOT}/{folder}/bin")) {
            if site.tree.children(&bin).next().is_some() {
                site.env.add_to_path(&bin);
            }
        }
        site.env.set_path("BAZEL_SH", BASH);
        // Otherwise a label such as `//tensorflow` is rewritten as a path on its way to Bazel.
        site.env.set("MSYS_NO_PATHCONV", "1");
        site.env.set("MSYS2_ARG_CONV_EXCL", "*");
        // A login shell keeps the toolchain on PATH, and stays in the folder that it starts in.
        site.env.set("MSYS2_PATH_TYPE", "inherit");
        site.env.set("CHERE_INVOKING", "1");
        Ok(())
    }
}
