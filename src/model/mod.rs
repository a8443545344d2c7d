//! What tfenv works on, as plain values: platforms, manifests, locks and the layout of a prefix.

pub mod catalog;
pub mod layout;
pub mod licenses;
pub mod location;
pub mod lock;
pub mod manifest;
pub mod platform;
pub mod python;
pub mod tool;
