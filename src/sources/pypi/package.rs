//! Wheels, installed into the venv as pip would, so that pip can list, upgrade and remove them.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use anyhow::{Context, Result};
use base64::Engine;
use rattler_conda_types::package::EntryPoint;

use super::source_archive;
use crate::base::files::read_bounded;
use crate::base::{HashedFile, Sha256, paths};
use crate::fetch::{Artifact, Origin};
use crate::model::layout::VENV;
use crate::model::{Group, Interpreter, Location, Lock, Manifest, Wheel};
use crate::sources::{Package, Recipe, entry_point};
use crate::unpack::{self, Detached, FileInfo, Member, Members, Visitor, Writer};

impl Wheel {
    pub fn is_source_archive(&self) -> bool {
        !self.file.ends_with(".whl")
    }

    pub fn artifact(&self, manifest: &Manifest) -> Artifact {
        let origin = match (&self.path, &self.url) {
            (Some(path), _) => Origin::File(manifest.locate(path)),
            (_, Some(url)) => Origin::Urls(vec![url.clone()]),
            _ => Origin::PythonIndex { index: self.index.clone(), project: self.name.clone() },
        };
        Artifact { name: self.file.clone(), sha256: self.sha256, size: self.size, origin }
    }
}

/// The hash and the size that a wheel's `RECORD` gives for a file.
pub fn record_fields(content: &[u8]) -> [String; 2] {
    let hash = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(Sha256::of(content).0);
    [format!("sha256={hash}"), content.len().to_string()]
}

/// `wheels` as packages of the venv on the Python of `lock`.
pub fn packages<'a>(
    manifest: &Manifest,
    lock: &Lock,
    wheels: impl IntoIterator<Item = &'a Wheel>,
) -> Result<Vec<Package>> {
    // On Windows a command is an .exe, and pip's wheel holds the launchers that they are made of.
    let pip = lock.wheels.iter().find(|pin| pin.name == "pip" && lock.platform.is_windows());
    let python = Interpreter::of(lock);
    let package = |pin: &Wheel| {
        let python = python.as_ref().context("the lock has wheels but no Python")?;
        Ok(Package {
            group: Group::WHEELS,
            name: pin.name.clone(),
            version: pin.version.clone(),
            artifacts: [pin].into_iter().chain(pip).map(|pin| pin.artifact(manifest)).collect(),
            terms: None,
            recipe: Box::new(WheelRecipe {
                name: pin.name.clone(),
                is_source_archive: pin.is_source_archive(),
                minor: python.minor,
                site_packages: python.site_packages(VENV),
                scripts: python.scripts(VENV),
                python: python.venv_program(),
            }),
        })
    };
    wheels.into_iter().map(package).collect()
}

struct WheelRecipe {
    name: String,
    is_source_archive: bool,
    minor: u8,
    site_packages: String,
    scripts: String,
    python: String,
}

impl WheelRecipe {
    /// `pip` is pip's own wheel, for Windows.
    fn install(
        &self,
        members: Members<'_>,
        pip: Option<&HashedFile>,
        location: &Location,
        out: &mut Writer,
    ) -> Result<()> {
        let (record, entry_points, made) = Default::default();
        let mut install = Install { wheel: self, location, out, record, entry_points, made };
        members(&mut install)?;
        install.add_commands(pip)?;
        install.write_record()
    }

    /// Where a member goes. `NAME.data/` holds what belongs outside `site-packages`.
    fn place(&self, name: &str) -> Option<String> {
        let data = name.split_once('/').filter(|(top, _)| top.ends_with(".data"));
        let Some((_, data)) = data else { return Some(format!("{}/{name}", self.site_packages)) };
        let (scheme, rest) = data.split_once('/')?;
        Some(match scheme {
            "scripts" => format!("{}/{rest}", self.scripts),
            "headers" => format!("{VENV}/include/site/python3.{}/{}/{rest}", self.minor, self.name),
            "data" => format!("{VENV}/{rest}"),
            _ => format!("{}/{rest}", self.site_packages),
        })
    }

