//! MSVC with a Windows SDK.

mod layout;
mod payload;
mod resolve;
mod vsman;

use anyhow::Result;
use minijinja::context;
use minijinja::value::Serde;

use self::layout::{KITS, Layout, VC_2015};
use super::{Site, Tool, windows};
use crate::catalog::Catalog;
use crate::env::PREFIX;
use crate::location::Location;
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, Source, ToolTable};
use crate::plan::Package;
use crate::resolve::Resolver;
use crate::unpack::{FileInfo, names};
use crate::{check, templates};

/// `cl.exe` opens no path over 259 characters, and the SDK's deepest header lies 125 below the prefix.
const MAX_PREFIX: usize = 120;
/// What `cl.exe` and `link.exe` themselves load.
const RUNTIME: [&str; 2] = ["vcruntime140.dll", "msvcp140.dll"];

pub struct Msvc;

impl Tool for Msvc {
    fn name(&self) -> &'static str {
        "msvc"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.msvc.as_ref().map(|table| table.common())
    }

    fn request(&self, manifest: &Manifest) -> Result<toml::Table> {
        Ok(toml::Table::try_from(&manifest.msvc)?)
    }

    fn default_source(&self, _: &Manifest, _: &ToolTable) -> Source {
        Source::Vendor
    }

    fn follows(&self) -> &'static [&'static str] {
        &["tensorflow", "cuda"]
    }

    fn vendor_downloads(
        &self,
        resolver: &Resolver<'_>,
        table: &ToolTable,
        _: &Lock,
    ) -> Result<Vec<Download>> {
        windows::require_platform(resolver.manifest, self.name())?;
        resolve::downloads(resolver, table)
    }

    fn vendor_packages(&self, manifest: &Manifest, downloads: &[&Download]) -> Result<Vec<Package>> {
        Ok(payload::packages(manifest, downloads))
    }

    fn check_location(&self, manifest: &Manifest, location: &Location) -> Result<()> {
        windows::require_platform(manifest, self.name())?;
        // Bazel has cmd echo the variables unquoted, in the local code page, and splits them at commas.
        windows::require_path("MSVC under Bazel", location, ",&")?;
        if location.runs_at.len() > MAX_PREFIX {
            let reason = format!("past {MAX_PREFIX} characters, cl.exe cannot open the SDK's headers");
            return Err(windows::bad_path(location, &reason));
        }
        if asks_for_v140(manifest) { check_v140_path(location) } else { Ok(()) }
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let layout = Layout::of(site.tree)?;
        site.require(self.name(), layout.required())?;
        if layout.vc == VC_2015 {
            check_v140_path(site.location)?;
        } else {
            site.out.folder(&format!("{}/Redist", layout.vc))?;
        }
        add_runtime(site, &layout)?;

        let variables = variables(site, &layout);
        add_scripts(site, &layout, &variables)?;
        variables.into_iter().for_each(|(name, value)| site.env.set(name, value));
        layout.path().iter().for_each(|folder| site.env.add_to_path(folder));
        site.env.set_path("BAZEL_VC", layout.vc);
        // The machine's own would name a toolset or an SDK that is not in the prefix.
        site.env.set("BAZEL_VC_FULL_VERSION", "");
        site.env.set("BAZEL_WINSDK_FULL_VERSION", "");
        // So that setuptools takes this compiler, and does not look for one in the registry.
        site.env.set("DISTUTILS_USE_SDK", "1");
        site.env.set("MSSdk", "1");
        Ok(())
    }
}

/// A toolset that only a user's catalogue implies is caught later, by `finish`.
fn asks_for_v140(manifest: &Manifest) -> bool {
    let version = |manifest: &Manifest| manifest.msvc.as_ref()?.version.clone();
    let implied = || version(&check::complete(manifest, &Catalog::load(&[]).ok()?).ok()?);
    version(manifest).or_else(implied).is_some_and(|version| {
        version.as_str().eq_ignore_ascii_case("v140") || version.numbers().starts_with(&[14, 0])
    })
}

