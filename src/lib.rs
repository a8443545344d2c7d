//! Installs a pinned, checksummed toolchain for building TensorFlow into one folder.
//!
//! Each module below may use only those before it. `docs/architecture.md` says what each is for, and
//! `tests/layers.rs` keeps the order.

pub mod base;

pub mod model;

pub mod unpack;

pub mod fetch;

pub mod store;

pub mod prefix;

pub mod sources;

pub mod tools;

pub mod tensorflow;

pub mod commands;

pub mod cli;
