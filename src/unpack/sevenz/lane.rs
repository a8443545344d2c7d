//! A thread that decodes some blocks of a 7z, and hands on their wanted members end to end.

use std::io::{self, Read};
use std::thread::Scope;

use sevenz_rust2::{Archive, BlockDecoder, Error, Password};

use super::feed::{self, Feed, Output};
use super::{ArchiveFile, lzma2};
use crate::unpack::{limits, streams};

/// How far a lane runs ahead while another lane's member is being written.
const BYTES_AHEAD: u64 = 64 << 20;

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
        source: &'scope ArchiveFile,
    ) -> Output {
        let (feed, output) = feed::channel(BYTES_AHEAD);
        let decode = move |feed: &mut Feed| {
            let decode_block = |&(block, last): &_| decode(source, archive, block, &wanted[..=last], feed);
            self.blocks.iter().try_for_each(decode_block).map_err(explain)
        };
        scope.spawn(move || feed.fill(decode));
        output
    }
}

/// `wanted` ends with the last member of `block` that is needed.
fn decode(
    source: &ArchiveFile,
    archive: &Archive,
    block: usize,
    wanted: &[bool],
    feed: &mut Feed,
) -> Result<(), Error> {
    let mut index = archive.stream_map.block_first_file_index[block];
    let Some(mut content) = lzma2::open(source, archive, block) else {
        let (password, memory_kib, mut file) =
            (Password::empty(), (limits::DECODER_BYTES >> 10) as usize, source.open()?);
        let decoder =
            BlockDecoder::new_with_memory_limit(1, memory_kib, block, archive, &password, &mut file);
        let show = &mut |_: &_, content: &mut dyn Read| {
            if wanted[index] {
                feed.copy(content)?;
            }
            index += 1;
            Ok(index < wanted.len())
        };
        return decoder.for_each_entries(show).map(drop);
    };
    for (entry, is_wanted) in
        archive.files.iter().zip(wanted).skip(index).filter(|(entry, _)| entry.has_stream)
    {
        let mut member = flate2::CrcReader::new(content.by_ref().take(entry.size));
        if *is_wanted {
            feed.copy(&mut member)?
        } else {
            streams::skip(&mut member)?
        }
        if member.get_ref().limit() > 0 || entry.has_crc && u64::from(member.crc().sum()) != entry.crc {
            return Err(Error::ChecksumVerificationFailed);
        }
    }
    Ok(())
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
