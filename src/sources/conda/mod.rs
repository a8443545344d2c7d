//! One solve for all the conda packages of a manifest.

pub mod activation;
mod by_name;
mod channel;
mod info;
pub mod package;
pub mod post_link;
pub(super) mod relocate;

use std::collections::BTreeSet;

use anyhow::Result;
use rattler_conda_types::{
    GenericVirtualPackage, MatchSpec, Matches, PackageName, ParseMatchSpecOptions, RepoDataRecord,
};
use rattler_solve::{SolveError, SolverImpl, SolverTask};

use self::channel::Available;
use super::Resolver;
use super::offer_versions;
use crate::base::{Sha256, nearest, problem, refuse, ui};
use crate::fetch::settings::DEFAULT_CHANNEL;
use crate::model::{CondaPackage, Group, Lock, Manifest, ToolName, Version, host_glibc};

/// A conda match spec, and the key of the tool's table that it answers to.
pub struct Spec {
    pub text: String,
    pub key: &'static str,
}

impl Spec {
    pub fn new(package: &str, version: Option<&Version>) -> Self {
        let text = version.map_or_else(|| package.to_owned(), |version| format!("{package} {version}.*"));
        Self { text, key: "version" }
    }
}

/// A match spec, and the line of the manifest that it comes from.
struct Request<'a> {
    spec: MatchSpec,
    name: String,
    keys: Vec<&'a str>,
    /// `None` if it is listed under `[conda]`.
    tool: Option<ToolName>,
}

/// `of_tools` are solved together with the manifest's own `[conda]` packages.
pub fn resolve(
    resolver: &Resolver<'_>,
    lock: &Lock,
    of_tools: Vec<(ToolName, Spec)>,
) -> Result<Vec<CondaPackage>> {
    let Resolver { manifest, previous, update, fetcher, .. } = resolver;
    let requests = requests(manifest, of_tools)?;
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let is_released = |package: &CondaPackage| {
        let tables =
            requests.iter().filter(|request| request.name == package.name).map(|request| request.keys[0]);
        update.releases(&tables.chain([package.name.as_str()]).collect::<Vec<_>>())
    };
    let is_settled =
        conda_requests(lock) == conda_requests(previous) && !resolver.broken.contains(&Group::Conda);
    if is_settled && !previous.conda.iter().any(is_released) {
        return Ok(previous.conda.clone());
    }

    ui::status(format_args!("Solving conda packages for {}", manifest.target()));
    let names = requests.iter().map(|request| request.name.clone()).collect();
    let available = Available::fetch(fetcher, &channels(manifest), manifest.target(), &names)?;
    for request in &requests {
        check_exists(manifest, request, &available)?;
    }
    let kept: BTreeSet<_> =
        previous.conda.iter().filter(|p| !is_released(p)).map(|p| (&p.channel, p.sha256)).collect();
    let is_kept = |record: &&RepoDataRecord| {
        record.channel.as_ref().zip(sha256(record)).is_some_and(|pin| kept.contains(&pin))
    };
    let task = SolverTask {
        locked_packages: available.by_index().flatten().filter(is_kept).collect(),
        virtual_packages: virtual_packages(manifest)?,
        specs: requests.iter().map(|request| request.spec.clone()).collect(),
        ..SolverTask::from_iter(available.by_index())
    };
    let solution = rattler_solve::resolvo::Solver.solve(task).map_err(unsolvable)?.records;

    let names: BTreeSet<_> =
        solution.iter().map(|record| record.package_record.name.as_normalized()).collect();
    let mut packages: Vec<_> = solution.iter().filter_map(|record| pin(record, &names)).collect();
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(packages)
}

/// The names that are asked for, each with the table that does.
pub fn requested(manifest: &Manifest, of_tools: Vec<(ToolName, Spec)>) -> Result<BTreeSet<(String, &str)>> {
    Ok(requests(manifest, of_tools)?.into_iter().map(|request| (request.name, request.keys[0])).collect())
}

/// The names that are asked for, and that `lock` lacks.
pub fn missing(manifest: &Manifest, lock: &Lock, of_tools: Vec<(ToolName, Spec)>) -> Result<Vec<String>> {
    let locked: BTreeSet<_> = lock.conda.iter().map(|package| &package.name).collect();
    let names = requested(manifest, of_tools)?.into_iter().map(|(name, _)| name);
    Ok(names.filter(|name| !locked.contains(name)).collect())
}

/// The requests without the keys that only concern the venv.
fn conda_requests(lock: &Lock) -> impl PartialEq {
    let mut requests = lock.requested.clone();
    if let Some(python) = requests.get_mut("python") {
        python.retain(|key, _| matches!(key, "version" | "source"));
    }
    requests
}

fn channels(manifest: &Manifest) -> Vec<String> {
    let listed = manifest.conda.iter().flat_map(|conda| &conda.channels);
    let mut channels: Vec<_> = listed.map(|channel| channel.trim_end_matches('/').to_owned()).collect();
    if channels.is_empty() {
        channels.push(DEFAULT_CHANNEL.to_owned());
    }
    channels
}

