//! The pipeline through the real binary, against loopback servers.
#![allow(clippy::unwrap_used, reason = "a failed step of a test should panic")]

#[path = "../support/mod.rs"]
mod support;

mod archives;
#[cfg(unix)]
mod conda;
mod crashes;
mod locking;
mod manifest;
mod network;
mod prefix;
mod python;
mod registry;
#[cfg(unix)]
mod shells;
mod stored;
