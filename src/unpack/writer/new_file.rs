//! Hashing, writing and closing a file, where that helps in the pool while the decoder goes on.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use crate::base::files;
use crate::base::parallel::{self, Task};
use crate::unpack::{FAR_FUTURE, FileInfo, Kind};

/// Small enough to stay in a core's cache from the decoder to the file.
const CHUNK: usize = 256 << 10;

/// Handing work over costs time, and gains none while all cores are busy. On Windows it always gains:
/// closing a new file waits for the virus scanner, which would stall the decoder on every file.
fn should_hand_over() -> bool {
    cfg!(windows) || parallel::has_idle_core()
}

/// Reads `content` to its end, for `path`, which must not exist. `buffer` is kept from file to file.
pub fn write(
    path: PathBuf,
    info: FileInfo,
    content: &mut dyn Read,
    buffer: &mut Vec<u8>,
) -> io::Result<Task<io::Result<Kind>>> {
    let mut length = fill(content, buffer)?;
    if length < CHUNK {
        let write = move |bytes: &[u8]| NewFile::create(path, info)?.append(bytes)?.close();
        if !should_hand_over() {
            return Ok(Task::done(write(&buffer[..length])));
        }
        // A copy, so that a small file waits its turn at its own size.
        let bytes = buffer[..length].to_vec();
        return Ok(Task::spawn(move || write(&bytes)));
    }
    let (mut file, mut spare) = (NewFile::create(path, info)?, Vec::new());
    while length > 0 {
        if should_hand_over() {
            // One chunk is written while the next is decoded.
            let chunk = std::mem::replace(buffer, spare);
            let writing = Task::spawn(move || file.append(&chunk[..length]).map(|file| (file, chunk)));
            length = fill(content, buffer)?;
            (file, spare) = writing.join()?;
        } else {
            file = file.append(&buffer[..length])?;
            length = fill(content, buffer)?;
        }
    }
    Ok(if should_hand_over() { Task::spawn(move || file.close()) } else { Task::done(file.close()) })
}

/// Reads until `buffer` holds a chunk or `content` ends.
fn fill(content: &mut dyn Read, buffer: &mut Vec<u8>) -> io::Result<usize> {
    if buffer.is_empty() {
        *buffer = vec![0; CHUNK];
    }
    let mut length = 0;
    while let more @ 1.. = content.read(&mut buffer[length..])? {
        length += more;
        if length == CHUNK {
            break;
        }
    }
    Ok(length)
}

struct NewFile {
    file: fs_err::File,
    info: FileInfo,
    hasher: Box<blake3::Hasher>,
}

impl NewFile {
    fn create(path: PathBuf, info: FileInfo) -> io::Result<Self> {
        Ok(Self { file: files::create_new(&path, info.executable)?, info, hasher: Box::default() })
    }

    fn append(mut self, bytes: &[u8]) -> io::Result<Self> {
        self.hasher.update(bytes);
        self.file.write_all(bytes).map(|()| self)
    }

    fn close(self) -> io::Result<Kind> {
        let Self { file, info: FileInfo { executable, modified }, hasher } = self;
        modified.iter().try_for_each(|time| file.file().set_modified(*time))?;
        let postdated = modified == Some(UNIX_EPOCH + FAR_FUTURE);
        Ok(Kind::File { size: hasher.count(), blake3: hasher.finalize().to_string(), executable, postdated })
    }
}
