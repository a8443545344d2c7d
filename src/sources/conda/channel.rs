//! The records of conda channels. An index lists hundreds of thousands of packages, so only those
//! that the request can reach are parsed, and where the channel has shards only those are fetched.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use rattler_conda_types::package::DistArchiveIdentifier;
use rattler_conda_types::{PackageName, PackageRecord, RepoDataRecord};
use serde::Deserialize;
use url::Url;

use super::by_name::ByName;
use crate::base::{parallel, refuse, ui};
use crate::fetch::settings::channel_url;
use crate::fetch::{Fetcher, ShardIndex};
use crate::model::Platform;

/// Shards are small, so a few connections bring them as fast as they can be parsed.
const SHARDS_AT_ONCE: usize = 16;

/// What a solve needs of the channels.
pub struct Available {
    indexes: Vec<Index>,
    /// For each index and each name. Records are large, and one list of all would double as it grew.
    records: Vec<Vec<Vec<RepoDataRecord>>>,
}

impl Available {
    pub fn fetch(
        fetcher: &Fetcher,
        channels: &[String],
        platform: Platform,
        names: &BTreeSet<String>,
    ) -> Result<Self> {
        let read = |indexes: Vec<Index>| {
            anyhow::Ok(Self { records: reachable(fetcher, &indexes, names.clone())?, indexes })
        };
        let preferred = indexes(fetcher, channels, platform, true)?;
        let has_shards = preferred.iter().any(Index::has_shards);
        match read(preferred) {
            // A mirror may pass on the list of shards, and not the shards.
            Err(error) if has_shards => {
                ui::detail(format_args!("Trying without shards: {error:#}"));
                indexes(fetcher, channels, platform, false).and_then(read).map_err(|_| error)
            }
            outcome => outcome,
        }
    }

    /// For each index in order of priority, the records of the requested names and of all that they may depend on.
    pub fn by_index(&self) -> impl Iterator<Item = impl Iterator<Item = &RepoDataRecord>> {
        self.records.iter().map(|names| names.iter().flatten())
    }

    /// Of all packages, reachable or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.indexes.iter().flat_map(|index| -> Box<dyn Iterator<Item = &str>> {
            match &index.packages {
                Packages::Whole(packages) => Box::new(packages.names()),
                Packages::Sharded(shards) => Box::new(shards.names()),
            }
        })
    }
}

/// One platform's folder of one channel.
struct Index {
    channel: String,
    subdir: &'static str,
    url: Url,
    packages: Packages,
}

enum Packages {
    Whole(ByName),
    Sharded(ShardIndex),
}

#[derive(Deserialize)]
struct Shard {
    #[serde(default)]
    packages: BTreeMap<String, PackageRecord>,
    #[serde(default, rename = "packages.conda")]
    conda: BTreeMap<String, PackageRecord>,
    #[serde(default)]
    removed: BTreeSet<String>,
}

/// The indexes of `channels` for `platform`, in order of priority.
fn indexes(
    fetcher: &Fetcher,
    channels: &[String],
    platform: Platform,
    use_shards: bool,
) -> Result<Vec<Index>> {
    let subdir = match platform {
        Platform::LinuxX64 => "linux-64",
        Platform::WindowsX64 => "win-64",
    };
    let subdirs = [subdir, "noarch"];
    let wanted: Vec<_> =
        channels.iter().flat_map(|channel| subdirs.map(|subdir| (channel, subdir))).collect();
    let indexes = parallel::try_map(&wanted, wanted.len(), |&(channel, subdir)| {
        let url = channel_url(channel)?.join(&format!("{subdir}/"))?;
        // Object stores answer 403, not 404, for a file that they lack.
        let shards = if use_shards {
            fetcher
                .shard_index(&url)
                .inspect_err(|error| ui::detail(format_args!("No shards: {error:#}")))
                .ok()
                .flatten()
        } else {
            None
        };
        let packages = match shards {
            Some(shards) => Some(Packages::Sharded(shards)),
            None => fetcher.repodata(&url)?.as_ref().map(ByName::of).transpose()?.map(Packages::Whole),
        };
        anyhow::Ok(packages.map(|packages| Index { channel: channel.clone(), subdir, url, packages }))
    })?;
    let indexes: Vec<_> = indexes.into_iter().flatten().collect();
    if let Some(channel) =
        channels.iter().find(|channel| !indexes.iter().any(|index| index.channel == **channel))
    {
        refuse!("the channel `{channel}` has no index for {platform}";
            "check its name under `channels`, and any mirror that is set for it");
    }
    Ok(indexes)
}

