//! The venv's wheels, resolved for the target's platform and interpreter.

mod projects;
mod provider;
mod target;

use anyhow::Result;
use pubgrub::{DefaultStringReporter, PubGrubError, Reporter};
use uv_pep440::Version;
use uv_pep508::Requirement;

use self::projects::Projects;
use self::provider::{Need, Node, Provider};
use self::target::Target;
use super::Resolver;
use crate::check::{self, Part, RunTimeNeeds};
use crate::error::problem;
use crate::fetch::Fetcher;
use crate::fetch::settings::DEFAULT_INDEX;
use crate::lock::{Lock, Wheel};
use crate::manifest::{Manifest, PythonTable};
use crate::parallel::lock as locked;
use crate::tools::python::Interpreter;
use crate::{tools, ui};

/// A requirement, and where the manifest has it.
struct Wish<'a> {
    need: Need,
    keys: [&'a str; 3],
}

pub fn resolve(resolver: &Resolver<'_>, lock: &Lock) -> Result<Vec<Wheel>> {
    let Resolver { manifest, previous, update, fetcher, .. } = resolver;
    let (Some(table), Some(python)) = (&manifest.python, Interpreter::of(lock)) else {
        return Ok(Vec::new());
    };
    let index = index_of(table);
    let is_kept = |wheel: &&Wheel| wheel.index == index && !update.releases(&["python", &wheel.name]);
    let kept: Vec<_> = previous.wheels.iter().filter(is_kept).collect();
    if inputs(lock) == inputs(previous) && kept.len() == previous.wheels.len() {
        return Ok(previous.wheels.clone());
    }

    let target = Target::new(manifest, &python)?;
    ui::status(format_args!("Resolving wheels for {}", target.description));
    let wishes = wishes(manifest, table, &python, &target)?;
    let projects = Projects::new(fetcher, index, &target, kept);
    let wanted: Vec<_> = wishes.iter().map(|wish| wish.need.clone()).collect();
    let no_deps = wishes.iter().filter(|wish| wish.keys[1] == "no-deps").map(|wish| wish.need.name.clone());
    let provider = Provider::new(&projects, &wanted, no_deps.collect())?;
    for wish in &wishes {
        check_has_wheel(manifest, wish, &provider)?;
    }
    solve(manifest, &provider)
}

/// What the built wheel needs besides the venv's packages, or in their place where those do not fit.
/// Pins among `previous` stay if they can.
pub fn test_packages(
    manifest: &Manifest,
    lock: &Lock,
    previous: &[Wheel],
    fetcher: &Fetcher,
) -> Result<Vec<Wheel>> {
    let (Some(table), Some(python), Some(release)) =
        (&manifest.python, Interpreter::of(lock), Part::Tensorflow.locked(lock))
    else {
        return Ok(Vec::new());
    };
    let target = Target::new(manifest, &python)?;
    ui::status("Resolving the packages that the built wheel is tested with");
    let RunTimeNeeds { requirements, source_archives } = check::run_time_needs(&release);
    let mut wanted = Vec::new();
    for text in requirements {
        let requirement: Requirement = text.parse()?;
        wanted.extend(Need::new(&requirement).filter(|_| requirement.evaluate_markers(&target.markers, &[])));
    }
    let index = index_of(table);
    let kept = lock.wheels.iter().chain(previous).filter(|wheel| wheel.index == index).collect();
    let mut projects = Projects::new(fetcher, index, &target, kept);
    projects.source_archives = source_archives;
    let mut wheels =
        solve(manifest, &Provider::new(&projects, &wanted, source_archives.iter().cloned().collect())?)?;
    wheels.retain(|wheel| !lock.wheels.contains(wheel));
    Ok(wheels)
}

/// [`test_packages`] for a new lock. The prefix can do without them, so a failure is left for `build` to meet.
pub fn pin_test_packages(resolver: &Resolver<'_>, lock: &Lock) -> Vec<Wheel> {
    let Resolver { manifest, previous, update, fetcher, .. } = resolver;
    let is_kept = |wheel: &&Wheel| !update.releases(&["python", &wheel.name]);
    let kept: Vec<_> = previous.test_packages.iter().filter(is_kept).cloned().collect();
    let is_settled =
        kept == previous.test_packages && inputs(lock) == inputs(previous) && lock.wheels == previous.wheels;
    if is_settled && !kept.is_empty() {
        return kept;
    }
    test_packages(manifest, lock, &kept, fetcher).unwrap_or_else(|error| {
        ui::warn(format_args!(
            "the packages that `tfenv build` tests the wheel with are not locked: {error:#}"
        ));
        Vec::new()
    })
}

fn index_of(table: &PythonTable) -> &str {
    table.index.as_deref().unwrap_or(DEFAULT_INDEX).trim_end_matches('/')
}

/// All of a lock that can move its Python pins.
fn inputs(lock: &Lock) -> impl PartialEq {
    let glibc = lock.requested.get("gcc").and_then(|gcc| gcc.get("glibc")).cloned();
    let tables = ["python", "tensorflow"].map(|table| lock.requested.get(table).cloned());
    (tables, Interpreter::of(lock), Part::Tensorflow.locked(lock), glibc)
}

