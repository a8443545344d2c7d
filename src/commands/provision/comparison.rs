//! The packages that a lock wants, set against those that the prefix has.

use std::collections::HashMap;

use anyhow::Result;

use super::Provision;
use super::stage::Contents;
use crate::base::refuse;
use crate::model::Location;
use crate::prefix::Tree;
use crate::prefix::receipt::{Receipt, unless_damaged};
use crate::prefix::verify::{self, Damage};
use crate::sources::Package;
use crate::unpack::{Item, Written};

pub struct Comparison<'a> {
    pub packages: &'a [Package],
    /// `None` if nothing is installed, or any part of the record is damaged.
    pub old: Option<Receipt>,
    /// The installed files, as far as they are known.
    pub inventory: Vec<Vec<Item>>,
    /// For each wanted package, the index of the installed one that can stay.
    staying: Vec<Option<usize>>,
}

impl<'a> Comparison<'a> {
    pub fn new(job: &Provision<'_>, packages: &'a [Package]) -> Result<Self> {
        let (prefix, location) = (job.prefix(), job.location);
        let old = unless_damaged(prefix.receipt())?.flatten();
        if let Some(old) = old.as_ref().filter(|old| old.platform != location.platform) {
            refuse!("the prefix {} is for {}", location.root.display(), old.platform;
                "name another with --prefix, or run `tfenv remove` first");
        }
        let inventory = unless_damaged(prefix.inventory())?;
        let is_sound = inventory.is_some() && unless_damaged(prefix.record().check())?.is_some();
        let old = old.filter(|_| is_sound);

        let has_moved = old.as_ref().is_some_and(|old| old.runs_at != location.runs_at);
        let installed = old.iter().flat_map(|old| &old.packages).enumerate();
        let usable = installed.filter(|(_, package)| !(has_moved && package.embeds_prefix));
        let usable: HashMap<_, _> = usable.map(|(index, package)| (package.fingerprint, index)).collect();
        let staying = packages.iter().map(|package| usable.get(&package.fingerprint()).copied()).collect();
        Ok(Self { packages, old, inventory: inventory.unwrap_or_default(), staying })
    }

    /// The indexes of the wanted packages that are not installed.
    pub fn outdated(&self) -> Vec<usize> {
        (0..self.staying.len()).filter(|index| self.staying[*index].is_none()).collect()
    }

    pub fn lost(&self, location: &Location) -> Result<Vec<Damage>> {
        verify::lost(&location.root, &Tree::merge(location.platform.os(), &self.inventory)?)
    }

    /// For each wanted package, the files of it that are installed.
    pub fn installed_contents(&self) -> Vec<Contents> {
        let installed = |index: &Option<usize>| {
            let embeds_prefix = self.old.as_ref()?.packages[(*index)?].embeds_prefix;
            Some(Written { items: self.inventory.get((*index)?)?.clone(), embeds_prefix, reuse: None })
        };
        let contents =
            |index| Contents { written: installed(index).unwrap_or_default(), ..Contents::default() };
        self.staying.iter().map(contents).collect()
    }
}
