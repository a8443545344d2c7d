//! An installed prefix, opened to run its programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::check::{Part, Stack};
use crate::env::Resolved;
use crate::error::Advise;
use crate::fetch::settings::variable;
use crate::location::Location;
use crate::lock::Lock;
use crate::manifest::Manifest;
use crate::platform::Platform;
use crate::prefix::Prefix;
use crate::prefix::receipt::Receipt;
use crate::tools::tensorflow::output_root;
use crate::{refuse, tools};

pub const DRIVER_ADVICE: &str =
    "install NVIDIA's driver, or build TensorFlow 1.15 or later, which needs none";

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

    /// On Windows before 1.15, a GPU build imports what it has compiled, and that wants the driver.
    pub fn lacks_driver_to_build(&self) -> bool {
        let stack = Stack::locked(&self.manifest, &self.lock);
        let loads_it = stack.gpu && stack.get(Part::Tensorflow).is_some_and(|v| v.is_before(&[1, 15]));
        let mut folders = self.path().chain(self.system_path());
        self.platform().is_windows() && loads_it && !folders.any(|folder| folder.join("nvcuda.dll").exists())
    }

    /// The folders that the system itself puts on PATH.
    pub fn system_path(&self) -> [PathBuf; 3] {
        let windows = PathBuf::from(variable("SystemRoot").unwrap_or(r"C:\Windows".to_owned()));
        self.platform().pick(
            ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from),
            [windows.join("System32"), windows.join(r"System32\WindowsPowerShell\v1.0"), windows],
        )
    }

    /// A short folder for temporary files, beside Bazel's output. Windows' own holds the user's name.
    pub fn plain_temp(&self) -> Result<PathBuf> {
        let Some(root) = output_root(&self.manifest, &self.location)? else {
            return Ok(std::env::temp_dir());
        };
        let folder = PathBuf::from(self.platform().native(&format!("{root}/t")));
        fs_err::create_dir_all(&folder)
            .advise("set `output-root` under [tensorflow] to a folder of yours")?;
        Ok(folder)
    }

    /// The bash that Bazel uses.
    pub fn bash(&self) -> String {
        self.variable("BAZEL_SH").unwrap_or_else(|| "bash".to_owned())
    }
}

/// Whether Bazel can work under `path`.
pub fn is_plain(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().all(u8::is_ascii_graphic)
}

/// The folders of the PATH that tfenv itself was started with.
pub fn inherited_path() -> Vec<PathBuf> {
    std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect()
}
