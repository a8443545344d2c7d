//! The reference VM and CI images.
