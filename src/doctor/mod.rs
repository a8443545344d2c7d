//! Proof that the toolchain compiles and runs things.