fn solve(manifest: &Manifest, provider: &Provider<'_>) -> Result<Vec<Wheel>> {
    let projects = provider.projects;
    let solution = pubgrub::resolve(provider, Node::Manifest, Version::new([0]))
        .map_err(|error| unsolvable(manifest, error, provider))?;
    let mut wheels = Vec::new();
    for (node, version) in solution {
        let Node::Package(name, None) = node else { continue };
        let project = projects.get(&name)?;
        let Some(file) = project.wheels.get(&version) else { continue };
        let sha256 = projects.sha256(&project, file)?;
        let size =
            projects.kept.iter().find(|wheel| wheel.sha256 == sha256).map_or(file.size, |wheel| wheel.size);
        let (name, version, index) = (name.to_string(), version.to_string(), projects.index.to_owned());
        wheels.push(Wheel { name, version, index, file: file.name.clone(), sha256, size });
    }
    wheels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(wheels)
}

fn wishes<'a>(
    manifest: &Manifest,
    table: &'a PythonTable,
    python: &Interpreter,
    target: &Target,
) -> Result<Vec<Wish<'a>>> {
    // What `python -m venv` would put there.
    let seeds: &[&str] = if python.minor < 12 { &["pip", "setuptools"] } else { &["pip"] };
    let packages = table.packages.iter().map(|text| ("packages", text.as_str()));
    let no_deps = table.no_deps.iter().map(|text| ("no-deps", text.as_str()));
    let mut wishes = Vec::new();
    for (key, text) in packages.chain(no_deps).chain(seeds.iter().map(|text| ("index", *text))) {
        let keys = ["python", key, text];
        let refusal = |cause: &str| {
            let next_step = "write a name with optional bounds, such as \"numpy>=1.16,<1.19\"";
            manifest.error_at(&keys, format_args!("this is not a usable requirement: {cause}"), next_step)
        };
        let requirement: Requirement =
            text.parse().map_err(|error: uv_pep508::Pep508Error| refusal(&error.message.to_string()))?;
        let need = Need::new(&requirement)
            .ok_or_else(|| refusal("it names a URL, and wheels come from the index"))?;
        if requirement.evaluate_markers(&target.markers, &[]) {
            wishes.push(Wish { need, keys });
        }
    }
    Ok(wishes)
}

/// A wish that no wheel can meet gets an error at its own line, which the solver cannot give.
fn check_has_wheel(manifest: &Manifest, wish: &Wish<'_>, provider: &Provider<'_>) -> Result<()> {
    let Need { name, specifiers, .. } = &wish.need;
    let (project, range) = (provider.projects.get(name)?, wish.need.range());
    if provider.best(name, &project, &range).is_some() {
        return Ok(());
    }
    let target = &provider.projects.target.description;
    let cause = if !project.exists() {
        format!("the index `{}` has no package `{name}`", provider.projects.index)
    } else if project.releases.iter().any(|version| range.contains(version)) {
        format!("`{name}{specifiers}` has no wheel for {target}, and tfenv builds nothing from source")
    } else {
        format!("no release of `{name}` matches `{specifiers}`")
    };
    let usable: Vec<_> =
        project.wheels.iter().filter(|(v, file)| !v.any_prerelease() && !file.is_yanked).collect();
    let next_step = if !project.exists() {
        "check its spelling".to_owned()
    } else if usable.is_empty() {
        "choose another Python version, or install it afterwards with `tfenv run -- python -m pip install`"
            .to_owned()
    } else {
        tools::offer_versions(usable.iter().map(|(version, _)| version.to_string()))
    };
    Err(manifest.error_at(&wish.keys, cause, next_step))
}

fn unsolvable(
    manifest: &Manifest,
    error: PubGrubError<Provider<'_>>,
    provider: &Provider<'_>,
) -> anyhow::Error {
    let mut tree = match error {
        PubGrubError::NoSolution(tree) => tree,
        PubGrubError::ErrorRetrievingDependencies { source, .. }
        | PubGrubError::ErrorChoosingVersion { source, .. }
        | PubGrubError::ErrorInShouldCancel(source) => return source.0,
    };
    tree.collapse_no_versions();
    let report = reword(&DefaultStringReporter::report(&tree));
    let mut cause = format!(
        "the Python packages cannot be installed together{}\n{report}",
        manifest.document.point_at(&["python", "packages"])
    );
    for name in locked(&provider.lacking_wheels).iter() {
        cause +=
            &format!("\nSome releases of {name} have no wheel for {}.", provider.projects.target.description);
    }
    problem(cause, "loosen one of the bounds above, or move a package to `no-deps`")
}

/// PubGrub speaks of the manifest as a package, and of `==1.0` as the range up to its local versions.
fn reword(report: &str) -> String {
    let range = regex::Regex::new(r">=([^\s,]+), <(\S+)\+").expect("the pattern is valid");
    let exact = |found: &regex::Captures<'_>| match found[1] == found[2] {
        true => format!("=={}", &found[1]),
        false => found[0].to_owned(),
    };
    let report = range.replace_all(report, exact).replace("the manifest ==0", "the manifest");
    report.replace("the manifest 0", "the manifest").replace("the manifest is forbidden", "nothing fits")
}
