//! The records of conda channels. An index lists hundreds of thousands of packages, so only those
//! that the request can reach are parsed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use rattler_conda_types::package::DistArchiveIdentifier;
use rattler_conda_types::{PackageName, PackageRecord, RepoDataRecord};
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use crate::error::Advise;
use crate::fetch::Fetcher;
use crate::fetch::settings::channel_url;
use crate::platform::Platform;
use crate::{parallel, refuse, ui};

/// One `repodata.json`.
pub struct Index {
    channel: String,
    subdir: &'static str,
    url: Url,
    json: Vec<u8>,
}

/// The indexes of `channels` for `platform`, in order of priority.
pub fn fetch(fetcher: &Fetcher, channels: &[String], platform: Platform) -> Result<Vec<Index>> {
    let subdirs = [platform.pick("linux-64", "win-64"), "noarch"];
    let wanted: Vec<_> =
        channels.iter().flat_map(|channel| subdirs.map(|subdir| (channel, subdir))).collect();
    let indexes = parallel::try_map(&wanted, wanted.len(), |&(channel, subdir)| {
        let url = channel_url(channel)?.join(&format!("{subdir}/"))?;
        for name in ["repodata.json.zst", "repodata.json"] {
            if let Some(file) = fetcher.index(&url.join(name)?, "*/*")? {
                return anyhow::Ok(Some(Index { channel: channel.clone(), subdir, url, json: file.read()? }));
            }
        }
        Ok(None)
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

/// Packages by name, not yet parsed.
pub struct Listing<'a> {
    index: &'a Index,
    packages: HashMap<&'a str, Vec<(&'a str, &'a RawValue)>>,
}

impl<'a> Listing<'a> {
    pub fn new(index: &'a Index) -> Result<Self> {
        #[derive(Deserialize)]
        struct Repodata<'a> {
            #[serde(borrow, default)]
            packages: HashMap<&'a str, &'a RawValue>,
            #[serde(borrow, default, rename = "packages.conda")]
            conda: HashMap<&'a str, &'a RawValue>,
        }
        let repodata: Repodata<'a> = serde_json::from_slice(&index.json)
            .with_context(|| {
                format!("the {} index of `{}` is not a conda index", index.subdir, index.channel)
            })
            .advise("check the channel's address, and any mirror or proxy on the way")?;
        let mut packages = HashMap::<_, Vec<_>>::new();
        for (file, record) in repodata.conda.into_iter().chain(repodata.packages) {
            packages.entry(file.rsplitn(3, '-').last().unwrap_or(file)).or_default().push((file, record));
        }
        Ok(Self { index, packages })
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.packages.keys().copied()
    }

    /// The usable records of `name`, in a fixed order. `.conda`, which unpacks faster, beats `.tar.bz2`.
    fn records(&self, name: &str) -> Vec<RepoDataRecord> {
        let mut by_build = BTreeMap::new();
        for (file, json) in self.packages.get(name).into_iter().flatten() {
            by_build
                .entry(file.trim_end_matches(".conda").trim_end_matches(".tar.bz2"))
                .or_insert((file, json));
        }
        let parse = |(file, json): (&&str, &&RawValue)| {
            let mut package_record: PackageRecord = serde_json::from_str(json.get())
                .inspect_err(|error| ui::detail(format_args!("Skipping {file}: {error}")))
                .ok()?;
            package_record.sha256?;
            self.index.subdir.clone_into(&mut package_record.subdir);
            Some(RepoDataRecord {
                package_record,
                identifier: DistArchiveIdentifier::try_from_filename(file)?,
                url: self.index.url.join(&format!("./{file}")).ok()?,
                channel: Some(self.index.channel.clone()),
            })
        };
        by_build.into_values().filter_map(parse).collect()
    }
}

/// For each listing, the records of `names` and of all that they may depend on.
pub fn reachable(listings: &[Listing<'_>], names: BTreeSet<String>) -> Vec<Vec<RepoDataRecord>> {
    let mut found = vec![Vec::new(); listings.len()];
    let mut pending: Vec<_> = names.iter().cloned().collect();
    let mut seen = names;
    while let Some(name) = pending.pop() {
        for (listing, found) in listings.iter().zip(&mut found) {
            let records = listing.records(&name);
            for spec in records.iter().flat_map(|record| &record.package_record.depends) {
                let name = PackageName::normalized_name_from_matchspec_str(spec);
                if !seen.contains(&*name) {
                    seen.insert(name.to_string());
                    pending.push(name.into_owned());
                }
            }
            found.extend(records);
        }
    }
    found
}
