//! The index of one cabinet file.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use anyhow::{Result, ensure};

use crate::unpack::streams::CUT_SHORT;

const HAS_PREVIOUS: u16 = 1;
const HAS_NEXT: u16 = 2;
const HAS_RESERVE: u16 = 4;
const EXECUTABLE: u16 = 0x40;
const UTF8_NAME: u16 = 0x80;
/// Folder numbers of the files that do not lie in this cabinet alone.
const FROM_PREVIOUS: u16 = 0xfffd;
const INTO_NEXT: u16 = 0xfffe;
const THROUGH: u16 = 0xffff;

#[derive(Default)]
pub struct Header {
    pub set: u16,
    pub previous: Option<String>,
    pub next: Option<String>,
    /// Whether the first folder began in the previous cabinet.
    pub resumes: bool,
    /// Whether the last folder goes on in the next cabinet.
    pub continues: bool,
    pub folders: Vec<Folder>,
}

/// Files that are compressed as one stream.
pub struct Folder {
    pub method: u16,
    /// One for each cabinet that the stream runs through.
    pub parts: Vec<Part>,
    pub files: Vec<File>,
}

#[derive(Clone, Copy, Default)]
pub struct Part {
    pub cabinet: usize,
    pub offset: u32,
    pub blocks: u16,
    /// Unused bytes in each block's header.
    pub reserve: u8,
}

pub struct File {
    pub name: String,
    /// In the folder's decoded stream.
    pub offset: u64,
    pub size: u64,
    pub executable: bool,
}

impl Header {
    /// `cabinet` is this one's place among those that are open.
    pub fn read(input: &mut (impl BufRead + Seek), cabinet: usize) -> Result<Self> {
        let length = input.seek(SeekFrom::End(0))?;
        input.rewind()?;
        let fixed = bytes::<36>(input)?;
        ensure!(super::starts(&fixed), "it is not a cabinet");
        ensure!(u64::from(u32_at(&fixed, 8)) <= length, CUT_SHORT);
        let flags = u16_at(&fixed, 30);
        let reserves = if flags & HAS_RESERVE != 0 { bytes(input)? } else { [0; 4] };
        input.seek_relative(u16_at(&reserves, 0).into())?;
        let mut header = Self { set: u16_at(&fixed, 32), ..Self::default() };
        for (flag, neighbour) in [(HAS_PREVIOUS, &mut header.previous), (HAS_NEXT, &mut header.next)] {
            if flags & flag != 0 {
                *neighbour = Some(text(input, false)?);
                let _disk_label = text(input, false)?;
            }
        }
        for _ in 0..u16_at(&fixed, 26) {
            let row = bytes::<8>(input)?;
            input.seek_relative(reserves[2].into())?;
            let part =
                Part { cabinet, offset: u32_at(&row, 0), blocks: u16_at(&row, 4), reserve: reserves[3] };
            header.folders.push(Folder { method: u16_at(&row, 6), parts: vec![part], files: Vec::new() });
        }
        input.seek(SeekFrom::Start(u32_at(&fixed, 16).into()))?;
        for _ in 0..u16_at(&fixed, 28) {
            header.read_file(input)?;
        }
        Ok(header)
    }

    fn read_file(&mut self, input: &mut impl BufRead) -> Result<()> {
        let row = bytes::<16>(input)?;
        let (number, attributes) = (u16_at(&row, 8), u16_at(&row, 14));
        let name = text(input, attributes & UTF8_NAME != 0)?;
        self.resumes |= matches!(number, FROM_PREVIOUS | THROUGH);
        self.continues |= matches!(number, INTO_NEXT | THROUGH);
        let folder = match number {
            // The cabinet in which it starts lists it too.
            FROM_PREVIOUS | THROUGH => return Ok(()),
            INTO_NEXT => self.folders.last_mut(),
            number => self.folders.get_mut(usize::from(number)),
        };
        let Some(folder) = folder else { anyhow::bail!("{name:?} lies in a folder that the cabinet lacks") };
        let (size, offset) = (u32_at(&row, 0).into(), u32_at(&row, 4).into());
        folder.files.push(File { name, offset, size, executable: attributes & EXECUTABLE != 0 });
        Ok(())
    }
}

fn text(input: &mut impl BufRead, is_utf8: bool) -> Result<String> {
    let mut text = Vec::new();
    input.take(257).read_until(0, &mut text)?;
    ensure!(text.pop() == Some(0), "a name in the cabinet has no end");
    Ok(match is_utf8 {
        true => String::from_utf8(text)?,
        false => encoding_rs::WINDOWS_1252.decode_without_bom_handling(&text).0.into_owned(),
    })
}

pub fn bytes<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill(input, &mut bytes)?;
    Ok(bytes)
}

pub fn fill(input: &mut impl Read, buffer: &mut [u8]) -> Result<()> {
    match input.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => anyhow::bail!(CUT_SHORT),
        result => Ok(result?),
    }
}

pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}
