//! A thread that decodes some blocks of a 7z, and hands on their wanted members end to end.

use std::io::{self, Cursor, Read, Seek, Write};
use std::thread::Scope;

use crossbeam_channel::{Receiver, Sender, bounded};
use sevenz_rust2::{Archive, BlockDecoder, Error, Password};

use super::segments;
use crate::unpack::limits;

const CHUNK: usize = 1 << 20;
/// How far a lane runs ahead while another lane's member is being written.
const QUEUED_CHUNKS: usize = 64;

#[derive(Default)]
pub struct Lane {
    /// Each block, with the index of its last wanted member.
    pub blocks: Vec<(usize, usize)>,
    pub bytes: u64,
}

impl Lane {
    /// The thread ends early when the returned reader is dropped.
    pub fn start<'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        archive: &'scope Archive,
        wanted: &'scope [bool],
        mut file: impl Read + Seek + Send + 'scope,
    ) -> Output {
        let (sender, chunks) = bounded(QUEUED_CHUNKS);
        scope.spawn(move || {
            let mut feed = Feed { sender, chunk: Vec::new() };
            let decoded = self.decode(archive, wanted, &mut file, &mut feed);
            let _ = feed.sender.send(decoded.map(|()| feed.chunk).map_err(explain));
        });
        Output { chunks, chunk: Cursor::default() }
    }

    fn decode(
        &self,
        archive: &Archive,
        wanted: &[bool],
        file: &mut (impl Read + Seek),
        feed: &mut Feed,
    ) -> Result<(), Error> {
        let (password, memory_kib) = (Password::empty(), (limits::DECODER_BYTES >> 10) as usize);
        for &(block, last) in &self.blocks {
            let mut index = archive.stream_map.block_first_file_index[block];
            let threads = segments::threads(archive, block, file);
            let decoder =
                BlockDecoder::new_with_memory_limit(threads, memory_kib, block, archive, &password, file);
            decoder.for_each_entries(&mut |_, content| {
                if wanted[index] {
                    io::copy(content, feed)?;
                }
                index += 1;
                Ok(index <= last)
            })?;
        }
        Ok(())
    }
}

/// Words for the library's errors, which print as their variants.
pub fn explain(error: Error) -> io::Error {
    io::Error::other(match error {
        Error::MaxMemLimited { max_kb, .. } => {
            format!("the 7z needs more than the limit of {} MiB of memory", max_kb >> 10)
        }
        Error::UnsupportedCompressionMethod(method) => {
            format!("the 7z is encrypted, or packed with a method other than LZMA and LZMA2: {method}")
        }
        Error::Io(error, _) => format!("the 7z is damaged or cut short: {error}"),
        error => format!("the 7z is damaged or cut short: {error}"),
    })
}

/// Holds back the newest bytes, so that a member with a wrong CRC never arrives whole.
struct Feed {
    sender: Sender<io::Result<Vec<u8>>>,
    chunk: Vec<u8>,
}

impl Write for Feed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() + bytes.len() > CHUNK {
            let full = std::mem::replace(&mut self.chunk, Vec::with_capacity(CHUNK));
            self.sender.send(Ok(full)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
        self.chunk.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Output {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() >= self.chunk.get_ref().len() as u64 {
            let Ok(chunk) = self.chunks.recv() else { return Ok(0) };
            self.chunk = Cursor::new(chunk?);
        }
        self.chunk.read(buffer)
    }
}