impl Index {
    fn has_shards(&self) -> bool {
        matches!(self.packages, Packages::Sharded(_))
    }

    /// The usable records of `name`, in a fixed order.
    fn records(&self, fetcher: &Fetcher, name: &str) -> Result<Vec<RepoDataRecord>> {
        let records: Vec<(String, PackageRecord)> = match &self.packages {
            Packages::Whole(packages) => {
                let parse = |(file, json): (String, Box<serde_json::value::RawValue>)| {
                    let skip = |error: &_| ui::detail(format_args!("Skipping {file}: {error}"));
                    serde_json::from_str(json.get()).inspect_err(skip).ok().map(|record| (file, record))
                };
                one_of_each_build(packages.files(name)?).filter_map(parse).collect()
            }
            Packages::Sharded(index) => {
                let Some(bytes) = fetcher.shard(index, name)? else { return Ok(Vec::new()) };
                let Shard { packages, conda, removed } = rmp_serde::from_slice(&bytes)
                    .with_context(|| format!("cannot read the records of `{name}`"))?;
                one_of_each_build(
                    conda.into_iter().chain(packages).filter(|(file, _)| !removed.contains(file)),
                )
                .collect()
            }
        };
        let mut located = Vec::with_capacity(records.len());
        located.extend(records.into_iter().filter_map(|(file, record)| self.locate(&file, record)));
        Ok(located)
    }

    fn locate(&self, file: &str, mut package_record: PackageRecord) -> Option<RepoDataRecord> {
        package_record.sha256?;
        self.subdir.clone_into(&mut package_record.subdir);
        Some(RepoDataRecord {
            package_record,
            identifier: DistArchiveIdentifier::try_from_filename(file)?,
            url: self.url.join(&format!("./{file}")).ok()?,
            channel: Some(self.channel.clone()),
        })
    }
}

/// Sorts `files` by name. Of a build that is there in both formats, `.conda` stays, as it unpacks faster.
fn one_of_each_build<T>(files: impl IntoIterator<Item = (String, T)>) -> impl Iterator<Item = (String, T)> {
    fn build(file: &str) -> &str {
        file.trim_end_matches(".conda").trim_end_matches(".tar.bz2")
    }
    let mut files = Vec::from_iter(files);
    // `.conda` sorts before `.tar.bz2`.
    files.sort_by(|(a, _), (b, _)| (build(a), a).cmp(&(build(b), b)));
    files.dedup_by(|(later, _), (earlier, _)| build(later) == build(earlier));
    files.into_iter()
}

/// For each index, the records of `names` and of all that they may depend on.
fn reachable(
    fetcher: &Fetcher,
    indexes: &[Index],
    names: BTreeSet<String>,
) -> Result<Vec<Vec<Vec<RepoDataRecord>>>> {
    let threads = if indexes.iter().any(Index::has_shards) { SHARDS_AT_ONCE } else { parallel::cores() };
    let mut found = vec![Vec::new(); indexes.len()];
    let mut pending = Vec::from_iter(names.clone());
    let mut seen = names;
    while !pending.is_empty() {
        let of_name = |name: &String| {
            let records: Vec<_> =
                indexes.iter().map(|index| index.records(fetcher, name)).collect::<Result<_>>()?;
            let specs = records.iter().flatten().flat_map(|record| &record.package_record.depends);
            let names: BTreeSet<_> =
                specs.map(|spec| PackageName::normalized_name_from_matchspec_str(spec)).collect();
            let unseen: Vec<_> =
                names.into_iter().filter(|name| !seen.contains(&**name)).map(String::from).collect();
            anyhow::Ok((records, unseen))
        };
        for (records, unseen) in parallel::try_map(&std::mem::take(&mut pending), threads, of_name)? {
            pending.extend(unseen.into_iter().filter(|name| seen.insert(name.clone())));
            found.iter_mut().zip(records).for_each(|(found, records)| found.push(records));
        }
    }
    Ok(found)
}
