//! A scratch folder in which the real binary runs, cut off from the user's settings and the network.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{TFENV, from_ci, run};
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr};

pub struct Sandbox {
    folder: tempfile::TempDir,
    /// `None` unsets the variable.
    variables: Vec<(String, Option<OsString>)>,
}

impl Sandbox {
    /// Only loopback can be reached: every other host goes to a proxy that is not there.
    pub fn new() -> Self {
        let mut sandbox = Self::bare();
        sandbox.set("TFENV_CACHE_DIR", sandbox.path("cache"));
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
            sandbox.unset(&name.to_lowercase()).set(name, "http://127.0.0.1:9");
        }
        sandbox.unset("no_proxy").set("NO_PROXY", "127.0.0.1,localhost").unset("PIP_INDEX_URL");
        sandbox.set("TFENV_RETRY_SECONDS", "3");
        sandbox.set("HOME", sandbox.path("home")).unset("XDG_CONFIG_HOME").unset("XDG_STATE_HOME");
        sandbox.set("PIP_CONFIG_FILE", "/dev/null").unset("CONDARC").unset("NETRC");
        sandbox
    }

    /// With the package registries, and a cache that all such tests share.
    pub fn online() -> Self {
        let mut sandbox = Self::bare();
        sandbox.set("TFENV_CACHE_DIR", from_ci("TFENV_TEST_DIR").join("cache"));
        sandbox
    }

    /// With the network, and with the cache and the config file of whoever runs the tests.
    pub fn with_the_user_s_settings() -> Self {
        Self { variables: Vec::new(), ..Self::bare() }
    }

    fn bare() -> Self {
        let folder = tempfile::Builder::new().prefix("tfenv").tempdir().unwrap();
        let mut sandbox = Self { folder, variables: Vec::new() };
        let config = sandbox.write("config.toml", "");
        sandbox.set("TFENV_CONFIG", config).unset("TFENV_PREFIX").unset("PYTHONDONTWRITEBYTECODE");
        sandbox.unset("TFENV_LINK_MODE");
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.variables.push((name.to_owned(), Some(value.into())));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.push((name.to_owned(), None));
        self
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs_err::read_to_string(self.path(relative)).unwrap()
    }

    /// `program`, to be run in this folder with its variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).stdin(Stdio::null());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn tfenv(&self, arguments: &[&str]) -> Outcome {
        run(self.command(TFENV).args(arguments))
    }

    pub fn tfenv_in(&self, folder: &str, arguments: &[&str]) -> Outcome {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        run(self.command(TFENV).args(arguments).current_dir(self.path(folder)))
    }

    /// Starts tfenv, and leaves it running.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(TFENV);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Running { said: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// Writes `manifest.toml` and provisions it to `.tfenv`.
    pub fn provision(&self, manifest: &str) -> Outcome {
        self.write("manifest.toml", manifest);
        self.tfenv(&["provision"])
    }

    /// The cross-built `tfenv.exe`, under Wine.
    pub fn tfenv_exe(&self, arguments: &[&str]) -> Outcome {
        run(self.command("wine").arg(from_ci("TFENV_TEST_EXE")).args(arguments))
    }

    /// Runs the lines of a batch file in Wine's cmd.
    pub fn batch(&self, lines: &str) -> Outcome {
        self.write("test.bat", format!("@echo off\n{lines}\n").replace('\n', "\r\n"));
        let mut outcome = run(self.command("wine").args(["cmd", "/c", "test.bat"]));
        outcome.stdout = outcome.stdout.replace("\r\n", "\n");
        outcome
    }
}

/// A tfenv that is killed when this is dropped.
pub struct Running {
    child: Child,
    said: Lines<BufReader<ChildStderr>>,
}

impl Running {
    /// Waits for a line on stderr that holds `words`.
    #[track_caller]
    pub fn says(mut self, words: &str) -> Self {
        assert!(self.said.any(|line| line.unwrap().contains(words)), "it ended without {words:?}");
        self
    }

    /// Closes its input, and waits for it to succeed.
    #[track_caller]
    pub fn finish(mut self) {
        drop(self.child.stdin.take());
        let rest: Vec<_> = self.said.by_ref().map(Result::unwrap).collect();
        assert!(self.child.wait().unwrap().success(), "{rest:?}");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts a failure that holds every one of `words`, and a next step.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "\n{}{}", self.stdout, self.stderr);
        self.says(&["help:"]).says(words)
    }

    /// Asserts that stdout or stderr holds every one of `words`.
    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(all.contains(word), "no {word:?} in:\n{all}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
