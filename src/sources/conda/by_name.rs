//! A `repodata.json`, rearranged by package name and kept beside the cached index. Finding the
//! records in the original means scanning all of it, which took most of the time of a solve.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::parallel::lock;
use crate::base::{Advise, Sha256, files};
use crate::fetch::IndexFile;

/// The file's first line. Each package's `[file name, record]` pairs follow as one JSON array.
#[derive(Serialize, Deserialize)]
struct Header {
    /// Of the index that this was made from.
    sha256: Sha256,
    length: u64,
    packages: HashMap<String, Range<u64>>,
}

pub struct ByName {
    file: Mutex<std::fs::File>,
    /// Where the header ends.
    start: u64,
    packages: HashMap<String, Range<u64>>,
}

impl ByName {
    pub fn of(index: &IndexFile) -> Result<Self> {
        let path = index.path.with_extension("by-name");
        if let Some(current) = Self::open(&path, index.sha256) {
            return Ok(current);
        }
        write(&path, index)?;
        Self::open(&path, index.sha256).context("the index changed while it was read").advise("try again")
    }

    fn open(path: &Path, sha256: Sha256) -> Option<Self> {
        let (file, mut line) = (std::fs::File::open(path).ok()?, String::new());
        let start = BufReader::new(&file).read_line(&mut line).ok()? as u64;
        let header: Header = serde_json::from_str(&line).ok()?;
        let is_whole = file.metadata().ok()?.len() == start.checked_add(header.length)?;
        (header.sha256 == sha256 && is_whole).then_some(Self {
            file: Mutex::new(file),
            start,
            packages: header.packages,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.packages.keys().map(String::as_str)
    }

    /// The files of `name` with their records.
    pub fn files(&self, name: &str) -> Result<Vec<(String, Box<RawValue>)>> {
        let Some(span) = self.packages.get(name) else { return Ok(Vec::new()) };
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.start + span.start))?;
        let json = files::read_bounded((&*file).take(span.end.saturating_sub(span.start)))?;
        drop(file);
        serde_json::from_slice(&json).context("a cached index is damaged").advise("run `tfenv cache prune`")
    }
}

fn write(path: &Path, index: &IndexFile) -> Result<()> {
    #[derive(Deserialize)]
    struct Repodata<'a> {
        #[serde(borrow, default)]
        packages: HashMap<&'a str, &'a RawValue>,
        #[serde(borrow, default, rename = "packages.conda")]
        conda: HashMap<&'a str, &'a RawValue>,
    }
    let json = index.read()?;
    let repodata: Repodata<'_> = serde_json::from_slice(&json)
        .with_context(|| format!("{} is not a conda index", crate::base::secrets::shown(&index.url)))
        .advise("check the channel's address, and any mirror or proxy on the way")?;
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for (file, record) in repodata.conda.into_iter().chain(repodata.packages) {
        grouped.entry(file.rsplitn(3, '-').last().unwrap_or(file)).or_default().push((file, record));
    }

    let mut header = Header { sha256: index.sha256, length: 0, packages: HashMap::new() };
    for (name, files) in &grouped {
        let start = header.length;
        header.length += serde_json::to_vec(files)?.len() as u64;
        header.packages.insert((*name).to_owned(), start..header.length);
    }
    let mut draft = BufWriter::with_capacity(1 << 20, files::draft(path)?);
    writeln!(draft, "{}", serde_json::to_string(&header)?)?;
    grouped.values().try_for_each(|files| serde_json::to_writer(&mut draft, files))?;
    files::persist(draft.into_inner().map_err(|error| error.into_error())?, path)
}
