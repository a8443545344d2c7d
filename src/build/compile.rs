//! Step 4: `bazel build`.

use std::ffi::OsString;

use anyhow::Result;

use super::{Build, archives, logged, windows};
use crate::digest::Sha256;
use crate::lock::Lock;
use crate::toolchain::Toolchain;
use crate::{tools, ui};

/// For a fault that comes and goes. Each attempt goes on from where the last one stopped.
const ATTEMPTS: usize = 5;

/// Addresses for Bazel's remote caching and execution.
pub struct Remote {
    pub cache: Option<String>,
    pub executor: Option<String>,
}

pub fn run(build: &Build<'_>) -> Result<()> {
    ui::status(format_args!("bazel {}", shown_arguments(build).join(" ")));
    let attempt = |name: &str| {
        let mut bazel = build.toolchain.command("bazel", &build.tree)?;
        bazel.args(arguments(build)).env("PATH", steady_path(build.toolchain)?);
        if build.toolchain.platform().is_windows() {
            windows::prepare_compile(build, &mut bazel)?;
        }
        logged::run(build, name, bazel)
    };
    let mut run = attempt("compile")?;
    for number in 2..=ATTEMPTS {
        if run.status.success() || !run.diagnosis()?.is_intermittent() {
            break;
        }
        ui::warn(format_args!("this fault comes and goes; starting attempt {number} of {ATTEMPTS}"));
        run = attempt(&format!("compile-{number}"))?;
    }
    run.succeeded().map(drop)
}

/// The prefix's folders and the system's. PATH is part of each action's key, so with the user's own
/// another shell would start the build over, and no two people would share a cache entry.
fn steady_path(toolchain: &Toolchain) -> Result<OsString> {
    Ok(std::env::join_paths(toolchain.path().chain(toolchain.system_path()))?)
}

fn arguments(build: &Build<'_>) -> Vec<String> {
    let Build { toolchain, options, recipe, .. } = build;
    // --batch leaves no server to hold gigabytes of memory, and on Windows the prefix's files.
    let mut arguments = vec!["--batch".to_owned(), "build".to_owned(), recipe.target.clone()];
    arguments.extend(recipe.flags.clone());
    arguments.push(format!("--repository_cache={}", archives::repository_cache(build).display()));
    arguments.extend(tools::tensorflow::jobs_here(&toolchain.lock).map(|jobs| format!("--jobs={jobs}")));
    arguments.extend(remote_arguments(build));
    arguments.extend(options.bazel_arguments.clone());
    arguments
}

/// With no password in them.
pub fn shown_arguments(build: &Build<'_>) -> Vec<String> {
    let secret = regex::Regex::new(r"(://)[^/]*@|(_header=[^=]*=).*").expect("the pattern is valid");
    let hide = |found: &regex::Captures<'_>| match found.get(2) {
        Some(header) => format!("{}***", header.as_str()),
        None => "://***@".to_owned(),
    };
    arguments(build).iter().map(|argument| secret.replace(argument, hide).into_owned()).collect()
}

fn remote_arguments(Build { toolchain, options, recipe, .. }: &Build<'_>) -> Vec<String> {
    let mut arguments = Vec::new();
    let Remote { cache, executor } = &options.remote;
    for (option, address) in [("--remote_cache", cache), ("--remote_executor", executor)] {
        let Some(address) = address else { continue };
        match address.split_once("://") {
            Some(("http" | "https", _)) if option == "--remote_cache" => {
                arguments.push(format!("{}={address}", recipe.http_cache));
            }
            Some((scheme @ ("grpc" | "grpcs"), host)) if recipe.schemeless_grpc => {
                arguments.push(format!("{option}={host}"));
                arguments.extend((scheme == "grpcs").then(|| "--tls_enabled".to_owned()));
            }
            _ => arguments.push(format!("{option}={address}")),
        }
    }
    // TensorFlow's .bazelrc keeps every action on this machine.
    let strategies = ["--spawn_strategy", "--genrule_strategy", "--strategy=Genrule"];
    let strategies = strategies.map(|option| format!("{option}={}", recipe.remote_strategy));
    arguments.extend(strategies.into_iter().filter(|_| executor.is_some()));
    // Bazel does not hash the compiler, so without this two toolchains at one path would share results.
    if !arguments.is_empty() {
        arguments.push(recipe.key.replace("{}", &fingerprint(&toolchain.lock).to_string()));
    }
    arguments
}

/// Equal for two locks that pin the same files.
fn fingerprint(lock: &Lock) -> Sha256 {
    let mut hashes: Vec<_> = lock.pins().map(|pin| pin.sha256.0).collect();
    hashes.sort_unstable();
    Sha256::of(hashes.concat())
}
