//! From TensorFlow's source to a tested wheel. Each step finds on disk what the earlier ones left,
//! so a build resumes by being run again.

mod archives;
mod compile;
mod configure;
mod logged;
mod package;
mod recipe;
mod source;
mod trial;
mod windows;

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

pub use archives::{Unavailable, declared_archives, source_archive};
pub use compile::Remote;

use self::recipe::Recipe;
use crate::check::{Part, Stack};
use crate::fetch::Fetcher;
use crate::files::FileLock;
use crate::manifest::Version;
use crate::toolchain::Toolchain;
use crate::workspace::{self, Declarations};
use crate::{refuse, ui};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Unpack the release's archive, unless --source is given
    Source,
    /// Run configure.py with no prompt, and check what it wrote
    Configure,
    /// Download the archives that the workspace declares
    Prefetch,
    /// Run `bazel build`
    #[value(alias = "build")]
    Compile,
    /// Make the wheel
    Package,
    /// Install the wheel in a scratch venv, and multiply two matrices
    Test,
}

pub struct Options {
    /// The user's own tree.
    pub source: Option<PathBuf>,
    /// Holds the unpacked source, the prefetched archives, the logs and the wheel.
    pub work: PathBuf,
    pub steps: Vec<Step>,
    pub remote: Remote,
    pub bazel_arguments: Vec<String>,
}

pub struct Build<'a> {
    toolchain: &'a Toolchain,
    fetcher: &'a Fetcher,
    options: Options,
    release: Version,
    recipe: Recipe,
    /// The top of the source tree, which the first step may have yet to make.
    tree: PathBuf,
}

#[derive(Serialize)]
pub struct Preview {
    pub source: PathBuf,
    pub steps: Vec<Step>,
    /// Bazel's arguments, if it is to run.
    pub bazel: Option<Vec<String>>,
    /// What is to be prefetched.
    #[serde(flatten)]
    pub declared: Option<Declarations>,
}

#[derive(Serialize)]
pub struct Report {
    pub source: PathBuf,
    pub steps: Vec<Step>,
    pub unavailable: Vec<Unavailable>,
    pub wheel: Option<PathBuf>,
}

impl<'a> Build<'a> {
    pub fn new(toolchain: &'a Toolchain, fetcher: &'a Fetcher, options: Options) -> Result<Self> {
        let stack = Stack::locked(&toolchain.manifest, &toolchain.lock);
        let (Some(release), Some(archive)) =
            (stack.get(Part::Tensorflow), source_archive(&toolchain.manifest, &toolchain.lock))
        else {
            refuse!("the manifest of {} has no [tensorflow]", toolchain.prefix.root.display();
                "add that table with the `version` to build, and run `tfenv provision`");
        };
        let tree = match &options.source {
            Some(tree) => source::require_tree(tree).map(|()| tree.clone())?,
            None => options.work.join(source::folder_name(&archive)),
        };
        if toolchain.platform().is_windows() {
            windows::check_folders(&options.work, &tree)?;
        }
        Ok(Self { toolchain, fetcher, options, release: release.clone(), recipe: Recipe::of(&stack), tree })
    }

    /// What [`Self::run`] would do. Only the source archive is downloaded, and only the cache changes.
    pub fn preview(&self) -> Result<Preview> {
        let Self { toolchain: Toolchain { manifest, lock, .. }, options: Options { steps, .. }, .. } = self;
        let declared = match source_archive(manifest, lock) {
            _ if !steps.contains(&Step::Prefetch) => None,
            Some(archive) if !self.tree.exists() => {
                Some(source::declarations(&self.fetcher.single(&archive)?)?)
            }
            _ => Some(workspace::read(&self.tree)?),
        };
        let bazel = steps.contains(&Step::Compile).then(|| compile::shown_arguments(self));
        Ok(Preview { source: self.tree.clone(), steps: steps.clone(), bazel, declared })
    }

    pub fn run(&self) -> Result<Report> {
        let Options { work, steps, .. } = &self.options;
        if steps.iter().any(|step| !matches!(step, Step::Source | Step::Prefetch)) {
            self.toolchain.require_host()?;
        }
        if !steps.contains(&Step::Source) && !self.tree.exists() {
            refuse!("there is no source at {}", self.tree.display(); "leave out `--skip source`, or give --source");
        }
        fs_err::create_dir_all(work.join(logged::FOLDER))?;
        let _ours = FileLock::exclusive(&work.join("lock"), "this build folder")?;
        let mut report =
            Report { source: self.tree.clone(), steps: steps.clone(), unavailable: Vec::new(), wheel: None };
        for step in steps {
            ui::status(format_args!("Step {} of 6: {step}", *step as u8 + 1));
            match step {
                Step::Source => source::unpack(self)?,
                Step::Configure => configure::run(self)?,
                Step::Prefetch => report.unavailable = archives::prefetch(self)?,
                Step::Compile => compile::run(self)?,
                Step::Package => report.wheel = Some(package::run(self)?),
                Step::Test => trial::run(self, report.wheel.insert(package::latest(self)?))?,
            }
        }
        Ok(report)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

fn listed(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declared.iter().try_for_each(|declared| write!(f, "{declared}"))?;
        writeln!(f, "Source: {}\nSteps: {}", self.source.display(), listed(&self.steps))?;
        self.bazel.iter().try_for_each(|arguments| writeln!(f, "Command: bazel {}", arguments.join(" ")))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Source: {}\nDone: {}", self.source.display(), listed(&self.steps))?;
        self.wheel.iter().try_for_each(|wheel| writeln!(f, "Wheel: {}", wheel.display()))
    }
}
