//! The record of one installed file, link or folder.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// The start of 2100: the modification time of files that must seem to come from the future.
pub const FAR_FUTURE: Duration = Duration::from_secs(4_102_444_800);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// Relative to the prefix, with `/` separators.
    pub path: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Folder,
    Link(String),
    File {
        size: u64,
        blake3: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executable: bool,
        /// Whether its modification time must stay in the far future.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        postdated: bool,
    },
}

impl Kind {
    pub fn size(&self) -> u64 {
        if let Self::File { size, .. } = self { *size } else { 0 }
    }

    /// Whether this is a file with the hash of `content`.
    pub fn has_hash_of(&self, content: impl Read) -> std::io::Result<bool> {
        let hash = blake3::Hasher::new().update_reader(content)?.finalize();
        Ok(matches!(self, Self::File { blake3, .. } if hash.to_hex().as_str() == blake3))
    }

    /// Whether `path` holds this content. Its mode and times do not count.
    pub fn has_content_of(&self, path: &Path) -> std::io::Result<bool> {
        Ok(match self {
            Self::Folder => path.symlink_metadata().is_ok_and(|found| found.is_dir()),
            Self::Link(target) => path.read_link().is_ok_and(|found| found == Path::new(target)),
            Self::File { size, .. } => {
                path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == *size)
                    && self.has_hash_of(fs_err::File::open(path)?)?
            }
        })
    }

    /// Whether `path` has the execute bit and the modification time that this needs to work.
    pub fn has_attributes_of(&self, path: &Path) -> std::io::Result<bool> {
        let (Self::File { executable: true, .. } | Self::File { postdated: true, .. }) = self else {
            return Ok(true);
        };
        let found = fs_err::metadata(path)?;
        #[cfg(unix)]
        if let Self::File { executable: true, .. } = self
            && std::os::unix::fs::MetadataExt::mode(&found) & 0o100 == 0
        {
            return Ok(false);
        }
        // A file system may clamp the date, so any time in the future will do.
        Ok(!matches!(self, Self::File { postdated: true, .. }) || found.modified()? > SystemTime::now())
    }
}
