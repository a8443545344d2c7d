//! All that tfenv knows of TensorFlow: which versions go together, how to build it, and why builds fail.

pub mod build;
pub mod explain;
pub mod rules;
pub mod tool;
