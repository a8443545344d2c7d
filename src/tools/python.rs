//! Python, and the venv around the locked wheels.

use std::path::PathBuf;

use anyhow::Result;

use super::{CONDA, Releases, Site, Spec, Tool};
use crate::location::Location;
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, Source, ToolTable};
use crate::plan::{Package, Recipe};
use crate::platform::Platform;
use crate::resolve::Resolver;
use crate::unpack::{FileInfo, Writer, names};

pub const VENV: &str = "venv";
/// The folder of the prefix for python-build-standalone.
const STANDALONE: &str = "python";

/// The CPython 3 that a lock holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Interpreter {
    pub platform: Platform,
    /// The folder of the prefix that it is installed in.
    pub home: &'static str,
    pub version: String,
    pub minor: u8,
    pub is_free_threaded: bool,
}

impl Interpreter {
    /// The one that the venv is made on.
    pub fn of(lock: &Lock) -> Option<Self> {
        match lock.downloads_of(Python.name()).next() {
            Some(download) => Self::new(lock.platform, STANDALONE, &download.version, &download.file),
            None => Self::of_conda(lock),
        }
    }

    /// conda's, which another package may bring along beside the vendor's.
    pub fn of_conda(lock: &Lock) -> Option<Self> {
        let package = lock.conda_package("python")?;
        Self::new(lock.platform, CONDA, &package.version, &package.file)
    }

    fn new(platform: Platform, home: &'static str, version: &str, file: &str) -> Option<Self> {
        let minor = version.strip_prefix("3.")?.split('.').next()?.parse().ok()?;
        let is_free_threaded = file.contains(&format!("_cp3{minor}t.")) || file.contains("-freethreaded");
        Some(Self { platform, home, version: version.to_owned(), minor, is_free_threaded })
    }

    /// `site-packages` under `root`, which is `home` or the venv.
    pub fn site_packages(&self, root: &str) -> String {
        let flavour = if self.is_free_threaded { "t" } else { "" };
        let library = self.platform.pick(format!("lib/python3.{}{flavour}", self.minor), "Lib".to_owned());
        format!("{root}/{library}/site-packages")
    }

    /// Where scripts go under `root`.
    pub fn scripts(&self, root: &str) -> String {
        format!("{root}/{}", self.platform.pick("bin", "Scripts"))
    }

    pub fn base_program(&self) -> String {
        format!(
            "{}/{}",
            self.home,
            self.platform.pick(format!("bin/python3.{}", self.minor), "python.exe".to_owned())
        )
    }

    pub fn venv_program(&self) -> String {
        format!("{}/{}", self.scripts(VENV), self.platform.exe("python"))
    }
}

pub struct Python;

impl Tool for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.python.as_ref().map(|python| python.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.python)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::CondaForge
    }

    fn conda_specs(&self, manifest: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        if table.version.as_ref().is_some_and(|version| version.is_before(&[3, 5])) {
            let cause = "tfenv makes venvs for Python 3.5 and later";
            return Err(manifest.error_at(&["python", "version"], cause, "choose \"3.5\" or later"));
        }
        Ok(vec![Spec::new("python", table.version.as_ref()), Spec::new("python >=3.5", None)])
    }

    fn vendor_downloads(
        &self,
        resolver: &Resolver<'_>,
        table: &ToolTable,
        _: &Lock,
    ) -> Result<Vec<Download>> {
        let (manifest, downloads) = (resolver.manifest, Releases::of(self.name(), resolver, table).pin()?);
        if downloads
            .iter()
            .any(|d| Interpreter::new(manifest.target(), STANDALONE, &d.version, &d.file).is_none())
        {
            let cause = "wheels are chosen by the version of Python, and that of this file is not known";
            return Err(manifest.error_at(
                &["python", "version"],
                cause,
                "state it, as in `version = \"3.11.9\"`",
            ));
        }
        Ok(downloads)
    }

    fn vendor_packages(&self, manifest: &Manifest, downloads: &[&Download]) -> Result<Vec<Package>> {
        Ok(downloads.iter().map(|download| download.package(manifest, Standalone)).collect())
    }

    /// Makes what `python -m venv` would, without running a Python that may be another system's.
    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let Some(python) = Interpreter::of(site.lock) else { return site.require(self.name(), ["python"]) };
        let (base, scripts) = (python.base_program(), python.scripts(VENV));
        let library = python.site_packages(python.home).replace("site-packages", "os.py");
        let own_needs = site.is_from_vendor(self.name()).then_some(&library);
        site.require(self.name(), [&base].into_iter().chain(own_needs))?;
        let home = site.location.path(names::split(&base).0);
        let config =
            format!("home = {home}\ninclude-system-site-packages = false\nversion = {}\n", python.version);
        site.out.bytes(&format!("{VENV}/pyvenv.cfg"), FileInfo::PLAIN, config)?;
        site.out.folder(&python.site_packages(VENV))?;
        if site.platform().is_windows() {
            add_windows_programs(site, &python)?;
        } else {
            for name in ["python", "python3", names::split(&base).1] {
                site.out.link_to(&format!("{scripts}/{name}"), &base)?;
            }
        }
        site.env.add_to_path(&scripts);
        site.env.set_path("VIRTUAL_ENV", VENV);
        Ok(())
    }
}

/// An archive of python-build-standalone. The full ones keep the installation beside their build files.
#[derive(Debug)]
struct Standalone;

impl Recipe for Standalone {
    fn unpack(&self, files: &[PathBuf], _: &Location, out: &mut Writer) -> Result<()> {
        out.extract(&files[0], |name| {
            let rest = names::below(name, "python")?;
            let is_wanted = !rest.starts_with("build/") && !matches!(rest, "build" | "install");
            is_wanted.then(|| names::join(STANDALONE, names::below(rest, "install").unwrap_or(rest)))
        })
    }
}

/// From 3.7.2 Python ships a launcher for venvs. Before, a venv holds the interpreter and its DLLs.
fn add_windows_programs(site: &mut Site<'_>, python: &Interpreter) -> Result<()> {
    let (home, scripts) = (python.home, python.scripts(VENV));
    let flavour = if python.is_free_threaded { "t" } else { "" };
    let mut needs_dlls = false;
    for (program, launcher) in [("python", "venvlauncher"), ("pythonw", "venvwlauncher")] {
        let launchers = [format!("{launcher}{flavour}"), program.to_owned()]
            .map(|name| format!("{home}/Lib/venv/scripts/nt/{name}.exe"));
        let launcher = launchers.into_iter().find(|path| site.has(path));
        needs_dlls |= launcher.is_none();
        site.copy(&launcher.unwrap_or(format!("{home}/{program}.exe")), &format!("{scripts}/{program}.exe"))?;
    }
    for name in site.tree.children(home).filter(|name| needs_dlls && name.to_lowercase().ends_with(".dll")) {
        site.copy(&format!("{home}/{name}"), &format!("{scripts}/{name}"))?;
    }
    Ok(())
}
