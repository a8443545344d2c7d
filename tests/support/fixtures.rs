//! Small archives, made in memory.

use std::io::{Cursor, Write};

/// A tar of `(name, content)`. A name that ends in `*` is executable, and one that ends in `@` is a
/// link to its content.
pub fn tar(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_mode(if name.ends_with('*') { 0o755 } else { 0o644 });
        header.set_mtime(1_600_000_000);
        if let Some(name) = name.strip_suffix('@') {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            archive.append_link(&mut header, name, content).unwrap();
        } else {
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, name.trim_end_matches('*'), content.as_bytes()).unwrap();
        }
    }
    archive.into_inner().unwrap()
}

pub fn zip(entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    zip_with(zip::CompressionMethod::Deflated, entries)
}

pub fn zip_with(method: zip::CompressionMethod, entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        let options = zip::write::SimpleFileOptions::DEFAULT
            .compression_method(method)
            .unix_permissions(if name.ends_with('*') { 0o755 } else { 0o644 });
        archive.start_file(name.trim_end_matches('*'), options).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 1).unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// `length` bytes that depend only on `seed`.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The manifest table for an archive that `server` now serves.
pub fn served(server: &super::Server, name: &str, archive: Vec<u8>) -> String {
    let sha256 = super::sha256(&archive);
    format!(
        "[archives.{name}]\nurl = '{}'\nsha256 = '{sha256}'\n",
        server.put(&format!("{sha256}/{name}.bin"), archive)
    )
}
