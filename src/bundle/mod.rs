//! One file that holds a manifest, its lock and every artifact.
