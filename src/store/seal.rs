//! Files in the cache that nobody else can forge.
//!
//! No lock vouches for a list of unpacked files, and others may write to a cache or hand one over. So each
//! list starts with a keyed hash, whose key lies outside the cache, where only its user can read it.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::files;

pub struct Seal([u8; blake3::KEY_LEN]);

impl Seal {
    /// This user's, which is made on first use.
    pub fn load() -> Result<Self> {
        let home = dirs::state_dir().or_else(dirs::data_local_dir).context("this user has no home folder")?;
        let folder = home.join("tfenv");
        let path = folder.join("store-key");
        let read = || Some(Self(std::fs::read(&path).ok()?.try_into().ok()?));
        if let Some(seal) = read() {
            return Ok(seal);
        }
        let mut key = [0; blake3::KEY_LEN];
        getrandom::fill(&mut key).map_err(|error| anyhow!("cannot make a key: {error}"))?;
        fs_err::create_dir_all(&folder)?;
        // Only its owner may read a temporary file.
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(&key)?;
        files::persist(draft, &path)?;
        Ok(Self(key))
    }

    /// A file name for `subject` that differs between users, so that they do not replace each other's files.
    pub fn name(&self, subject: &str) -> String {
        format!("{:.32}", self.hash(subject, b"name").to_hex().as_str())
    }

    pub fn write(&self, path: &Path, subject: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value)?;
        files::write_atomically(path, [self.hash(subject, &json).as_bytes(), &json[..]].concat())
    }

    /// `None` unless this user wrote the file for this `subject`.
    pub fn read<T: DeserializeOwned>(&self, path: &Path, subject: &str) -> Option<T> {
        let bytes = files::read_bounded(std::fs::File::open(path).ok()?).ok()?;
        let (stated, json) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (self.hash(subject, json) == *stated).then(|| serde_json::from_slice(json).ok())?
    }

    fn hash(&self, subject: &str, content: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(subject.as_bytes()).update(b"\0").update(content).finalize()
    }
}
