//! What conda's activation scripts set, as the real shell works it out.
//!
//! The scripts run twice. With no variables of the user's, they give the values. Then each of those
//! variables starts as a marker, and where that ends up shows how an inherited value is kept.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Environment, INHERITED, PREFIX, names};
use crate::base::machine::{inherited_path, variable};
use crate::base::{Advise, files, refuse, ui};
use crate::model::{Location, Os};

pub const ACTIVATION_SCRIPTS: &str = "conda/etc/conda/activate.d";

/// What the shells and their scripts need of the machine.
const PASSED: &[&str] = &["HOME", "SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP", "USERPROFILE"];
/// What a shell changes by itself.
const OF_THE_SHELL: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL"];

type Variables = BTreeMap<String, String>;

/// conda's part of the environment. Every other part wins over it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activation {
    pub(super) set: Variables,
    /// For some of `set`: the value where one is inherited, with [`INHERITED`] in its place.
    pub(super) extended: Variables,
    /// Folders of the prefix that the scripts put on PATH.
    pub(super) path: Vec<String>,
    /// There are scripts, and they have not been run.
    pub lacks_scripts: bool,
}

impl Activation {
    /// Sets a package's variable, unless `[env]` could not set it either.
    pub fn add(&mut self, location: &Location, name: &str, value: &str, extended: Option<&str>) {
        let (value, extended) = (portable(value, location), extended.map(|text| portable(text, location)));
        let fault = |value: &String| names::fault(location.platform.os(), name, value);
        if let Some((cause, _)) = [&value].into_iter().chain(&extended).find_map(fault) {
            return ui::warn(format_args!("a conda package sets `{name}`, which is left out: it {cause}"));
        }
        self.set.insert(name.to_owned(), value);
        self.extended.extend(extended.map(|text| (name.to_owned(), text)));
    }
}

/// `value` with [`PREFIX`] for each way in which a script knows the prefix's path.
fn portable(value: &str, location: &Location) -> String {
    let os = location.platform.os();
    let paths = [
        location.root.to_string_lossy().into_owned(),
        location.runs_at.clone(),
        os.with_slashes(&location.runs_at),
    ];
    let replace = |value: String, path: &String| {
        let is_part_of_a_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let mut pieces = value.split(path.as_str());
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |done, rest| {
            done + if rest.starts_with(is_part_of_a_name) { path } else { PREFIX } + rest
        })
    };
    paths.iter().fold(value.to_owned(), replace)
}

pub fn script_extension(os: Os) -> &'static str {
    os.pick(".sh", ".bat")
}

impl Environment {
    /// Does nothing if they have been run. `earlier` is what the same scripts gave in another prefix.
    pub fn run_activation_scripts(
        &mut self,
        location: &Location,
        earlier: Option<&Activation>,
    ) -> Result<()> {
        if !self.conda.lacks_scripts {
            return Ok(());
        }
        let root = location.root.to_string_lossy();
        let mut start: Variables =
            self.conda.set.iter().map(|(name, value)| (name.clone(), value.replace(PREFIX, &root))).collect();
        start.extend(PASSED.iter().filter_map(|name| Some((name.to_string(), variable(name)?))));
        let usual: Vec<_> =
            self.late_path.iter().map(|folder| location.root.join(Os::HOST.native(folder))).collect();
        let machines = inherited_path().into_iter().filter(|folder| !folder.starts_with(&location.root));
        let system = Os::HOST.pick(&["/usr/bin", "/bin"][..], &[]).iter().map(PathBuf::from);
        let path = std::env::join_paths(usual.iter().cloned().chain(system).chain(machines))?;
        start.insert("PATH".to_owned(), path.to_string_lossy().into_owned());

        let mut values = changed_by_scripts(&location.root, &start)?;
        let path = values.extract_if(.., |name, _| Os::HOST.fold(name) == Os::HOST.fold("PATH")).next();
        let added = path
            .iter()
            .flat_map(|(_, path)| std::env::split_paths(path))
            .filter(|it| !usual.contains(it) && it.is_dir());
        let added = added.filter_map(|folder| {
            Some(Os::HOST.with_slashes(folder.strip_prefix(&location.root).ok()?.to_str()?))
        });
        self.conda.path = added.collect();

        // Scripts that give the same values extend them in the same way, which saves their second run.
        let gave_the_same = |earlier: &&Activation| {
            values.iter().all(|(name, value)| earlier.set.get(name) == Some(&portable(value, location)))
        };
        let extended = match earlier.filter(gave_the_same) {
            Some(earlier) => earlier.extended.clone(),
            None => extensions(&location.root, start, &values),
        };
        for (name, value) in &values {
            self.conda.add(location, name, value, extended.get(name).map(String::as_str));
        }
        self.conda.lacks_scripts = false;
        Ok(())
    }
}

