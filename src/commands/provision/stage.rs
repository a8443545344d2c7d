//! Fetching and unpacking packages into staging, the one overlapping the other.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use crate::base::parallel::{self, Core, Cores};
use crate::base::{Advise, HashedFile, Meter, is_caused_by, ui};
use crate::fetch::{Artifact, FILES_AT_ONCE, Fetcher, Origin};
use crate::model::{Group, Location, ToolName};
use crate::prefix::STAGING;
use crate::sources::Package;
use crate::store::{Edited, Entry, Key, Store};
use crate::unpack::{Item, Members, Writer, Written};

/// The files of one package, or tfenv's own.
#[derive(Default)]
pub struct Contents {
    pub written: Written,
    /// The folder that holds them until the commit, relative to the prefix. `None` if they are installed.
    pub staging: Option<String>,
    /// The store's entry that they came from, or have been added as.
    pub stored: Option<Entry>,
}

impl Contents {
    /// Has `write` fill the staging folder with this `number`.
    pub fn stage(
        number: usize,
        location: &Location,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Self> {
        let folder = format!("{STAGING}/{number}");
        let mut writer = Writer::new(location.root.join(&folder), location.platform.os())?;
        write(&mut writer)?;
        Ok(Self { written: writer.finish()?, staging: Some(folder), stored: None })
    }
}

impl AsRef<[Item]> for Contents {
    fn as_ref(&self) -> &[Item] {
        &self.written.items
    }
}

/// What staging any package takes.
pub struct Stager<'a> {
    pub location: &'a Location,
    pub fetcher: &'a Fetcher,
    pub store: Option<&'a Store<'a>>,
}

/// The store, and what it knows a package by.
type Place<'a> = (&'a Store<'a>, Key);

/// What the packages of one [`Stager::stage`] share.
struct Batch {
    meter: Meter,
    cores: Cores,
    progress: ui::Tally,
    /// Once one package has failed, the others need not be unpacked before that is reported.
    has_failed: AtomicBool,
}

impl Batch {
    fn begin_work(&self, package: &Package, size: u64) -> Core<'_> {
        let core = self.cores.take(size);
        self.progress.start(&package.name);
        core
    }
}

impl Stager<'_> {
    /// Stages the packages at the indexes `outdated`, the largest first, as that one decides when the run ends.
    pub fn stage(&self, packages: &[Package], mut outdated: Vec<usize>) -> Result<Vec<(usize, Contents)>> {
        outdated.sort_by_key(|index| Reverse(packages[*index].download_size()));
        let batch = &Batch {
            meter: self.fetcher.meter(outdated.iter().flat_map(|index| &packages[*index].artifacts)),
            cores: Cores::default(),
            progress: ui::Tally::new("Unpacking", outdated.len()),
            has_failed: AtomicBool::new(false),
        };
        parallel::try_map(&outdated, FILES_AT_ONCE + parallel::cores(), |&index| {
            let package = &packages[index];
            let place = self.place_in_store(package);
            let contents = match self.take_from_store(package, index, place.as_ref(), batch)? {
                Some(contents) => contents,
                None => self
                    .unpack(package, index, place, batch)
                    .inspect_err(|_| batch.has_failed.store(true, Ordering::Relaxed))?,
            };
            batch.progress.finish(&package.name);
            Ok((index, contents))
        })
    }

    fn fetch(&self, artifacts: &[Artifact], batch: &Batch) -> Result<Vec<HashedFile>> {
        parallel::try_map(artifacts, FILES_AT_ONCE, |artifact| self.fetcher.artifact(artifact, &batch.meter))
    }

    /// `None` if `package` does not belong in the store.
    fn place_in_store(&self, package: &Package) -> Option<Place<'_>> {
        // A file of the user's is checked each time, and what is built from source may differ each time.
        let is_fixed = !package.recipe.runs_programs()
            && !package.artifacts.iter().any(|artifact| matches!(artifact.origin, Origin::File(_)));
        // None of their files may be linked, and a copy would save little.
        let needs_clones = [Group::WHEELS, Group::Tool(ToolName::Msys2)].contains(&package.group);
        let store = self.store.filter(|store| is_fixed && (store.can_clone || !needs_clones))?;
        let subject = format!("{} {}", package.fingerprint(), self.location.platform);
        Some((store, Key { artifact: package.artifacts.first()?.sha256, subject }))
    }

    /// `None` if the package must be unpacked.
    fn take_from_store(
        &self,
        package: &Package,
        index: usize,
        place: Option<&Place<'_>>,
        batch: &Batch,
    ) -> Result<Option<Contents>> {
        let found = place.and_then(|(store, key)| Some((store, store.find(key)?)));
        let Some((store, mut entry)) = found else { return Ok(None) };
        let others = self.fetch(if entry.embeds_prefix() { &package.artifacts[1..] } else { &[] }, batch)?;
        let _core = batch.begin_work(package, entry.effort());
        ui::detail(format_args!("Taking {} from the store", package.name));
        // Not the folder for unpacking, which must be empty if it comes to that.
        let (location, folder) = (self.location, format!("{STAGING}/{index}s"));
        let relocate = |originals: Members<'_>, out: &mut Writer| {
            package.recipe.relocate(originals, &others, location, out)
        };
        match entry.install(store, &location.root.join(&folder), location.platform.os(), relocate) {
            Ok(written) => return Ok(Some(Contents { written, staging: Some(folder), stored: Some(entry) })),
            Err(error) if is_caused_by::<Edited>(&error) => {
                ui::warn(format_args!("{}, so {} is unpacked anew", error.root_cause(), package.name));
            }
            Err(error) => ui::detail(format_args!("The store cannot give {}: {error:#}", package.name)),
        }
        Ok(None)
    }

    fn unpack(
        &self,
        package: &Package,
        index: usize,
        place: Option<Place<'_>>,
        batch: &Batch,
    ) -> Result<Contents> {
        let files = self.fetch(&package.artifacts, batch)?;
        let core = batch.begin_work(package, package.download_size());
        if batch.has_failed.load(Ordering::Relaxed) {
            return Ok(Contents::default());
        }
        let name = package.artifacts.first().map_or(&package.name, |artifact| &artifact.name);
        ui::detail(format_args!("Unpacking {name}"));
        let write = |out: &mut Writer| {
            if place.is_some() {
                out.prepare_reuse();
            }
            package.recipe.unpack(&files, self.location, out)
        };
        let mut contents = Contents::stage(index, self.location, write)
            .or_else(|error| files.iter().try_for_each(HashedFile::require_unchanged).and(Err(error)))
            .with_context(|| format!("cannot unpack {name}"))
            .advise("its hash is the pinned one, so the file itself is at fault: use another, or leave the entry out with `exclude`")?;
        // Cloning a new file waits for the disk, and leaves the core to others.
        drop(core);

        if let (Some((store, key)), Some(reuse), Some(folder)) =
            (place, contents.written.reuse.take(), &contents.staging)
        {
            let (staging, os) = (self.location.root.join(folder), self.location.platform.os());
            let saved = store.save(&key, &staging, &contents.written, &reuse, os);
            contents.stored =
                saved.inspect_err(|error| ui::detail(format_args!("Cannot store {name}: {error:#}"))).ok();
        }
        Ok(contents)
    }
}
