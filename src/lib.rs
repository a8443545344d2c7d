//! Installs a pinned, checksummed toolchain for building TensorFlow into one folder.

pub mod digest;
pub mod error;
pub mod explain;
pub mod files;
pub mod imports;
pub mod parallel;
pub mod platform;
pub mod ui;
pub mod unpack;
pub mod workspace;
