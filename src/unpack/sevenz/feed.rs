//! Bytes from a decoding thread, which may run a bounded way ahead of their reader.

use std::io::{self, Cursor, Read};

use crossbeam_channel::{Receiver, Sender, bounded};

const CHUNK: u64 = 256 << 10;

pub fn channel(bytes_ahead: u64) -> (Feed, Output) {
    let (sender, chunks) = bounded((bytes_ahead / CHUNK) as usize);
    (Feed { sender, chunk: Vec::new() }, Output { chunks, chunk: Cursor::default() })
}

/// Holds back the newest bytes, so that a member with a wrong CRC never arrives whole.
pub struct Feed {
    sender: Sender<io::Result<Vec<u8>>>,
    chunk: Vec<u8>,
}

impl Feed {
    /// Runs `decode`, and hands on the last of its bytes or its error.
    pub fn fill(mut self, decode: impl FnOnce(&mut Self) -> io::Result<()>) {
        let outcome = decode(&mut self);
        let _ = self.sender.send(outcome.map(|()| self.chunk));
    }

    /// Fails, and so ends the thread early, once the output is dropped.
    pub fn copy(&mut self, content: &mut dyn Read) -> io::Result<()> {
        loop {
            let mut next = Vec::with_capacity(CHUNK as usize);
            if content.take(CHUNK).read_to_end(&mut next)? == 0 {
                return Ok(());
            }
            let full = std::mem::replace(&mut self.chunk, next);
            self.sender.send(Ok(full)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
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
