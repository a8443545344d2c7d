//! MSVC, MSYS2 and the shipped Windows manifests, against stand-ins for their vendors' hosts.
#![allow(clippy::unwrap_used, reason = "a failed step of a test should panic")]

#[path = "../support/mod.rs"]
mod support;
#[path = "../vendors/stand_ins.rs"]
mod vendors;

mod bazel;
mod manifests;
mod msvc;
mod msys2;
mod paths;
mod real_data;
mod stand_ins;

use support::{Outcome, Sandbox};

const WINDOWS: &str = "platform = 'windows-x86_64'\n";

/// Runs `command` on a Windows manifest of `tables`, with the sandbox's `catalog.toml`.
fn tfenv(sandbox: &Sandbox, tables: &str, command: &[&str]) -> Outcome {
    sandbox.write("manifest.toml", format!("{WINDOWS}{tables}"));
    sandbox.tfenv(&[command, &["--catalog", "catalog.toml"]].concat())
}

fn provision(sandbox: &Sandbox, tables: &str) -> Outcome {
    tfenv(sandbox, tables, &["provision", "--accept-licenses"])
}

/// The vendors' files in the sandbox's lock.
fn locked(sandbox: &Sandbox) -> Vec<tfenv::model::lock::Download> {
    toml::from_str::<tfenv::model::lock::Lock>(&sandbox.read("manifest.lock")).unwrap().downloads
}
