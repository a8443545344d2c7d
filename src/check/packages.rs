//! The Python packages that a TensorFlow release needs.

use std::sync::LazyLock;

use serde::Deserialize;
use uv_pep508::Requirement;

use super::built_in;
use super::range::Range;
use crate::manifest::Version;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Build,
    Run,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Package {
    tensorflow: Range,
    pub requirement: Requirement,
    pub stages: Vec<Stage>,
    #[serde(default)]
    pub no_deps: bool,
}

#[derive(Deserialize)]
struct Packages {
    package: Vec<Package>,
}

static PACKAGES: LazyLock<Packages> = LazyLock::new(|| built_in(include_str!("packages.toml")));

pub fn needed(tensorflow: &Version) -> impl Iterator<Item = &'static Package> {
    PACKAGES.package.iter().filter(move |package| package.tensorflow.contains(tensorflow))
}

/// The requirements to install beside a built wheel, whose own bounds let in versions that break it.
pub fn run_time_pins(tensorflow: &Version) -> Vec<String> {
    let packages = needed(tensorflow).filter(|package| package.stages.contains(&Stage::Run));
    packages.map(|package| package.requirement.to_string()).collect()
}