fn check_v140_path(location: &Location) -> Result<()> {
    let signs = [&["2017"][..], &["2019"], &["MSBuild", "BuildTools"]];
    match signs.iter().find(|words| words.iter().all(|word| location.runs_at.contains(word))) {
        Some(words) => {
            let reason = format!("by the `{}` in it, Bazel would take v140 for a newer toolset", words[0]);
            Err(windows::bad_path(location, &reason))
        }
        None => Ok(()),
    }
}

/// Puts the C++ runtime beside the compiler: Bazel starts `link.exe` without the toolset's PATH, and
/// a fresh Windows has no runtime of its own.
fn add_runtime(site: &mut Site<'_>, layout: &Layout) -> Result<()> {
    let redist = site.tree.inside(&format!("{}/redist", layout.vc)).map(|node| names::split(&node.path));
    let is_desktop = |folder: &&str| {
        let folder = folder.to_lowercase();
        let rest = &folder[layout.vc.len()..];
        rest.split('/').any(|part| part == "x64") && !rest.contains("onecore") && !rest.contains("spectre")
    };
    let holders = redist.filter(|(_, name)| name.eq_ignore_ascii_case(RUNTIME[0]));
    let source = holders.map(|(folder, _)| folder).find(is_desktop).unwrap_or(&layout.bin);
    let beside_compiler = |name: &str| format!("{}/{name}", layout.bin);
    let absent = RUNTIME.iter().filter(|name| !site.has(&beside_compiler(name)));
    site.require("msvc", absent.map(|name| format!("{source}/{name}")))?;

    // v140 has this one beside the x86 compiler only.
    let metadata = Some(format!("{}/bin/vcmeta.dll", layout.vc)).filter(|path| site.has(path));
    for path in site.tree.children(source).map(|name| format!("{source}/{name}")).chain(metadata) {
        let copy = beside_compiler(names::split(&path).1);
        if path.to_lowercase().ends_with(".dll") && !site.has(&copy) {
            site.copy(&path, &copy)?;
        }
    }
    Ok(())
}

/// What Microsoft's own `vcvarsall.bat` would set, apart from PATH.
fn variables(site: &Site<'_>, layout: &Layout) -> Vec<(&'static str, String)> {
    vec![
        ("INCLUDE", folder_list(site, &layout.include())),
        ("LIB", folder_list(site, &layout.lib())),
        ("VCINSTALLDIR", site.env.in_prefix(&format!("{}/", layout.vc))),
        ("VSCMD_ARG_TGT_ARCH", "x64".to_owned()),
        ("WindowsSdkDir", site.env.in_prefix(&format!("{KITS}/"))),
        ("WindowsSDKVersion", format!("{}\\", layout.sdk)),
    ]
}

fn folder_list(site: &Site<'_>, folders: &[String]) -> String {
    let present = folders.iter().filter(|folder| site.has(folder));
    present.map(|folder| site.env.in_prefix(folder)).collect::<Vec<_>>().join(";")
}

/// Bazel calls `vcvarsall.bat`, and nvcc `vcvars64.bat`.
fn add_scripts(site: &mut Site<'_>, layout: &Layout, variables: &[(&str, String)]) -> Result<()> {
    for (script, takes_target) in [(&layout.vcvarsall, true), (&layout.vcvars64, false)] {
        let up = vec![".."; script.matches('/').count()].join("\\");
        let path = folder_list(site, &layout.path());
        let context = context! { up, takes_target, path, variables => Serde(variables) };
        let text = templates::render(include_str!("../../../templates/vcvars.bat.j2"), context)?;
        site.out.bytes(
            script,
            FileInfo::PLAIN,
            text.replace(PREFIX, "%TFENV_ROOT%").replace('\n', "\r\n"),
        )?;
    }
    Ok(())
}
