//! The compression methods of a cabinet's blocks.

use anyhow::{Context, Result, bail, ensure};
use flate2::{Decompress, FlushDecompress};
use lzxd::{Lzxd, WindowSize};

use super::header::{u16_at, u32_at};
use crate::unpack::streams::unpanicked;

/// The most that a block decodes to, and how far back MSZIP looks.
const BLOCK: usize = 32 << 10;

pub enum Codec {
    Stored,
    MsZip { inflater: Decompress, history: Vec<u8> },
    Lzx(Box<Lzx>),
}

impl Codec {
    pub fn new(method: u16) -> Result<Self> {
        use WindowSize::*;
        Ok(match method & 0xf {
            0 => Self::Stored,
            1 => Self::MsZip { inflater: Decompress::new(false), history: Vec::new() },
            3 => {
                let window_bytes = 1 << ((method >> 8) & 0x1f);
                let mut windows = [KB32, KB64, KB128, KB256, KB512, MB1, MB2].into_iter();
                let window = windows.find(|window| *window as u32 == window_bytes);
                let decoder = Lzxd::new(window.context("the cabinet's LZX window has no valid size")?);
                Self::Lzx(Box::new(Lzx { decoder, position: 0, call_range: None }))
            }
            other => bail!("the cabinet uses compression method {other}, not stored, MSZIP or LZX"),
        })
    }

    /// Replaces `plain` with the `size` bytes that `packed` holds.
    pub fn decode(&mut self, packed: &mut [u8], size: usize, plain: &mut Vec<u8>) -> Result<()> {
        ensure!(size <= BLOCK, "a block of the cabinet is too large");
        plain.clear();
        match self {
            Self::Stored => plain.extend_from_slice(packed),
            Self::MsZip { inflater, history } => {
                let deflated = packed.strip_prefix(b"CK").context("an MSZIP block lacks its signature")?;
                inflater.reset(false);
                inflater.set_dictionary(history)?;
                plain.reserve(BLOCK + 1);
                inflater.decompress_vec(deflated, plain, FlushDecompress::Finish)?;
                history.extend_from_slice(plain);
                history.drain(..history.len().saturating_sub(BLOCK));
            }
            Self::Lzx(lzx) => lzx.decode(packed, size, plain)?,
        }
        ensure!(plain.len() == size, "a block of the cabinet does not have its declared size");
        Ok(())
    }
}

/// LZX stores the targets of x86 calls as absolute addresses. `lzxd` restores the address 0 wrongly,
/// so that step is switched off in the stream's header and done here.
pub struct Lzx {
    decoder: Lzxd,
    position: usize,
    call_range: Option<i32>,
}

impl Lzx {
    fn decode(&mut self, packed: &mut [u8], size: usize, plain: &mut Vec<u8>) -> Result<()> {
        // A flag and then the range, highest bit first, in 16-bit words.
        if self.position == 0 && packed.len() >= 6 && packed[1] & 0x80 != 0 {
            let word = |at| u32::from(u16_at(packed, at));
            self.call_range = Some(((word(0) << 17) | (word(2) << 1) | (word(4) >> 15)) as i32);
            // No address is below a range of `i32::MIN`.
            packed[..4].copy_from_slice(&[0, 0xc0, 0, 0]);
            packed[5] &= 0x7f;
        }
        unpanicked("an LZX block", || {
            plain.extend_from_slice(self.decoder.decompress_next(packed, size)?);
            Ok(())
        })?;
        if let Some(range) = self.call_range.filter(|_| self.position < 1 << 30) {
            restore_calls(plain, self.position, range);
        }
        self.position += size;
        Ok(())
    }
}

fn restore_calls(block: &mut [u8], position: usize, range: i32) {
    const CALL: u8 = 0xe8;
    let (mut at, end) = (0, block.len().saturating_sub(10));
    while let Some(step) = block.get(at..end).and_then(|rest| memchr::memchr(CALL, rest)) {
        at += step;
        let (here, target) = ((position + at) as i32, u32_at(block, at + 1) as i32);
        if (-here..range).contains(&target) {
            let distance = if target >= 0 { target - here } else { target.wrapping_add(range) };
            block[at + 1..at + 5].copy_from_slice(&distance.to_le_bytes());
        }
        at += 5;
    }
}
