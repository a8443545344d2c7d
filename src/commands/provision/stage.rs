//! Fetching and unpacking packages into staging, the one overlapping the other.

use std::cmp::Reverse;

use anyhow::{Context, Result};

use crate::base::parallel::{self, Cores};
use crate::base::{Advise, HashedFile, ui};
use crate::fetch::{FILES_AT_ONCE, Fetcher};
use crate::model::Location;
use crate::prefix::STAGING;
use crate::sources::Package;
use crate::unpack::{Item, Writer, Written};

/// The files of one package, or tfenv's own.
#[derive(Default)]
pub struct Contents {
    pub written: Written,
    /// The folder that holds them until the commit, relative to the prefix. `None` if they are installed.
    pub staging: Option<String>,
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
        Ok(Self { written: writer.finish()?, staging: Some(folder) })
    }
}

impl AsRef<[Item]> for Contents {
    fn as_ref(&self) -> &[Item] {
        &self.written.items
    }
}

/// Stages the packages at the indexes `outdated`, the largest first, as that one decides when the run ends.
pub fn stage(
    packages: &[Package],
    mut outdated: Vec<usize>,
    location: &Location,
    fetcher: &Fetcher,
) -> Result<Vec<(usize, Contents)>> {
    let size = |index: usize| {
        let sizes = packages[index].artifacts.iter().map(|artifact| artifact.size.unwrap_or(u64::MAX));
        sizes.fold(0, u64::saturating_add)
    };
    outdated.sort_by_key(|index| Reverse(size(*index)));
    let meter = fetcher.meter(outdated.iter().flat_map(|index| &packages[*index].artifacts));
    let (cores, progress) = (Cores::default(), ui::Tally::new("Unpacking", outdated.len()));
    parallel::try_map(&outdated, FILES_AT_ONCE + parallel::cores(), |&index| {
        let package = &packages[index];
        let files =
            parallel::try_map(&package.artifacts, FILES_AT_ONCE, |file| fetcher.artifact(file, &meter))?;
        let _core = cores.take(size(index));
        progress.start(&package.name);
        let contents = unpack(package, index, &files, location)?;
        progress.finish(&package.name);
        Ok((index, contents))
    })
}

fn unpack(package: &Package, index: usize, files: &[HashedFile], location: &Location) -> Result<Contents> {
    let name = package.artifacts.first().map_or(&package.name, |artifact| &artifact.name);
    ui::detail(format_args!("Unpacking {name}"));
    Contents::stage(index, location, |out| package.recipe.unpack(files, location, out))
        .or_else(|error| files.iter().try_for_each(HashedFile::require_unchanged).and(Err(error)))
        .with_context(|| format!("cannot unpack {name}"))
        .advise("its hash is the pinned one, so the file itself is at fault: use another, or leave the entry out with `exclude`")
}