/// Those of `values` that keep an inherited value, each with [`INHERITED`] where that goes.
fn extensions(root: &Path, mut start: Variables, values: &Variables) -> Variables {
    let marker = |name: &str| format!("@tfenv-{name}@");
    // What a package lists is set before the scripts run, and so is never inherited.
    let names: Vec<_> = values.keys().filter(|name| !start.contains_key(*name)).collect();
    start.extend(names.iter().map(|name| (name.to_string(), marker(name))));
    // A script may choke on a marker. Its variables then replace the inherited ones.
    let Ok(marked) = changed_by_scripts(root, &start) else { return Variables::new() };
    let extension = |name: &&String| {
        let own = marked.get(*name).unwrap_or(&start[*name]).replace(&marker(name), INHERITED);
        let text = names.iter().fold(own, |text, other| text.replace(&marker(other), &values[*other]));
        (text.matches(INHERITED).count() == 1).then(|| (name.to_string(), text))
    };
    names.iter().filter_map(extension).collect()
}

/// The variables that the scripts set or change in a shell that has only `start`.
fn changed_by_scripts(root: &Path, start: &Variables) -> Result<Variables> {
    let (os, folder) = (Os::HOST, tempfile::tempdir()?);
    let entries =
        fs_err::read_dir(root.join(os.native(ACTIVATION_SCRIPTS)))?.flatten().map(|entry| entry.path());
    let mut scripts: Vec<_> =
        entries.filter(|path| path.to_string_lossy().ends_with(script_extension(os))).collect();
    scripts.sort();

    // Paths go in variables, so that none is read as code.
    let mut shell = Command::new(os.pick("bash", "cmd"));
    shell.env_clear().envs(start).env("TFENV_OUT", folder.path()).current_dir(folder.path());
    let list = os.pick(
        "/usr/bin/env -0 >\"$TFENV_OUT/NAME\"\n",
        "@\"%ComSpec%\" /d /u /c set >\"%TFENV_OUT%\\NAME\"\r\n",
    );
    let mut text = list.replace("NAME", "before");
    for (index, script) in scripts.iter().enumerate() {
        shell.env(format!("TFENV_{index}"), script);
        text += &os.pick(format!(". \"$TFENV_{index}\"\n"), format!("@call \"%TFENV_{index}%\"\r\n"));
    }
    let driver = folder.path().join(format!("activate{}", script_extension(os)));
    fs_err::write(&driver, text + &list.replace("NAME", "after"))?;
    let (status, output) = run_script(shell, &driver)
        .context("cannot start the shell for conda's activation scripts")
        .advise("install bash, or add it to `packages` under `[conda]`")?;
    ui::detail(output.trim_end());

    let (Some(before), Some(mut after)) =
        (read_list(&folder.path().join("before"))?, read_list(&folder.path().join("after"))?)
    else {
        refuse!("a script in {ACTIVATION_SCRIPTS} ended its shell ({status})\n{}", output.trim_end();
            "choose another version of its package, and run `tfenv provision`");
    };
    // tfenv has no deactivation, and so no use for the old values that scripts save.
    let is_saved =
        |name: &str| name.contains("CONDA_BACKUP") || name.ends_with("_BACKUP") || name.starts_with("_OLD_");
    let is_of_the_shell = |name: &str| OF_THE_SHELL.contains(&name) || !names::is_name(name);
    after.retain(|name, value| before.get(name) != Some(value) && !is_saved(name) && !is_of_the_shell(name));
    Ok(after)
}

/// What `env -0` or cmd's `set` wrote.
fn read_list(path: &Path) -> Result<Option<Variables>> {
    let Some(bytes) = files::if_present(fs_err::read(path))? else { return Ok(None) };
    let (encoding, end) = Os::HOST.pick((encoding_rs::UTF_8, "\0"), (encoding_rs::UTF_16LE, "\r\n"));
    let text = encoding.decode(&bytes).0;
    let pairs = text.split(end).filter_map(|line| line.split_once('='));
    Ok(Some(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
}

/// Has `shell`, which is bash or cmd, run `script`. Returns how it ended, and all that it printed.
pub fn run_script(mut shell: Command, script: &Path) -> Result<(ExitStatus, String)> {
    // Not a pipe, which stays open for as long as anything that the script started.
    let mut log = tempfile::tempfile()?;
    shell.args(Os::HOST.pick(&[][..], &["/d", "/c", "call"])).arg(script).stdin(Stdio::null());
    let status = shell.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
    log.rewind()?;
    Ok((status, String::from_utf8_lossy(&files::read_bounded(log.take(1 << 16))?).into_owned()))
}
