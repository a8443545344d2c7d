//! The pipeline through the real binary, against loopback servers.

#[path = "../support/mod.rs"]
mod support;
