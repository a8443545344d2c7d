//! The source fixes of `fixes.toml`: which of them a release gets.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::check::{Condition, Stack, built_in};
use crate::manifest::Manifest;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    pub name: String,
    when: Condition,
    pub reason: String,
    /// The address of a public report of the fault.
    pub report: String,
    #[serde(rename = "edit")]
    pub edits: Vec<Replacement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    pub file: String,
    pub find: String,
    pub replace: String,
}

#[derive(Deserialize)]
struct Fixes {
    fix: Vec<Fix>,
}

static FIXES: LazyLock<Fixes> = LazyLock::new(|| built_in(include_str!("fixes.toml")));

pub fn names() -> impl Iterator<Item = &'static str> {
    FIXES.fix.iter().map(|fix| fix.name.as_str())
}

/// The fixes for `stack` that the manifest does not waive.
pub fn needed(manifest: &Manifest, stack: &Stack) -> impl Iterator<Item = &'static Fix> {
    FIXES.fix.iter().filter(|fix| fix.when.holds(stack) && !manifest.waive.contains(&fix.name))
}
