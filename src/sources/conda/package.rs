//! Conda packages, unpacked as conda would.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use rattler_conda_types::package::FileMode;
use rattler_conda_types::{PackageName, PackageRecord};

use super::info::Info;
use super::relocate::Relocating;
use crate::base::{Advise, HashedFile, paths, refuse};
use crate::fetch::settings::channel_url;
use crate::fetch::{Artifact, Origin};
use crate::model::layout::{CONDA, INSTALL_BASES};
use crate::model::{CondaPackage, Group, Interpreter, Location, Lock, Terms, ToolName};
use crate::sources::{Package, Recipe, entry_point};
use crate::unpack::{self, FAR_FUTURE, FileInfo, Member, Members, Visitor, Writer};

/// In the config files of conda-forge's newer Clangs. That folder has Bazel's protobuf and Abseil, which would
/// win over TensorFlow's own, so `[clang]` does without the line.
const CLANG_INCLUDE_OPTION: &str = "-isystem <CFGDIR>/../include\n";

/// The name under which a package's [`Info`] is kept with its originals. Nothing under `info` is installed.
const KEPT_INFO: &str = "info/tfenv.json";

/// In dependency order, which is how conda decides between packages that hold the same path.
pub fn packages(lock: &Lock) -> Result<Vec<Package>> {
    let record = |pin: &CondaPackage| {
        let name = PackageName::new_unchecked(&pin.name);
        let record = PackageRecord::new(name, rattler_conda_types::Version::major(0), "0".parse()?);
        anyhow::Ok(PackageRecord { depends: pin.depends.clone(), ..record })
    };
    let ordered = PackageRecord::sort_topologically(lock.conda.iter().map(record).collect::<Result<_>>()?);
    let python = Interpreter::of_conda(lock);
    let package = |pin: &CondaPackage| {
        let file = paths::clean(&pin.file).advise("the lock is damaged: delete it and run `tfenv lock`")?;
        let url = channel_url(&pin.channel)?.join(&format!("./{file}"))?;
        let name = paths::split(&pin.file).1.to_owned();
        // Not only those under `noarch/` go into Python's own folders: abi3 packages do too.
        let needs_python = pin.depends.iter().any(|name| name == "python");
        Ok(Package {
            group: Group::Conda,
            name: pin.name.clone(),
            version: pin.version.clone(),
            artifacts: vec![Artifact {
                name,
                sha256: pin.sha256,
                size: pin.size,
                origin: Origin::CondaChannel(url),
            }],
            terms: pin.license.as_deref().and_then(Terms::of_nvidia),
            recipe: Box::new(Conda {
                is_zip: pin.file.ends_with(".conda"),
                python: python.clone().filter(|_| needs_python),
                is_of_clang: pin.name.starts_with("clang")
                    && lock.requested.contains_key(ToolName::Clang.as_str()),
            }),
        })
    };
    let by_name: HashMap<_, _> = lock.conda.iter().map(|pin| (pin.name.as_str(), pin)).collect();
    ordered
        .iter()
        .filter_map(|record| by_name.get(record.name.as_normalized()).copied())
        .map(package)
        .collect()
}

struct Conda {
    is_zip: bool,
    python: Option<Interpreter>,
    is_of_clang: bool,
}

impl Recipe for Conda {
    fn identity(&self) -> serde_json::Value {
        serde_json::json!([
            if self.is_of_clang { "clang" } else { "conda" },
            self.python.as_ref().map(|python| (python.site_packages(python.home), python.base_program()))
        ])
    }

    fn unpack(&self, files: &[HashedFile], location: &Location, out: &mut Writer) -> Result<()> {
        let info = Info::read(&|visitor| self.read(&files[0], "info-", visitor))?;
        out.keep_original(KEPT_INFO, FileInfo::PLAIN, &mut serde_json::to_vec(&info)?.as_slice())?;
        self.install(&info, &|visitor| self.read(&files[0], "pkg-", visitor), location, out)
    }

    fn relocate(
        &self,
        originals: Members<'_>,
        _: &[HashedFile],
        location: &Location,
        out: &mut Writer,
    ) -> Result<()> {
        let info = unpack::gather(|name| name == KEPT_INFO, originals)?.remove(KEPT_INFO).unwrap_or_default();
        self.install(&serde_json::from_slice(&info)?, originals, location, out)
    }
}

