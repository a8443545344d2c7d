//! Stopping the running program when tfenv is told to stop.

use std::io;
use std::process::{Child, Command};
use std::sync::Mutex;

use anyhow::Result;

use crate::base::parallel::lock;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

struct Running {
    id: u32,
    was_interrupted: bool,
}

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

/// From now on SIGINT, SIGTERM and SIGHUP reach the running program as Ctrl-C, on which Bazel stops
/// its actions and keeps what is done. A second signal, or one between programs, ends tfenv at once.
pub fn forward_signals() -> Result<()> {
    let forward = || match &mut *lock(&RUNNING) {
        Some(running) if !running.was_interrupted => {
            running.was_interrupted = true;
            interrupt(running.id);
        }
        _ => std::process::exit(INTERRUPTED),
    };
    Ok(ctrlc::set_handler(forward)?)
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let mut running = lock(&RUNNING);
    let child = command.spawn()?;
    *running = Some(Running { id: child.id(), was_interrupted: false });
    Ok(child)
}

/// To be called before the program is waited for, after which its id may be another's.
/// Returns whether it was interrupted.
pub fn forget() -> bool {
    lock(&RUNNING).take().is_some_and(|running| running.was_interrupted)
}

#[cfg(unix)]
fn interrupt(id: u32) {
    // It may have ended just now.
    let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(id.cast_signed()), nix::sys::signal::SIGINT);
}

/// Windows sends a console's events to every program that is attached to it.
#[cfg(not(unix))]
fn interrupt(_: u32) {}
