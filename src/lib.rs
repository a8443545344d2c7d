//! Installs a pinned, checksummed toolchain for building TensorFlow into one folder.
//!
//! Data flows one way: `manifest` -> `resolve` -> `lock` -> `plan` -> `fetch` -> `unpack` ->
//! `prefix` -> `env`. `provision` drives the second half, and `tools` holds what is particular to
//! each tool.

pub mod build;
pub mod bundle;
pub mod catalog;
pub mod check;
pub mod cli;
pub mod digest;
pub mod doctor;
pub mod document;
pub mod env;
pub mod error;
pub mod explain;
pub mod fetch;
pub mod files;
pub mod image;
pub mod imports;
pub mod licenses;
pub mod location;
pub mod lock;
pub mod manifest;
pub mod parallel;
pub mod plan;
pub mod platform;
pub mod prefix;
pub mod provision;
pub mod resolve;
pub mod sbom;
pub mod templates;
pub mod toolchain;
pub mod tools;
pub mod ui;
pub mod unpack;
