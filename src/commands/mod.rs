//! The commands that put the layers below to work together.

pub mod bundle;
pub mod doctor;
pub mod image;
pub mod lock;
pub mod provision;
pub mod sbom;
