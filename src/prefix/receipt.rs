//! What a prefix knows of itself. All of it lies in one folder, the record, which a commit swaps last.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::env::Environment;
use crate::base::{Advise, Document, Format, Sha256, files, is_caused_by, parallel, paths};
use crate::model::{Group, Manifest, Platform, Shipped};
use crate::unpack::Item;

/// Format 2 added the checksums, and the fields that have a default.
pub const FORMAT: u32 = 2;
const RECEIPT: &str = "receipt.json";
/// The items of each package of the receipt, and then tfenv's own. Apart, as `run` needs none.
const INVENTORY: &str = "files.json";
pub const MANIFEST: &str = "manifest.toml";
pub const LOCK: &str = "manifest.lock";
/// The size and the hash of each of the other files.
const CHECKSUMS: &str = "checksums.json";

type Checksums = BTreeMap<String, (u64, Sha256)>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    pub version: u32,
    pub platform: Platform,
    pub root: PathBuf,
    pub runs_at: String,
    /// What the `path`s of the manifest start from.
    pub manifest_folder: PathBuf,
    /// Of its file in that folder, or of a shipped manifest.
    #[serde(default)]
    pub manifest_name: Option<String>,
    /// Of everything that decides the prefix's content. While it holds, there is nothing to do.
    pub fingerprint: Sha256,
    pub environment: Environment,
    pub packages: Vec<Installed>,
    /// A file of each package. While these are there, the prefix is taken to be whole.
    #[serde(default)]
    pub samples: Vec<String>,
    /// The conda packages whose post-link scripts have run.
    #[serde(default)]
    pub post_linked: BTreeSet<String>,
    /// The files are in place, and conda's scripts, or builds of source archives, have yet to run on them.
    #[serde(default)]
    pub awaits_scripts: bool,
}

impl Receipt {
    /// The manifest that the prefix at `root` was made from, if that is known to be another than `manifest`.
    pub fn other_manifest(&self, manifest: &Manifest, root: &Path) -> Option<String> {
        let name = self.manifest_name.as_ref()?;
        // A project that has been moved has taken its prefix along.
        let is_elsewhere =
            self.root == root && self.manifest_folder != manifest.folder && Shipped::named(name).is_none();
        match is_elsewhere {
            true => Some(self.manifest_folder.join(name).display().to_string()),
            false => (name != manifest.file_name()).then(|| name.clone()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Installed {
    pub group: Group,
    pub name: String,
    pub version: String,
    pub fingerprint: Sha256,
    pub artifacts: Vec<Sha256>,
    pub embeds_prefix: bool,
    pub files: usize,
    pub bytes: u64,
}

/// The error for a file of the record that is missing, or is not as it was written.
#[derive(Debug)]
struct Damaged(PathBuf);

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is damaged, as after a power cut", self.0.display())
    }
}

impl std::error::Error for Damaged {}

/// Turns the error for a damaged record into `None`.
pub fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if is_caused_by::<Damaged>(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// The folder that holds a receipt, the inventory, and copies of the manifest and the lock.
pub struct Record(pub PathBuf);

impl Record {
    /// All of it is on the disk by the time that this returns.
    pub fn write(&self, receipt: &Receipt, inventory: &[&[Item]], manifest: &str, lock: &str) -> Result<()> {
        fs_err::create_dir_all(&self.0)?;
        let (receipt, inventory) = (serde_json::to_vec(receipt)?, serde_json::to_vec(inventory)?);
        let mut contents = vec![
            (RECEIPT, &receipt[..]),
            (INVENTORY, &inventory),
            (MANIFEST, manifest.as_bytes()),
            (LOCK, lock.as_bytes()),
        ];
        let checksum =
            |(name, content): &(&str, &[u8])| (name.to_string(), (content.len() as u64, Sha256::of(content)));
        let checksums = serde_json::to_vec(&Checksums::from_iter(contents.iter().map(checksum)))?;
        contents.push((CHECKSUMS, &checksums));
        // Side by side, so that they wait for the disk together.
        parallel::try_map(&contents, contents.len(), |(name, content)| {
            let mut file = fs_err::File::create(self.0.join(name))?;
            file.write_all(content).and_then(|()| file.sync_all())
        })?;
        files::sync_folder(&self.0);
        Ok(())
    }

    pub fn receipt(&self) -> Result<Receipt> {
        let receipt = self.read_json::<Receipt>(RECEIPT);
        // A later format may have neither these fields nor these checksums.
        let stated = || serde_json::from_slice(&fs_err::read(self.0.join(RECEIPT)).ok()?).ok();
        let format = receipt.as_ref().ok().map(|receipt| Format { version: receipt.version }).or_else(stated);
        format.iter().try_for_each(|format| format.require("this prefix", FORMAT))?;
        receipt
    }

    pub fn inventory(&self) -> Result<Vec<Vec<Item>>> {
        let inventory: Vec<Vec<Item>> = self.read_json(INVENTORY)?;
        // These paths get moved and deleted, so they are not taken on trust.
        if inventory.iter().flatten().any(|item| paths::parts(&item.path).is_err()) {
            return self.damaged(INVENTORY);
        }
        Ok(inventory)
    }

    /// The copy of [`MANIFEST`] or [`LOCK`].
    pub fn document(&self, name: &str) -> Result<Document> {
        let text = String::from_utf8(self.read(name)?).or_else(|_| self.damaged(name))?;
        Ok(Document::new(self.0.join(name).display().to_string(), text))
    }

    /// Checks all but the receipt. Of the inventory, which is large, only the size is checked.
    pub fn check(&self) -> Result<()> {
        let size = files::if_present(fs_err::metadata(self.0.join(INVENTORY)))?.map(|found| found.len());
        if self.checksums()?.is_some_and(|sums| sums.get(INVENTORY).map(|(size, _)| *size) != size) {
            return self.damaged(INVENTORY);
        }
        self.read(MANIFEST).and(self.read(LOCK)).map(drop)
    }

    pub fn written(&self) -> Result<SystemTime> {
        Ok(fs_err::metadata(self.0.join(RECEIPT))?.modified()?)
    }

    fn checksums(&self) -> Result<Option<Checksums>> {
        let bytes = files::if_present(fs_err::read(self.0.join(CHECKSUMS)))?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).or_else(|_| self.damaged(CHECKSUMS))).transpose()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let Some(bytes) = files::if_present(fs_err::read(self.0.join(name)))? else {
            return self.damaged(name);
        };
        let is_sound = match self.checksums()? {
            Some(sums) => sums.get(name).is_some_and(|(_, sha256)| *sha256 == Sha256::of(&bytes)),
            // Format 1 has none. What a power cut leaves is empty, or zeros.
            None => bytes.first().is_some_and(|byte| *byte != 0),
        };
        if is_sound { Ok(bytes) } else { self.damaged(name) }
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(&self.read(name)?).or_else(|_| self.damaged(name))
    }

    fn damaged<T>(&self, name: &str) -> Result<T> {
        let command = if name == INVENTORY { "verify --repair" } else { "provision" };
        Err(Damaged(self.0.join(name)))
            .advise(format_args!("run `tfenv {command}`, which rebuilds the record and keeps your files"))
    }
}
