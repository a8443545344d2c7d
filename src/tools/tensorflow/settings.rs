//! The variables and Bazel flags that depend on versions alone.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::check::{Condition, Stack, built_in};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    when: Condition,
    pub variables: BTreeMap<String, String>,
    pub flags: Vec<String>,
}

#[derive(Deserialize)]
struct Settings {
    setting: Vec<Setting>,
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| built_in(include_str!("settings.toml")));

pub fn of(stack: &Stack) -> impl Iterator<Item = &'static Setting> {
    SETTINGS.setting.iter().filter(|setting| setting.when.holds(stack))
}