    /// Whether the member `name`, which goes to `path`, is read and not just copied.
    fn is_read(&self, name: &str, path: &str) -> bool {
        matches!(metadata_file(name), Some("RECORD" | "entry_points.txt"))
            || paths::split(path).0 == self.scripts
    }

    /// `path` as `RECORD` gives it: from `site-packages`.
    fn recorded(&self, path: &str) -> String {
        match paths::below(path, &self.site_packages) {
            Some(rest) => rest.to_owned(),
            None => {
                "../".repeat(self.site_packages.matches('/').count())
                    + paths::below(path, VENV).unwrap_or(path)
            }
        }
    }
}

impl Recipe for WheelRecipe {
    fn identity(&self) -> serde_json::Value {
        serde_json::json!(["wheel", self.name, self.minor, self.site_packages, self.scripts, self.python])
    }

    fn runs_programs(&self) -> bool {
        self.is_source_archive
    }

    fn unpack(&self, files: &[HashedFile], location: &Location, out: &mut Writer) -> Result<()> {
        let scratch = self.is_source_archive.then(tempfile::tempdir).transpose()?;
        let built = scratch
            .as_ref()
            .map(|scratch| source_archive::build(&files[0], &self.python, location, scratch.path()));
        let wheel = built.transpose()?;
        let members = &|visitor: &mut dyn Visitor| unpack::read(wheel.as_ref().unwrap_or(&files[0]), visitor);
        self.install(members, files.get(1), location, out)
    }

    fn relocate(
        &self,
        originals: Members<'_>,
        others: &[HashedFile],
        location: &Location,
        out: &mut Writer,
    ) -> Result<()> {
        self.install(originals, others.first(), location, out)
    }
}

struct Install<'a> {
    wheel: &'a WheelRecipe,
    location: &'a Location,
    out: &'a mut Writer,
    /// The `.dist-info` folder, and the `RECORD` that came in it.
    record: Option<(String, Vec<u8>)>,
    entry_points: String,
    /// The hash and size, for `RECORD`, of the files that are not as the wheel has them.
    made: BTreeMap<String, [String; 2]>,
}

impl Visitor for Install<'_> {
    fn wants(&self, _: &str) -> bool {
        true
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let wheel = self.wheel;
        let (info, content) = match member {
            Member::File(info, content) => (info, content),
            // As with pip, a folder exists only for the files in it.
            Member::Folder => return Ok(()),
            link => return self.out.placing(|name| wheel.place(name)).visit(name, link),
        };
        let name = paths::clean(name)?;
        let Some(path) = wheel.place(&name) else { return Ok(()) };
        if !wheel.is_read(&name, &path) {
            return self.out.file(&path, info, content);
        }
        let content = self.out.keep_original(&name, info, content)?;
        match metadata_file(&name) {
            Some("RECORD") => self.record = Some((paths::split(&path).0.to_owned(), read_bounded(content)?)),
            Some("entry_points.txt") => {
                let bytes = read_bounded(content)?;
                self.entry_points = String::from_utf8_lossy(&bytes).into_owned();
                self.out.bytes(&path, info, bytes)?;
            }
            _ => {
                let mut content = std::io::BufReader::new(content);
                if !std::io::BufRead::fill_buf(&mut content)?.starts_with(b"#!python") {
                    return self.out.file(&path, FileInfo::PROGRAM, &mut content);
                }
                let script = read_bounded(content)?;
                let body = script.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
                self.out.embed_prefix(&path);
                self.make(
                    &path,
                    FileInfo::PROGRAM,
                    &[entry_point::shebang(&wheel.python, self.location).as_bytes(), body].concat(),
                )?;
            }
        }
        Ok(())
    }

    fn visit_detached(&mut self, name: &str, info: FileInfo, mut file: Box<dyn Detached>) -> Result<()> {
        let cleaned = paths::clean(name)?;
        match self.wheel.place(&cleaned).filter(|path| !self.wheel.is_read(&cleaned, path)) {
            Some(path) => self.out.detached_file(&path, info, file),
            None => self.visit(name, Member::File(info, &mut file.open()?)),
        }
    }
}