impl Conda {
    /// A `.conda` is a zip of two tars, `info-` and `pkg-`. A `.tar.bz2` holds both in one.
    fn read(&self, file: &HashedFile, part: &str, visitor: &mut dyn Visitor) -> Result<()> {
        if !self.is_zip {
            return unpack::read(file, visitor);
        }
        let mut found = false;
        unpack::read_files(
            file,
            |name| name.starts_with(part) && name.ends_with(".tar.zst"),
            |_, content| {
                found = true;
                unpack::tar::read(BufReader::with_capacity(128 << 10, content), visitor)
            },
        )?;
        ensure!(found, "it is no conda package, as it holds no {part}*.tar.zst");
        Ok(())
    }

    fn install(
        &self,
        info: &Info,
        members: Members<'_>,
        location: &Location,
        out: &mut Writer,
    ) -> Result<()> {
        let python = self.python.as_ref().filter(|_| info.is_noarch_python);
        // Windows takes `/` too, and a `\` could start an escape in the file it is put into.
        let prefix = location.platform.with_slashes(&location.path(CONDA));
        members(&mut Payload { out, location, python, prefix, info, is_of_clang: self.is_of_clang })?;

        let Some(python) = python else { return Ok(()) };
        for entry in &info.entry_points {
            let path = format!("{}/{}", python.scripts(CONDA), entry.command);
            let body = entry_point::body(entry)?;
            if location.platform.is_windows() {
                out.bytes(&format!("{path}-script.py"), FileInfo::PLAIN, body)?;
                out.bytes(
                    &format!("{path}.bat"),
                    FileInfo::PLAIN,
                    "@\"%~dp0..\\python.exe\" \"%~dpn0-script.py\" %*\r\n",
                )?;
            } else {
                out.embed_prefix(&path);
                out.bytes(
                    &path,
                    FileInfo::PROGRAM,
                    entry_point::shebang(&python.base_program(), location) + &body,
                )?;
            }
        }
        Ok(())
    }
}

struct Payload<'a> {
    out: &'a mut Writer,
    location: &'a Location,
    /// Set for a `noarch: python` package.
    python: Option<&'a Interpreter>,
    prefix: String,
    info: &'a Info,
    is_of_clang: bool,
}

fn place(name: &str, python: Option<&Interpreter>) -> Option<String> {
    let (top, rest) = name.split_once('/').unwrap_or((name, ""));
    Some(match (top, python) {
        ("" | "info", _) => return None,
        ("site-packages", Some(python)) => format!("{}/{rest}", python.site_packages(CONDA)),
        ("python-scripts", Some(python)) => format!("{}/{rest}", python.scripts(CONDA)),
        _ => format!("{CONDA}/{name}"),
    })
}

impl Visitor for Payload<'_> {
    fn wants(&self, _: &str) -> bool {
        true
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let python = self.python;
        let Member::File(mut info, content) = member else {
            return self.out.placing(|name| place(name, python)).visit(name, member);
        };
        let name = paths::clean(name)?;
        let Some(path) = place(&name, python) else { return Ok(()) };
        if paths::below(&path, INSTALL_BASES).is_some() {
            info.modified = Some(UNIX_EPOCH + FAR_FUTURE);
        }
        if self.info.no_link.contains(&name) {
            self.out.never_link(&path);
        }
        // As in conda, binary files are left alone on Windows, where libraries are found by PATH.
        let applies = |(text, mode): &&(String, FileMode)| {
            !text.is_empty() && (*mode == FileMode::Text || !self.location.platform.is_windows())
        };
        let placeholder = self.info.placeholders.get(&name).filter(applies);
        let content: &mut dyn Read = match placeholder {
            Some(_) => &mut self.out.keep_original(&name, info, content)?,
            None => content,
        };
        let content: &mut dyn Read = match self.is_of_clang && name.ends_with(".cfg") {
            true => &mut Relocating::new(content, CLANG_INCLUDE_OPTION, "", false),
            false => content,
        };
        let Some((placeholder, mode)) = placeholder else { return self.out.file(&path, info, content) };
        let is_binary = *mode == FileMode::Binary;
        if is_binary && self.prefix.len() > placeholder.len() {
            refuse!("{name} has room for a path of {} bytes, and {} is longer", placeholder.len(), self.prefix;
                "pass a shorter --prefix");
        }
        self.out.embed_prefix(&path);
        self.out.file(&path, info, &mut Relocating::new(content, placeholder, &self.prefix, is_binary))
    }
}
