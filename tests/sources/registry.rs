//! A conda channel and a Python index on loopback, standing in for conda-forge and PyPI.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Sandbox, Server, fixtures, sha256};

/// Long enough for any temporary folder, as conda-build's own is.
pub fn placeholder() -> String {
    format!("/build{}", "_placehold".repeat(24))
}

pub struct Registry {
    pub server: Server,
    pub sandbox: Sandbox,
    indexes: BTreeMap<&'static str, Value>,
    projects: BTreeMap<String, Vec<Value>>,
}

#[derive(Default)]
pub struct Conda<'a> {
    /// `NAME-VERSION`.
    pub id: &'a str,
    /// Default: linux-64.
    pub subdir: Option<&'static str>,
    pub depends: &'a [&'a str],
    pub files: &'a [(&'a str, &'a str)],
    pub license: Option<&'a str>,
    /// Makes it a `noarch: python` package with these entry points.
    pub entry_points: Option<&'a [&'a str]>,
    pub is_bzip2: bool,
}

impl Registry {
    pub fn new() -> Self {
        let (server, sandbox) = (Server::start(), Sandbox::new());
        let mirrors = format!(
            "[mirrors]\nconda-forge = ['{}']\npypi = ['{}']\n",
            server.url("channel"),
            server.url("simple")
        );
        sandbox.write("config.toml", mirrors);
        Self { server, sandbox, indexes: BTreeMap::new(), projects: BTreeMap::new() }
    }

    /// Also with a Python for both platforms, and the wheels that every venv gets.
    pub fn with_python(version: &str) -> Self {
        let mut registry = Self::new();
        let minor = version.rsplit_once('.').unwrap().0;
        let (id, program) = (format!("python-{version}"), format!("bin/python{minor}*"));
        registry.conda(&Conda {
            id: &id,
            files: &[(&program, "#!/bin/sh\necho python \"$@\"\n")],
            ..Conda::default()
        });
        let files = [
            ("python.exe", "console"),
            ("pythonw.exe", "window"),
            ("python3.dll", "library"),
            ("Lib/os.py", ""),
        ];
        registry.conda(&Conda { id: &id, subdir: Some("win-64"), files: &files, ..Conda::default() });
        let commands = "[console_scripts]\npip = pip:main\npip3.99 = pip:main\n";
        let files = [
            ("pip-20.0.dist-info/entry_points.txt", commands),
            ("pip/_vendor/distlib/t64.exe", "MZ launcher"),
        ];
        registry.wheel("pip-20.0-py3-none-any.whl", "", &files);
        registry.wheel("setuptools-50.0-py3-none-any.whl", "", &[]);
        registry
    }

    /// Files that hold the placeholder are declared so, and as binary if they hold a NUL. Names that end
    /// in `.no-link` are declared as that.
    pub fn conda(&mut self, package: &Conda<'_>) {
        let (name, version) = package.id.rsplit_once('-').unwrap();
        let subdir = package.subdir.unwrap_or("linux-64");
        let mut record = json!({ "name": name, "version": version, "build": "0", "build_number": 0,
            "depends": package.depends, "license": package.license });
        let declare = |(path, content): &(&str, &str)| {
            let mode = if content.contains('\0') { "binary" } else { "text" };
            let placeholder = content.contains(&placeholder()).then(placeholder);
            json!({ "_path": path.trim_end_matches(['*', '@']), "prefix_placeholder": placeholder, "file_mode": mode,
                "no_link": path.ends_with(".no-link") })
        };
        let mut info = vec![(
            "info/paths.json",
            json!({ "paths": package.files.iter().map(declare).collect::<Vec<_>>() }),
        )];
        if let Some(entry_points) = package.entry_points {
            record["noarch"] = json!("python");
            let links = json!({ "type": "python", "entry_points": entry_points });
            info.push(("info/link.json", json!({ "noarch": links, "package_metadata_version": 1 })));
        }
        info.push(("info/index.json", record.clone()));
        let info: Vec<_> = info.iter().map(|(name, json)| (*name, json.to_string())).collect();
        let info: Vec<_> = info.iter().map(|(name, text)| (*name, text.as_str())).collect();

        let (section, extension, bytes) = if package.is_bzip2 {
            // The metadata last, where it is least convenient.
            ("packages", "tar.bz2", fixtures::bzip2(&fixtures::tar(&[package.files, &info].concat())))
        } else {
            let part = |entries| fixtures::zstd(&fixtures::tar(entries));
            let parts = [("pkg-x.tar.zst", part(package.files)), ("info-x.tar.zst", part(&info))];
            ("packages.conda", "conda", fixtures::zip_with(zip::CompressionMethod::Stored, &parts))
        };
        let file = format!("{}-0.{extension}", package.id);
        (record["sha256"], record["size"]) = (json!(sha256(&bytes)), json!(bytes.len()));
        self.server.put(&format!("channel/{subdir}/{file}"), bytes);
        let index = self.indexes.entry(subdir).or_default();
        index[section][&file] = record;
        self.server.put(
            &format!("channel/{subdir}/repodata.json.zst"),
            fixtures::zstd(index.to_string().as_bytes()),
        );
    }

    /// `metadata` is the lines of METADATA after the name and version.
    pub fn wheel(&mut self, file: &str, metadata: &str, files: &[(&str, &str)]) {
        let [name, version, ..] = file.split('-').collect::<Vec<_>>()[..] else {
            panic!("{file} is no wheel")
        };
        let (about, record) =
            (format!("{name}-{version}.dist-info/METADATA"), format!("{name}-{version}.dist-info/RECORD"));
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}");
        let listed = files.iter().map(|(path, _)| *path).chain([&*about, &*record]);
        let listed: String = listed.map(|path| format!("{path},,\n")).collect();
        self.list(name, file, fixtures::zip(&[files, &[(&about, &metadata), (&record, &listed)]].concat()));
    }

    pub fn list(&mut self, project: &str, file: &str, bytes: Vec<u8>) {
        let entry = json!({ "filename": file, "url": format!("../../files/{file}"), "hashes": { "sha256": sha256(&bytes) }, "size": bytes.len() });
        self.server.put(&format!("files/{file}"), bytes);
        self.projects.entry(project.to_owned()).or_default().push(entry);
        self.amend(project, |_| {});
    }

    /// Changes the index's entry for the file of `project` that was listed last.
    pub fn amend(&mut self, project: &str, change: impl FnOnce(&mut Value)) {
        let files = self.projects.get_mut(project).unwrap();
        change(files.last_mut().unwrap());
        self.server.put(&format!("simple/{project}/"), json!({ "files": files }).to_string());
    }

    /// Locks `manifest`, and returns the file names that its lock pins.
    #[track_caller]
    pub fn lock(&self, manifest: &str, arguments: &[&str]) -> Vec<String> {
        self.sandbox.write("manifest.toml", manifest);
        self.sandbox.tfenv(&[&["lock"], arguments].concat()).ok();
        let lock = self.sandbox.read("manifest.lock");
        let files = lock
            .lines()
            .filter_map(|line| line.strip_prefix("file = \"")?.trim_end_matches('"').rsplit('/').next());
        files
            .filter(|file| !["python-", "pip-", "setuptools-"].iter().any(|seed| file.starts_with(seed)))
            .map(String::from)
            .collect()
    }
}
