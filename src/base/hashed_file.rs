//! A file that can only be read as it was when it was hashed.
//!
//! Others may write to a cache, or to a `path`, between the check of a hash and the unpacking. So the pass
//! that takes the SHA-256 also notes a quick hash of each block, and no block is handed out that differs.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use sha2::Digest;

use super::parallel::lock;
use super::{Sha256, refuse};

const BLOCK: u64 = 64 << 10;

#[derive(Clone, Debug)]
pub struct HashedFile {
    /// What it is called where it came from. In a cache, its path does not tell.
    pub name: String,
    pub path: PathBuf,
    pub sha256: Sha256,
    pub size: u64,
    blocks: Arc<[blake3::Hash]>,
}

impl HashedFile {
    pub fn of(path: &Path) -> io::Result<Self> {
        let (mut file, mut bytes) = (fs_err::File::open(path)?, Vec::with_capacity(4 * BLOCK as usize));
        let (mut hasher, mut blocks, mut size) = (sha2::Sha256::new(), Vec::new(), 0);
        // A short read is the end, though the file may grow meanwhile.
        while size % (4 * BLOCK) == 0 && file.by_ref().take(4 * BLOCK).read_to_end(&mut bytes)? > 0 {
            hasher.update(&bytes);
            blocks.extend(bytes.chunks(BLOCK as usize).map(blake3::hash));
            size += bytes.len() as u64;
            bytes.clear();
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            name,
            path: path.to_owned(),
            sha256: Sha256(hasher.finalize().into()),
            size,
            blocks: blocks.into(),
        })
    }

    pub fn open(&self) -> io::Result<HashedReader> {
        let file = Arc::new(Mutex::new(fs_err::File::open(&self.path)?));
        Ok(HashedReader { of: self.clone(), file, position: 0, block: None, buffer: Vec::new() })
    }

    /// For after a reader has failed, since the libraries that it was given to do not pass its error on.
    pub fn require_unchanged(&self) -> Result<()> {
        if Sha256::of_file(&self.path).ok() != Some(self.sha256) {
            refuse!("{} changed after its hash was checked", self.path.display();
                "find out what else writes to it, and run the command again");
        }
        Ok(())
    }
}

pub struct HashedReader {
    of: HashedFile,
    /// Shared with its clones.
    file: Arc<Mutex<fs_err::File>>,
    position: u64,
    /// The number of the block that `buffer` holds.
    block: Option<u64>,
    buffer: Vec<u8>,
}

impl Clone for HashedReader {
    fn clone(&self) -> Self {
        let (of, file) = (self.of.clone(), self.file.clone());
        Self { of, file, position: self.position, block: None, buffer: Vec::new() }
    }
}

impl BufRead for HashedReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.of.size {
            return Ok(&[]);
        }
        let block = self.position / BLOCK;
        if self.block.take() != Some(block) {
            self.buffer.resize(BLOCK.min(self.of.size - block * BLOCK) as usize, 0);
            let mut file = lock(&self.file);
            file.seek(SeekFrom::Start(block * BLOCK))?;
            file.read_exact(&mut self.buffer)?;
            drop(file);
            if blake3::hash(&self.buffer) != self.of.blocks[block as usize] {
                return Err(io::Error::other(format!(
                    "{} changed after it was hashed",
                    self.of.path.display()
                )));
            }
        }
        self.block = Some(block);
        Ok(&self.buffer[(self.position % BLOCK) as usize..])
    }

    fn consume(&mut self, length: usize) {
        self.position += length as u64;
    }
}

impl Read for HashedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl Seek for HashedReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.of.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
