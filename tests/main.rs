//! The tests, in a folder for each layer of `src/`. Most drive the real binary.
#![allow(clippy::unwrap_used, reason = "a failed step of a test should panic")]
#![cfg_attr(windows, allow(dead_code, unused_imports, reason = "only tests for Linux use some helpers"))]

#[cfg(unix)]
mod cli;
mod commands;
mod fetch;
mod layers;
mod model;
mod prefix;
mod sources;
#[cfg(unix)]
mod store;
mod support;
mod tensorflow;
mod tools;
mod unpack;
