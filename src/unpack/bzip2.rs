//! bzip2 on several threads. It is the slowest codec by far, and its blocks are independent: each
//! is cut out at the marker that starts it, and handed to the library as a stream of its own.

use std::collections::VecDeque;
use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;

use aho_corasick::AhoCorasick;

use super::streams::CUT_SHORT;
use crate::base::parallel;

const BLOCK: u64 = 0x3141_5926_5359;
const END: u64 = 0x1772_4538_5090;
const MARKER_BITS: usize = 48;
/// More than a block of 900 kB can take.
const MAX_PIECE: usize = 4 << 20;

/// Markers are not aligned to bytes. These are the five whole bytes of each, at each of 8 shifts.
static CANDIDATES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let shifted =
        |marker: u64| (0..8).map(move |shift| (marker << (16 - shift)).to_be_bytes()[1..6].to_vec());
    AhoCorasick::new(shifted(BLOCK).chain(shifted(END))).expect("the patterns are small")
});

/// `count` bits, at most 56, from the bit `at`. Zeros follow the end.
fn bits(bytes: &[u8], at: usize, count: usize) -> u64 {
    let mut word = [0; 8];
    let rest = bytes.get(at / 8..).unwrap_or_default();
    word[..rest.len().min(8)].copy_from_slice(&rest[..rest.len().min(8)]);
    u64::from_be_bytes(word) << (at % 8) >> (64 - count)
}

/// The bits from one marker to the next.
struct Piece {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Piece {
    fn marker(&self) -> u64 {
        bits(&self.bytes, self.start, MARKER_BITS)
    }

    /// Of the block, or after an end marker of the whole stream.
    fn crc(&self) -> u32 {
        bits(&self.bytes, self.start + MARKER_BITS, 32) as u32
    }

    fn followed_by(&self, next: &Self) -> Self {
        let bytes = [&self.bytes[..self.end / 8], &next.bytes].concat();
        Self { bytes, start: self.start, end: self.end / 8 * 8 + next.end }
    }

