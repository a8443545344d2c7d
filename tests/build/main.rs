//! `build`: its decisions with stand-in programs, and its six steps with real ones.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod stand_ins;
#[path = "../support/mod.rs"]
mod support;
