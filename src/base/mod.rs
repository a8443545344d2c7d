//! What any program needs: errors, the terminal, files, threads and text.

pub mod digest;
pub mod document;
pub mod error;
pub mod files;
pub mod machine;
pub mod parallel;
pub mod paths;
pub mod secrets;
pub mod templates;
pub mod ui;
