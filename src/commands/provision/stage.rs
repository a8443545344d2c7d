//! Fetching and unpacking packages into staging, the one overlapping the other.

use std::collections::{BinaryHeap, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result};

use crate::base::digest::Sha256;
use crate::base::error::Advise;
use crate::base::parallel::{self, lock};
use crate::base::ui::{self, Meter};
use crate::fetch::{Artifact, Fetcher};
use crate::model::location::Location;
use crate::prefix::STAGING;
use crate::sources::package::Package;
use crate::unpack::{Writer, Written};

const FILES_AT_ONCE: usize = 8;

/// The staging folder, relative to the prefix, of the package at `index`.
pub fn folder(index: usize) -> String {
    format!("{STAGING}/{index}")
}

/// Each artifact of `packages` once, the largest first, as that one decides when the run ends.
pub fn artifacts<'a>(packages: impl Iterator<Item = &'a Package>) -> Vec<&'a Artifact> {
    let mut artifacts: Vec<_> = packages.flat_map(|package| &package.artifacts).collect();
    artifacts.sort_by_key(|artifact| artifact.sha256);
    artifacts.dedup_by_key(|artifact| artifact.sha256);
    artifacts.sort_by_key(|artifact| std::cmp::Reverse(artifact.size.unwrap_or(u64::MAX)));
    artifacts
}

#[derive(Default)]
struct Board {
    fetched: HashMap<Sha256, PathBuf>,
    /// For each package, how many of its artifacts are still to come.
    awaited: HashMap<usize, usize>,
    /// Packages that can be unpacked, by size.
    ready: BinaryHeap<(u64, usize)>,
}

/// Stages the packages at the indexes `outdated`.
pub fn stage(
    packages: &[Package],
    outdated: &[usize],
    location: &Location,
    fetcher: &Fetcher,
) -> Result<Vec<(usize, Written)>> {
    let artifacts = artifacts(outdated.iter().map(|index| &packages[*index]));
    let mut users = HashMap::<Sha256, Vec<usize>>::new();
    for index in outdated {
        packages[*index]
            .artifacts
            .iter()
            .for_each(|artifact| users.entry(artifact.sha256).or_default().push(*index));
    }
    let awaited = outdated.iter().map(|index| (*index, packages[*index].artifacts.len())).collect();
    let board = Mutex::new(Board { awaited, ..Board::default() });
    let meter = Meter::new(artifacts.iter().filter(|a| fetcher.lacks(a)).filter_map(|a| a.size).sum());
    let (failed, unpacked) = (AtomicBool::new(false), AtomicUsize::new(0));
    // One message for each package that becomes ready.
    let (wake, wakeups) = crossbeam_channel::unbounded();

    let fetch = |artifact: &&Artifact| {
        if failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let path =
            fetcher.artifact(artifact, &meter).inspect_err(|_| failed.store(true, Ordering::Relaxed))?;
        let mut board = lock(&board);
        board.fetched.insert(artifact.sha256, path);
        for index in &users[&artifact.sha256] {
            if *board.awaited.entry(*index).and_modify(|count| *count -= 1).or_default() == 0 {
                board.ready.push((packages[*index].artifacts.iter().filter_map(|a| a.size).sum(), *index));
                let _ = wake.send(true);
            }
        }
        anyhow::Ok(())
    };
    let unpack_ready = || {
        let mut written = Vec::new();
        while wakeups.recv() == Ok(true) && !failed.load(Ordering::Relaxed) {
            let mut board = lock(&board);
            let Some((_, index)) = board.ready.pop() else { break };
            let package = &packages[index];
            let files: Vec<_> = package.artifacts.iter().map(|a| board.fetched[&a.sha256].clone()).collect();
            drop(board);
            let result = unpack(package, index, &files, location);
            written.push((index, result.inspect_err(|_| failed.store(true, Ordering::Relaxed))?));
            meter.note(format!(
                "{} of {} unpacked",
                unpacked.fetch_add(1, Ordering::Relaxed) + 1,
                outdated.len()
            ));
        }
        anyhow::Ok(written)
    };
    std::thread::scope(|scope| {
        let unpackers: Vec<_> =
            (0..parallel::cores().min(outdated.len())).map(|_| scope.spawn(unpack_ready)).collect();
        let fetched = parallel::try_map(&artifacts, FILES_AT_ONCE, fetch);
        unpackers.iter().for_each(|_| wake.send(false).unwrap_or_default());
        let written: Vec<_> = unpackers.into_iter().map(parallel::join).collect();
        fetched?;
        Ok(written.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

fn unpack(package: &Package, index: usize, files: &[PathBuf], location: &Location) -> Result<Written> {
    let name = package.artifacts.first().map_or(&package.name, |artifact| &artifact.name);
    ui::detail(format_args!("Unpacking {name}"));
    let mut writer = Writer::new(location.root.join(folder(index)), location.platform.os())?;
    let written = package.recipe.unpack(files, location, &mut writer).and_then(|()| writer.finish());
    written
        .with_context(|| format!("cannot unpack {name}"))
        .advise("its hash is the pinned one, so the file itself is at fault: use another, or leave the entry out with `exclude`")
}
