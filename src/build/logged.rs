//! Running a step's program, with its output shown and kept.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Result, anyhow};

use super::Build;
use crate::error::{Advise, problem};
use crate::explain::{self, Diagnosis};
use crate::ui;

pub const FOLDER: &str = "logs";

pub struct Run {
    name: String,
    log: PathBuf,
    pub status: ExitStatus,
}

/// Runs `command`, and keeps its output as `NAME.log`.
pub fn run(build: &Build<'_>, name: &str, mut command: Command) -> Result<Run> {
    let path = build.options.work.join(FOLDER).join(format!("{name}.log"));
    let mut log = fs_err::File::create(&path)?;
    let (output, input) = std::io::pipe()?;
    let child = command.stdout(input.try_clone()?).stderr(input).spawn();
    let mut child = child
        .map_err(|error| anyhow!("cannot run {}: {error}", command.get_program().display()))
        .advise("add its table to the manifest; `tfenv doctor` shows what the prefix lacks")?;
    // It holds the pipe's other end, which would keep the output from ever ending.
    drop(command);
    let copied = BufReader::new(output).split(b'\n').try_for_each(|line| {
        let line = line?;
        ui::status(String::from_utf8_lossy(&line));
        log.write_all(&[&line[..], b"\n"].concat())
    });
    if copied.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    copied?;
    Ok(Run { name: name.to_owned(), log: path, status })
}

impl Run {
    pub fn diagnosis(&self) -> Result<Diagnosis> {
        explain::diagnose(fs_err::File::open(&self.log)?)
    }

    pub fn printed(&self, line: &str) -> Result<bool> {
        let mut lines = BufReader::new(fs_err::File::open(&self.log)?).split(b'\n').map_while(Result::ok);
        Ok(lines.any(|printed| printed.trim_ascii() == line.as_bytes()))
    }

    pub fn succeeded(self) -> Result<Self> {
        if self.status.success() { Ok(self) } else { Err(self.failure(&format!("failed ({})", self.status))) }
    }

    /// The error for a run that went wrong, with what `explain` makes of its log.
    pub fn failure(&self, fault: &str) -> anyhow::Error {
        let diagnosis = self.diagnosis().map(|diagnosis| diagnosis.to_string()).unwrap_or_default();
        let next_step =
            format!("the whole log is {}; the same command resumes the build", self.log.display());
        problem(format!("{} {fault}\n{diagnosis}", self.name).trim_end(), next_step)
    }
}