impl Install<'_> {
    fn make(&mut self, path: &str, info: FileInfo, content: &[u8]) -> Result<()> {
        self.made.insert(self.wheel.recorded(path), record_fields(content));
        self.out.bytes(path, info, content)
    }

    fn add_commands(&mut self, pip: Option<&HashedFile>) -> Result<()> {
        let wheel = self.wheel;
        for (mut entry, is_gui) in commands(&self.entry_points)? {
            // pip's wheel names this command after the Python that built the wheel.
            if wheel.name == "pip" && entry.command.starts_with("pip3.") {
                entry.command = format!("pip3.{}", wheel.minor);
            }
            let path = format!("{}/{}", wheel.scripts, self.location.platform.exe(&entry.command));
            let python =
                if is_gui { wheel.python.replace("python.exe", "pythonw.exe") } else { wheel.python.clone() };
            let (shebang, body) = (entry_point::shebang(&python, self.location), entry_point::body(&entry)?);
            let program = if self.location.platform.is_windows() {
                windows_program(
                    pip.context("the lock has no pip, whose launcher a command needs")?,
                    is_gui,
                    &shebang,
                    &body,
                )?
            } else {
                (shebang + &body).into_bytes()
            };
            self.out.embed_prefix(&path);
            self.make(&path, FileInfo::PROGRAM, &program)?;
        }
        Ok(())
    }

    fn write_record(mut self) -> Result<()> {
        let (folder, original) =
            self.record.take().context("it is no wheel, as it holds no .dist-info/RECORD")?;
        self.make(&format!("{folder}/INSTALLER"), FileInfo::PLAIN, b"tfenv\n")?;
        let mut rows = BTreeMap::new();
        for row in
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&original[..]).records()
        {
            let row = row.context("cannot read its RECORD")?;
            let field = |index| row.get(index).unwrap_or_default().to_owned();
            if let Some(path) = paths::clean(&field(0)).ok().and_then(|name| self.wheel.place(&name)) {
                rows.insert(self.wheel.recorded(&path), [field(1), field(2)]);
            }
        }
        rows.append(&mut self.made);
        let mut record = csv::Writer::from_writer(Vec::new());
        rows.iter().try_for_each(|(path, [hash, size])| record.write_record([path, hash, size]))?;
        self.out.bytes(&format!("{folder}/RECORD"), FileInfo::PLAIN, record.into_inner()?)
    }
}

/// The rest of `name`, if it lies in the wheel's `.dist-info` folder.
fn metadata_file(name: &str) -> Option<&str> {
    name.split_once('/').filter(|(top, _)| top.ends_with(".dist-info")).map(|(_, file)| file)
}

/// The commands of an `entry_points.txt`, and whether each opens a window instead of a console.
fn commands(text: &str) -> Result<Vec<(EntryPoint, bool)>> {
    let (mut section, mut commands) = ("", Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';'])) {
        if line.starts_with('[') {
            section = line;
        } else if matches!(section, "[console_scripts]" | "[gui_scripts]") {
            let without_extras = line.split('[').next().unwrap_or(line);
            let entry =
                without_extras.parse().with_context(|| format!("the entry point `{line}` is broken"))?;
            commands.push((entry, section == "[gui_scripts]"));
        }
    }
    Ok(commands)
}

/// distlib's launcher runs the interpreter in the `#!` line after it on the zip after that.
fn windows_program(pip: &HashedFile, is_gui: bool, shebang: &str, body: &str) -> Result<Vec<u8>> {
    let launcher = if is_gui { "pip/_vendor/distlib/w64.exe" } else { "pip/_vendor/distlib/t64.exe" };
    let program = unpack::read_small_files(pip, |name| name == launcher)?.into_values().next();
    let program = program.with_context(|| format!("pip's wheel holds no {launcher}"))?;
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::DEFAULT
        .compression_method(zip::CompressionMethod::Stored)
        .system(zip::System::Dos);
    archive.start_file("__main__.py", options)?;
    archive.write_all(body.as_bytes())?;
    Ok([&program, shebang.as_bytes(), &archive.finish()?.into_inner()].concat())
}
