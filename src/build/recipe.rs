//! The targets and flags of one release, from `recipes.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::check::{Condition, Stack, built_in};

#[derive(Deserialize)]
struct Data {
    mirrors: Vec<String>,
    row: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    when: Condition,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(flatten)]
    keys: toml::Table,
}

static DATA: LazyLock<Data> = LazyLock::new(|| built_in(include_str!("recipes.toml")));

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    pub target: String,
    pub flags: Vec<String>,
    /// Where the target leaves the wheel. If it does not, `packager` makes it.
    pub wheel_folder: Option<String>,
    pub packager: String,
    pub product: String,
    /// The option that takes an HTTP cache.
    pub http_cache: String,
    /// The strategy that sends actions to an executor.
    pub remote_strategy: String,
    /// Whether Bazel wants `host:port` in place of `grpc://host:port`.
    pub schemeless_grpc: bool,
    /// The argument that makes a text part of every remote action's key.
    pub key: String,
}

impl Recipe {
    pub fn of(stack: &Stack) -> Self {
        let rows = || DATA.row.iter().filter(|row| row.when.holds(stack));
        let keys: toml::Table = rows().flat_map(|row| row.keys.clone()).collect();
        let flags = rows().flat_map(|row| row.flags.clone()).collect();
        Self { flags, ..keys.try_into().expect("the built-in data is valid") }
    }
}

/// If `url` is on one of TensorFlow's mirrors, the same file on each of them.
pub fn on_sister_mirrors(url: &str) -> impl Iterator<Item = String> {
    let file = DATA.mirrors.iter().find_map(|mirror| url.strip_prefix(mirror));
    file.into_iter().flat_map(|file| DATA.mirrors.iter().map(move |mirror| format!("{mirror}{file}")))
}
