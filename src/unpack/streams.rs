//! What the readers of several formats share.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

use anyhow::{Result, anyhow};

pub const CUT_SHORT: &str = "the archive is cut short";

/// Content that must have exactly the size that its archive declares.
pub struct Exact<R>(io::Take<R>);

impl<R: Read> Exact<R> {
    pub fn new(content: R, size: u64) -> Self {
        Self(content.take(size))
    }
}

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if buffer.is_empty() => Ok(0),
            0 if self.0.limit() > 0 => Err(io::Error::new(ErrorKind::UnexpectedEof, CUT_SHORT)),
            // Reading past the end is also what makes a decoder compare its checksum.
            0 if self.0.get_mut().read(&mut [0])? > 0 => {
                Err(io::Error::other("a member is larger than the archive declares"))
            }
            length => Ok(length),
        }
    }
}

/// The part of a file from `start` on. Its seeks are relative, which keeps a `BufReader`'s buffer.
#[derive(Clone)]
pub struct Window<R> {
    file: R,
    length: u64,
    position: u64,
}

impl<R: Seek> Window<R> {
    pub fn new(mut file: R, start: u64) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?.saturating_sub(start);
        file.seek(SeekFrom::Start(start))?;
        Ok(Self { file, length, position: 0 })
    }
}

impl<R: Read> Read for Window<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl<R: Seek> Seek for Window<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        let position = position.filter(|position| *position <= self.length);
        let position = position.ok_or_else(|| io::Error::new(ErrorKind::UnexpectedEof, CUT_SHORT))?;
        self.file.seek_relative(position as i64 - self.position as i64)?;
        self.position = position;
        Ok(position)
    }
}

/// Reads `content` to its end, so that its size and checksum are checked.
pub fn skip(mut content: impl Read) -> io::Result<()> {
    io::copy(&mut content, &mut io::sink()).map(drop)
}

/// Runs `parse`, which calls a library that panics on some damaged input.
pub fn unpanicked<T>(subject: &str, parse: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    // The error says all there is to say, so such a panic prints nothing.
    QUIETEN.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                usual(panic)
            }
        }));
    });
    let outer = IS_EXPECTED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(parse));
    IS_EXPECTED.set(outer);
    outcome.unwrap_or_else(|_| Err(anyhow!("{subject} is damaged")))
}
