//! An LZMA2 stream that was packed on several threads is a row of independent segments, which can
//! be decoded on several. Each is then held whole, so their sizes are checked first.

use std::io::{self, Read, Seek, SeekFrom};

use sevenz_rust2::{Archive, EncoderMethod};

use super::START_HEADER;
use crate::parallel;

/// The most that the segments being decoded at one time may hold together.
const IN_PROGRESS: u64 = 512 << 20;

/// How many threads should decode `block`.
pub fn threads(archive: &Archive, block: usize, file: &mut (impl Read + Seek)) -> u32 {
    // Any damage is for the decoder to report.
    let sizes = lzma2_start(archive, block).and_then(|start| sizes(file, start).ok());
    sizes.map_or(1, |(count, largest)| {
        count.min(IN_PROGRESS / largest.max(1)).clamp(1, parallel::cores() as u64) as u32
    })
}

/// Where the block's packed data starts, if it goes straight to the block's only LZMA2 coder.
fn lzma2_start(archive: &Archive, block: usize) -> Option<u64> {
    let methods: Vec<_> =
        archive.blocks[block].coders.iter().map(|coder| coder.encoder_method_id()).collect();
    let (first, _) = archive.blocks[block].ordered_coder_iter().next()?;
    // That number counts streams, and BCJ2 has several.
    let is_direct = methods[first] == EncoderMethod::ID_LZMA2
        && !methods[..first].contains(&EncoderMethod::ID_BCJ2)
        && methods.iter().filter(|method| **method == EncoderMethod::ID_LZMA2).count() == 1;
    let stream = archive.stream_map.block_first_pack_stream_index()[block];
    let offset = archive.stream_map.pack_stream_offsets().get(stream).filter(|_| is_direct)?;
    offset.checked_add(archive.pack_pos())?.checked_add(START_HEADER as u64)
}

/// The number of segments and the size of the largest, from the headers of their chunks.
fn sizes(file: &mut (impl Read + Seek), start: u64) -> io::Result<(u64, u64)> {
    file.seek(SeekFrom::Start(start))?;
    let (mut count, mut size, mut largest) = (0, 0, 0);
    loop {
        // The archive's index follows, so there are five bytes to read even at the end.
        let mut header = [0; 5];
        file.read_exact(&mut header)?;
        let length = |at: usize| u64::from(u16::from_be_bytes([header[at], header[at + 1]])) + 1;
        let (plain, whole) = match header[0] {
            0 => return Ok((count, largest)),
            1 | 2 => (length(1), 3 + length(1)),
            control @ 0x80.. => {
                ((u64::from(control & 0x1f) << 16) + length(1), 5 + u64::from(control >= 0xc0) + length(3))
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        let resets_dictionary = matches!(header[0], 1 | 0xe0..);
        if resets_dictionary {
            (count, size) = (count + 1, 0);
        }
        size += plain.max(whole);
        largest = largest.max(size);
        file.seek(SeekFrom::Current(whole as i64 - header.len() as i64))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_ends_where_the_dictionary_is_reset() {
        let stored = b"\x01\x00\x02abc";
        let packed = b"\xe1\x00\x09\x00\x01\x5d..\x80\x00\x63\x00\x00.";
        let stream = [&b"junk"[..], stored, packed, stored, b"\0index"].concat();
        assert_eq!(sizes(&mut io::Cursor::new(stream), 4).unwrap(), (3, 65_536 + 10 + 100));
    }
}
