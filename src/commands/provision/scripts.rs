//! Running conda's scripts, which need their files in place, and committing the variables that they give.

use anyhow::Result;

use super::stage::Contents;
use super::{Provision, finish};
use crate::base::Sha256;
use crate::model::Group;
use crate::prefix::env::Activation;
use crate::prefix::receipt::Receipt;
use crate::prefix::{Changes, Tree};
use crate::sources::conda::post_link;
use crate::store::{Key, Store};

impl Provision<'_> {
    /// Adds to `receipt` which have run, and what they gave.
    pub(super) fn run_scripts(&self, store: Option<&Store<'_>>, receipt: &mut Receipt) -> Result<()> {
        let location = self.location;
        post_link::run(self.manifest, self.lock, location, receipt)?;
        let memory = store.zip(activation_key(receipt));
        let earlier: Option<Activation> = memory.as_ref().and_then(|(store, key)| store.recall(key));
        receipt.environment.run_activation_scripts(location, earlier.as_ref())?;
        if let Some((store, key)) = memory.filter(|_| earlier.as_ref() != Some(&receipt.environment.conda)) {
            // Without it the next prefix only takes longer.
            let _ = store.remember(&key, &receipt.environment.conda);
        }
        Ok(())
    }

    /// Writes the env scripts and the record anew. `inventory` is what is installed, with tfenv's own files last.
    pub(super) fn commit_variables(&self, receipt: &Receipt, mut inventory: Vec<Contents>) -> Result<()> {
        let (location, os) = (self.location, self.location.platform.os());
        let staged =
            [Contents::stage(0, location, |out| finish::env_scripts(&receipt.environment, location, out))?];
        let mut replaced = Vec::new();
        for item in inventory.last_mut().into_iter().flat_map(|own| &mut own.written.items) {
            if let Some(script) = staged[0].written.items.iter().find(|script| script.path == item.path) {
                replaced.push(std::mem::replace(item, script.clone()));
            }
        }
        let replaced = [replaced];
        let (old, new) = (Tree::merge(os, &replaced)?, Tree::merge(os, &staged)?);
        self.apply(&Changes::new(&location.root, &old, &new, &[]), &staged, receipt, &inventory)
    }
}

/// Equal for two prefixes with the same conda packages.
fn activation_key(receipt: &Receipt) -> Option<Key> {
    let packages: Vec<_> = receipt.packages.iter().filter(|package| package.group == Group::Conda).collect();
    let all: String = packages.iter().map(|package| package.fingerprint.to_string()).collect();
    Some(Key {
        artifact: *packages.last()?.artifacts.first()?,
        subject: format!("activation {}", Sha256::of(all)),
    })
}