    fn decode(&self) -> io::Result<Vec<u8>> {
        let (whole, spare) = ((self.end - self.start) / 8, (self.end - self.start) % 8);
        let mut stream = b"BZh9".to_vec();
        let pairs = self.bytes.iter().zip(self.bytes[1..].iter().chain(&[0])).take(whole + 1);
        stream.extend(pairs.map(|(a, b)| (u16::from_be_bytes([*a, *b]) >> (8 - self.start)) as u8));
        stream.resize(4 + whole + 1, 0);
        // The spare bits, an end marker, and the stream's CRC, which for one block is the block's.
        let spare_bits = u128::from(stream.pop().unwrap_or(0)) >> (8 - spare);
        let ending = spare_bits << 80 | u128::from(END) << 32 | u128::from(self.crc());
        stream.extend(&(ending << (48 - spare)).to_be_bytes()[..11]);
        let mut plain = Vec::with_capacity(1 << 20);
        bzip2::bufread::BzDecoder::new(&stream[..]).read_to_end(&mut plain)?;
        Ok(plain)
    }
}

type Decoding = JoinHandle<io::Result<Vec<u8>>>;

pub struct Decoder<R> {
    input: R,
    /// Input from the byte in which the next piece starts, and the bit there.
    unread: (Vec<u8>, usize),
    ahead: VecDeque<(Arc<Piece>, Option<Decoding>)>,
    /// How many pieces to work ahead. It grows, as some readers want only the first few files.
    depth: usize,
    /// The CRC of the stream so far; `None` after an end marker.
    crc: Option<u32>,
    plain: Cursor<Vec<u8>>,
}

impl<R: Read> Decoder<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        input.read_exact(&mut [0; b"BZh9".len()])?;
        let (unread, ahead, plain) = Default::default();
        Ok(Self { input, unread, ahead, depth: 1, crc: Some(0), plain })
    }

    fn cut(&mut self) -> io::Result<Option<Piece>> {
        let (bytes, start) = (&mut self.unread.0, self.unread.1);
        let mut searched = 0;
        let end = loop {
            let marker_at = |found: aho_corasick::Match| {
                let at = ((searched + found.start()) * 8 + found.pattern().as_usize() % 8).checked_sub(8)?;
                let is_whole = at > start && at + MARKER_BITS <= bytes.len() * 8;
                (is_whole && matches!(bits(bytes, at, MARKER_BITS), BLOCK | END)).then_some(at)
            };
            if let Some(end) = CANDIDATES.find_overlapping_iter(&bytes[searched..]).find_map(marker_at) {
                break end;
            }
            searched = bytes.len().saturating_sub(8);
            if searched > MAX_PIECE || self.input.by_ref().take(64 << 10).read_to_end(bytes)? == 0 {
                break bytes.len() * 8;
            }
        };
        let rest = bytes[end / 8..].to_vec();
        let (bytes, _) = std::mem::replace(&mut self.unread, (rest, end % 8));
        Ok((!bytes.is_empty()).then_some(Piece { bytes, start, end }))
    }

    fn next_piece(&mut self) -> io::Result<Option<(Arc<Piece>, Option<Decoding>)>> {
        while self.ahead.len() < self.depth
            && let Some(piece) = self.cut()?.map(Arc::new)
        {
            let block = (piece.marker() == BLOCK).then(|| piece.clone());
            self.ahead.push_back((piece, block.map(|block| std::thread::spawn(move || block.decode()))));
        }
        self.depth = (self.depth + 1).min(parallel::cores().min(8) + 1);
        Ok(self.ahead.pop_front())
    }

    /// `None` at the end of the input.
    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        let damaged = || io::Error::new(ErrorKind::InvalidData, "the bzip2 data is damaged or cut short");
        let Some((piece, decoding)) = self.next_piece()? else {
            return self.crc.map_or(Ok(None), |_| Err(io::Error::new(ErrorKind::UnexpectedEof, CUT_SHORT)));
        };
        let Some(decoding) = decoding else {
            let is_whole = piece.marker() == END && piece.end >= piece.start + MARKER_BITS + 32;
            return (is_whole && self.crc.take().unwrap_or(0) == piece.crc())
                .then(|| Some(Vec::new()))
                .ok_or_else(damaged);
        };
        self.crc = Some(self.crc.unwrap_or(0).rotate_left(1) ^ piece.crc());
        match decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(plain) => Ok(Some(plain)),
            // By chance, about once in 20 TB, a block holds bits that look like a marker.
            Err(_) => {
                let (next, _) = self.next_piece()?.ok_or_else(damaged)?;
                piece.followed_by(&next).decode().map(Some).map_err(|_| damaged())
            }
        }
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.plain.position() >= self.plain.get_ref().len() as u64 {
            let Some(plain) = self.next_block()? else { return Ok(0) };
            self.plain = Cursor::new(plain);
        }
        self.plain.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(plain: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        bzip2::read::BzEncoder::new(plain, bzip2::Compression::fast()).read_to_end(&mut packed).unwrap();
        packed
    }

    fn unpack(packed: &[u8]) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        Decoder::new(packed)?.read_to_end(&mut plain).map(|_| plain)
    }

    fn text(length: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(length as u64);
        std::iter::repeat_with(|| random.u8(b'a'..=b'p')).take(length).collect()
    }

    #[test]
    fn many_blocks_and_many_streams_come_out_in_order() {
        let parts = [text(2_500_000), Vec::new(), text(1), vec![0; 300_000]];
        assert!(unpack(&parts.each_ref().map(|part| pack(part)).concat()).unwrap() == parts.concat());
    }

    #[test]
    fn a_marker_inside_a_block_does_not_split_it() {
        // A block lists the bytes that it uses in bitmaps of 16, and these three spell a marker.
        let used = (0..48).filter(|byte| BLOCK >> (47 - byte) & 1 == 1);
        let plain = used.collect::<Vec<u8>>().repeat(50);
        let packed = pack(&plain);
        assert_eq!((0..packed.len() * 8).filter(|at| bits(&packed, *at, MARKER_BITS) == BLOCK).count(), 2);
        assert_eq!(unpack(&packed).unwrap(), plain);
    }

    #[test]
    fn any_cut_is_an_error_and_no_flipped_bit_gives_other_content() {
        let plain = text(300);
        let packed = pack(&plain);
        for at in 0..packed.len() {
            assert!(unpack(&packed[..at]).is_err(), "cut at {at}");
            let mut flipped = packed.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(unpack(&flipped).ok().is_none_or(|found| found == plain), "flipped at {at}");
        }
    }
}
