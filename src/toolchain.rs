//! An installed prefix, opened to run its programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::env::Resolved;
use crate::fetch::settings::variable;
use crate::location::Location;
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::platform::Platform;
use crate::prefix::Prefix;
use crate::prefix::receipt::Receipt;
use crate::{refuse, tools};

pub struct Toolchain {
    pub prefix: Prefix,
    pub receipt: Receipt,
    pub location: Location,
    pub manifest: Manifest,
    pub lock: Lock,
    pub environment: Resolved,
}

impl Toolchain {
    pub fn open(prefix: Prefix) -> Result<Self> {
        let (receipt, location) = prefix.usable()?;
        let (manifest, lock) = prefix.sources(&receipt)?;
        let environment = receipt.environment.resolve(&location);
        Ok(Self { prefix, receipt, location, manifest, lock: Lock::parse(&lock)?, environment })
    }

    pub fn platform(&self) -> Platform {
        self.location.platform
    }

    pub fn require_host(&self) -> Result<()> {
        if self.platform() != Platform::HOST {
            refuse!("this prefix is for {}", self.platform(); "run this command there");
        }
        Ok(())
    }

    pub fn has(&self, tool: &str) -> bool {
        tools::requested(&self.manifest).any(|(requested, _)| requested.name() == tool)
    }

    /// The value that the prefix's programs see.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment.set.get(name).cloned().or_else(|| variable(name))
    }

    /// The prefix's part of PATH, as this machine sees it.
    pub fn path(&self) -> impl Iterator<Item = PathBuf> {
        self.receipt.environment.path().map(|folder| self.prefix.root.join(Platform::HOST.native(folder)))
    }

    /// A command in the prefix's environment that can ask no question.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Result<Command> {
        let mut command = self.environment.command(program)?;
        command.current_dir(folder).stdin(Stdio::null());
        Ok(command)
    }

    /// The bash that Bazel uses.
    pub fn bash(&self) -> String {
        self.variable("BAZEL_SH").unwrap_or_else(|| "bash".to_owned())
    }
}

/// The folders of the PATH that tfenv itself was started with.
pub fn inherited_path() -> Vec<PathBuf> {
    std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect()
}
