//! The system that a prefix is for. It is a value, so any host can reason about any target.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The operating system and processor that the toolchain runs on.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum,
)]
pub enum Platform {
    #[serde(rename = "linux-x86_64")]
    #[value(name = "linux-x86_64")]
    Linux,
    #[serde(rename = "windows-x86_64")]
    #[value(name = "windows-x86_64")]
    Windows,
}

impl Platform {
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Linux };

    pub fn is_windows(self) -> bool {
        self == Self::Windows
    }

    /// Chooses between what holds on Linux and what holds on Windows.
    pub fn pick<T>(self, linux: T, windows: T) -> T {
        if self.is_windows() { windows } else { linux }
    }

    /// The file name of the program `name`.
    pub fn exe(self, name: &str) -> String {
        format!("{name}{}", self.pick("", ".exe"))
    }

    /// A `/`-separated path with this platform's separators.
    pub fn native(self, path: &str) -> String {
        path.replace('/', self.pick("/", "\\"))
    }

    /// What separates the entries of `PATH`.
    pub fn list_separator(self) -> &'static str {
        self.pick(":", ";")
    }

    /// The form in which two file or variable names compare equal if the platform takes them as one.
    pub fn fold(self, name: &str) -> String {
        if self.is_windows() { name.to_lowercase() } else { name.to_owned() }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.pick("linux-x86_64", "windows-x86_64"))
    }
}
