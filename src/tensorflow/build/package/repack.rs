//! Copying an archive while some of its files change.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::Result;

use crate::sources::pypi::package::record_fields;

/// Takes a file's name and content, and returns whether it changed the content.
pub type Mend<'a> = &'a mut dyn FnMut(&str, &mut Vec<u8>) -> Result<bool>;

/// If it is a wheel, its `RECORD` gets the new hashes.
pub fn zip(from: &Path, to: &mut File, mend: Mend<'_>) -> Result<()> {
    let mut old = zip::ZipArchive::new(BufReader::new(fs_err::File::open(from)?))?;
    let mut new = zip::ZipWriter::new(BufWriter::new(to));
    let (mut changed, mut record) = (HashMap::new(), None);
    for index in 0..old.len() {
        let mut file = old.by_index(index)?;
        let (name, options, mut content) = (file.name()?.to_string(), file.options(), Vec::new());
        file.read_to_end(&mut content)?;
        drop(file);
        if name
            .split_once('/')
            .is_some_and(|(folder, rest)| folder.ends_with(".dist-info") && rest == "RECORD")
        {
            record = Some((name, options, content));
        } else if mend(&name, &mut content)? {
            new.start_file(&name, options)?;
            new.write_all(&content)?;
            changed.insert(name, record_fields(&content));
        } else {
            new.raw_copy_file(old.by_index_raw(index)?)?;
        }
    }
    if let Some((name, options, content)) = record {
        new.start_file(name, options)?;
        new.write_all(&update_record(&content, &changed)?)?;
    }
    Ok(new.finish()?.flush()?)
}

fn update_record(record: &[u8], changed: &HashMap<String, [String; 2]>) -> Result<Vec<u8>> {
    let mut updated = csv::Writer::from_writer(Vec::new());
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(record).records() {
        let row = row?;
        match row.get(0).and_then(|name| changed.get_key_value(name)) {
            Some((name, [hash, size])) => updated.write_record([name, hash, size])?,
            None => updated.write_record(&row)?,
        }
    }
    Ok(updated.into_inner()?)
}

pub fn tar_gz(from: &Path, to: &mut File, mend: Mend<'_>) -> Result<()> {
    let mut old = tar::Archive::new(flate2::read::GzDecoder::new(fs_err::File::open(from)?));
    let mut new = tar::Builder::new(flate2::write::GzEncoder::new(to, flate2::Compression::default()));
    for entry in old.entries()? {
        let mut entry = entry?;
        let (mut header, path, mut content) =
            (entry.header().clone(), entry.path()?.into_owned(), Vec::new());
        if let Some(target) = entry.link_name()? {
            new.append_link(&mut header, path, target)?;
            continue;
        }
        entry.read_to_end(&mut content)?;
        mend(&path.to_string_lossy(), &mut content)?;
        header.set_size(content.len() as u64);
        new.append_data(&mut header, path, &content[..])?;
    }
    new.into_inner()?.finish()?;
    Ok(())
}
