//! The archives that a Bazel workspace declares.
