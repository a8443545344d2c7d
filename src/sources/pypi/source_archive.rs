//! Source archives: what they require, read without running them, and building one with the prefix's own Python.

use std::process::Stdio;

use anyhow::{Context, Result};
use uv_pypi_types::ResolutionMetadata;

use crate::base::{HashedFile, refuse};
use crate::model::Location;
use crate::prefix::Prefix;
use crate::unpack;

/// From `PKG-INFO`. Older setuptools left the requirements out of that, and wrote them to `requires.txt`.
pub fn metadata(archive: &HashedFile) -> Result<ResolutionMetadata> {
    let depth = |name: &str| name.matches('/').count();
    let is_info = |name: &str| name.ends_with("/PKG-INFO") && depth(name) == 1;
    let is_requires = |name: &str| name.ends_with(".egg-info/requires.txt") && depth(name) <= 3;
    let files = unpack::read_small_files(archive, |name| is_info(name) || is_requires(name))?;
    let find =
        |is_it: &dyn Fn(&str) -> bool| files.iter().find(|(name, _)| is_it(name)).map(|(_, content)| content);
    let mut metadata = ResolutionMetadata::parse_metadata(find(&is_info).context("it has no PKG-INFO")?)?;
    if let Some(requires) = find(&is_requires).filter(|_| metadata.requires_dist.is_empty()) {
        let lines = with_markers(&String::from_utf8_lossy(requires));
        metadata.requires_dist = lines.iter().map(|line| line.parse()).collect::<Result<_, _>>()?;
    }
    Ok(metadata)
}

/// The lines of a `requires.txt`, each with the `[extra:marker]` that it stands under as its own marker.
fn with_markers(text: &str) -> Vec<String> {
    let (mut lines, mut conditions) = (Vec::new(), Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(section) => {
                let (extra, marker) = section.split_once(':').unwrap_or((section, ""));
                conditions = Vec::from_iter((!extra.is_empty()).then(|| format!("extra == '{extra}'")));
                conditions.extend((!marker.is_empty()).then(|| format!("({marker})")));
            }
            None if conditions.is_empty() => lines.push(line.to_owned()),
            None => lines.push(format!("{line}; {}", conditions.join(" and "))),
        }
    }
    lines
}

/// Has pip make a wheel of `archive` in `folder`, with no network and with only the venv's packages.
/// Every other package must be installed by now.
pub fn build(
    archive: &HashedFile,
    python: &str,
    location: &Location,
    folder: &std::path::Path,
) -> Result<HashedFile> {
    let mut environment = Prefix { root: location.root.clone() }
        .receipt()?
        .context("the prefix has no Python yet")?
        .environment;
    environment.run_activation_scripts(location, None)?;
    // pip goes by the name's ending, which a file in the cache lacks.
    let copy = format!("source.{}", if archive.name.ends_with(".zip") { "zip" } else { "tar.gz" });
    std::io::copy(&mut archive.open()?, &mut fs_err::File::create(folder.join(&copy))?)?;
    let mut pip = environment.resolve(location).command(location.path(python))?;
    pip.args(["-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "wheel"]);
    pip.args(["--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir=built", &copy]);
    let output = pip.current_dir(folder).env("PYTHONDONTWRITEBYTECODE", "1").stdin(Stdio::null()).output()?;
    let built = std::fs::read_dir(folder.join("built")).into_iter().flatten().flatten().next();
    match built.filter(|_| output.status.success()) {
        Some(wheel) => Ok(HashedFile::of(&wheel.path())?),
        None => {
            let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            refuse!("pip could not build it:\n{}", printed.trim_end();
                "add what its build needs to the manifest: Python packages under [python], or a compiler")
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sections_become_markers() {
        let lines =
            super::with_markers("six\n\n[:python_version<'3']\nenum34\n[test:os_name=='nt']\nmock>=2\n");
        assert_eq!(
            lines,
            ["six", "enum34; (python_version<'3')", "mock>=2; extra == 'test' and (os_name=='nt')"]
        );
    }
}