fn requests(manifest: &Manifest, of_tools: Vec<(ToolName, Spec)>) -> Result<Vec<Request<'_>>> {
    let mut texts: Vec<_> = of_tools
        .into_iter()
        .map(|(tool, spec)| (spec.text, Some(tool), vec![tool.as_str(), spec.key]))
        .collect();
    let listed = manifest.conda.iter().flat_map(|conda| &conda.packages);
    texts.extend(listed.map(|text| (text.clone(), None, vec!["conda", "packages", text])));
    let parse = |(text, tool, keys): (String, _, Vec<_>)| {
        let refusal = |cause: &dyn std::fmt::Display| {
            let next_step = r#"write it like "zlib", "zlib=1.3" or "zlib>=1.2,<2""#;
            manifest.error_at(&keys, format_args!("`{text}` is not a usable match spec: {cause}"), next_step)
        };
        let spec =
            MatchSpec::from_str(&text, ParseMatchSpecOptions::lenient()).map_err(|error| refusal(&error))?;
        if spec.channel.is_some() || spec.url.is_some() {
            return Err(refusal(&"it names a channel or a URL, which belong under `channels`"));
        }
        let name = spec.name.as_exact().ok_or_else(|| refusal(&"it names no one package"))?;
        Ok(Request { name: name.as_normalized().to_owned(), spec, keys, tool })
    };
    texts.into_iter().map(parse).collect()
}

/// A request that nothing matches gets an error at its own line, which the solver cannot give.
fn check_exists(manifest: &Manifest, request: &Request<'_>, available: &Available) -> Result<()> {
    let records = available.by_index().flatten().map(|record| &record.package_record);
    let named: Vec<_> = records.filter(|record| record.name.as_normalized() == request.name).collect();
    if named.iter().any(|record| request.spec.matches(*record)) {
        return Ok(());
    }
    let place = format!("{} for {}", channels(manifest).join(" or "), manifest.target());
    if named.is_empty() {
        let next_step = match nearest(&request.name, available.names()) {
            Some(best) if request.tool.is_none() => format!("did you mean `{best}`?"),
            None if request.tool.is_none() => "check its name, or add a channel that has it".to_owned(),
            _ => "remove this table, or add a channel that has the package under `[conda]`".to_owned(),
        };
        let cause = format_args!("there is no package `{}` in {place}", request.name);
        return Err(manifest.error_at(&request.keys, cause, next_step));
    }
    let versions: BTreeSet<_> = named.iter().map(|record| record.version.version()).collect();
    let versions = versions.into_iter().map(ToString::to_string);
    let cause = format_args!("nothing in {place} matches `{}`", request.spec);
    Err(manifest.error_at(&request.keys, cause, offer_versions(versions)))
}

/// The machine that packages may assume. It is fixed, so that a lock is the same from any host.
fn virtual_packages(manifest: &Manifest) -> Result<Vec<GenericVirtualPackage>> {
    let (major, minor) = host_glibc(manifest);
    let glibc = format!("{major}.{minor}");
    let mut packages = vec![("__archspec", "1", "x86_64")];
    if manifest.target().is_windows() {
        packages.push(("__win", "10", "0"));
    } else {
        packages.extend([("__unix", "0", "0"), ("__linux", "4.18", "0"), ("__glibc", &glibc, "0")]);
    }
    // Compiling needs no driver, so none is too old. As in conda, an empty override means that there is none.
    let driver =
        std::env::var("CONDA_OVERRIDE_CUDA").ok().or(manifest.cuda.as_ref().map(|_| "999".to_owned()));
    if let Some(driver) = driver.as_deref().map(str::trim).filter(|driver| !driver.is_empty()) {
        if driver.parse::<rattler_conda_types::Version>().is_err() {
            refuse!("CONDA_OVERRIDE_CUDA is not a version"; "set it to the CUDA that the driver supports, such as 12.4");
        }
        packages.push(("__cuda", driver, "0"));
    }
    let package = |(name, version, build): (&str, &str, &str)| {
        Ok(GenericVirtualPackage {
            name: name.parse()?,
            version: version.parse()?,
            build_string: build.parse()?,
        })
    };
    packages.into_iter().map(package).collect()
}

fn unsolvable(error: SolveError) -> anyhow::Error {
    let SolveError::Unsolvable(reasons) = error else { return error.into() };
    let cause = format!("the conda packages cannot be installed together\n{}", reasons.join("\n").trim_end());
    problem(cause, "change or leave out one of the versions named above")
}

fn sha256(record: &RepoDataRecord) -> Option<Sha256> {
    record.package_record.sha256.map(|hash| Sha256(hash.into()))
}

fn pin(record: &RepoDataRecord, solved: &BTreeSet<&str>) -> Option<CondaPackage> {
    let package = &record.package_record;
    let depends = package.depends.iter().map(|spec| PackageName::normalized_name_from_matchspec_str(spec));
    let depends: BTreeSet<_> = depends.filter(|name| solved.contains(&**name)).map(String::from).collect();
    Some(CondaPackage {
        name: package.name.as_normalized().to_owned(),
        version: package.version.to_string(),
        channel: record.channel.clone()?,
        file: format!("{}/{}", package.subdir, record.identifier.to_file_name()),
        sha256: sha256(record)?,
        size: package.size,
        license: package.license.clone(),
        depends: depends.into_iter().collect(),
    })
}
