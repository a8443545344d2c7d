//! An LZMA2 stream that was packed on several threads is a row of independent segments, which are
//! decoded on several here.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use liblzma::stream::{Filters, Stream};

use super::ArchiveFile;
use super::feed::{self, Output};
use crate::base::parallel;

/// The most that the dictionaries in use at one time, and the output that waits its turn, may each take.
const MEMORY: u64 = 256 << 20;
/// Smaller segments are joined, so that they do not each cost a thread.
const MIN_PACKED: u64 = 1 << 20;

pub struct Segments {
    source: ArchiveFile,
    properties: [u8; 1],
    threads: usize,
    waiting: VecDeque<Range<u64>>,
    decoding: VecDeque<Output>,
}

impl Segments {
    /// `properties` are those of the LZMA2 coder whose packed data is `packed`.
    pub fn new(
        source: &ArchiveFile,
        packed: Range<u64>,
        properties: [u8; 1],
        dictionary: u64,
    ) -> io::Result<Self> {
        // One more than the cores, so that none idles while a finished segment is read.
        let threads = (MEMORY / dictionary).clamp(1, parallel::cores() as u64 + 1) as usize;
        let waiting = find(&mut source.open()?, packed)?.into();
        Ok(Self { source: source.clone(), properties, threads, waiting, decoding: VecDeque::new() })
    }

    fn start(&self, segment: Range<u64>) -> io::Result<Output> {
        let stream = Stream::new_raw_decoder(Filters::new().lzma2_properties(&self.properties)?)?;
        // A zero ends an LZMA2 stream.
        let packed = self.source.part(segment)?.chain(&[0][..]);
        let (feed, output) = feed::channel(MEMORY / self.threads as u64);
        let mut decoder = liblzma::bufread::XzDecoder::new_stream(packed, stream);
        std::thread::spawn(move || feed.fill(|feed| feed.copy(&mut decoder)));
        Ok(output)
    }
}

impl Read for Segments {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            while self.decoding.len() < self.threads
                && let Some(segment) = self.waiting.pop_front()
            {
                self.decoding.push_back(self.start(segment)?);
            }
            match self.decoding.front_mut().map(|output| output.read(buffer)).transpose()? {
                Some(0) if !buffer.is_empty() => drop(self.decoding.pop_front()),
                length => return Ok(length.unwrap_or(0)),
            }
        }
    }
}

/// Walks the headers of the chunks. A segment starts where the dictionary is reset.
fn find(file: &mut (impl Read + Seek), packed: Range<u64>) -> io::Result<Vec<Range<u64>>> {
    let (mut segments, mut start, mut at) = (Vec::new(), packed.start, packed.start);
    while at < packed.end {
        // The archive's index follows, so there are five bytes to read even at the end.
        let mut header = [0; 5];
        file.seek(SeekFrom::Start(at))?;
        file.read_exact(&mut header)?;
        if header[0] == 0 || matches!(header[0], 1 | 0xe0..) && at - start >= MIN_PACKED {
            segments.push(start..at);
            start = at;
        }
        let length = |at: usize| u64::from(u16::from_be_bytes([header[at], header[at + 1]])) + 1;
        at += match header[0] {
            0 => return Ok(segments),
            1 | 2 => 3 + length(1),
            control @ 0x80.. => 5 + u64::from(control >= 0xc0) + length(3),
            _ => break,
        };
    }
    Err(io::ErrorKind::InvalidData.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_ends_where_the_dictionary_is_reset() {
        let chunk = |control: u8| [&[control, 0xff, 0xff][..], &[0; 1 << 16]].concat();
        let large = [chunk(1), chunk(2).repeat(16)].concat();
        let small = b"\xe1\x00\x09\x00\x01\x5d..\x80\x00\x63\x00\x00.";
        let stream = [&b"junk"[..], &large, small, &chunk(1), b"\0index"].concat();
        let (split, end) = (4 + large.len() as u64, stream.len() as u64 - 6);
        assert_eq!(find(&mut io::Cursor::new(stream), 4..end + 1).unwrap(), [4..split, split..end]);
    }
}
