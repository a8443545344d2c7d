//! The libraries that a binary needs, and where they are found.
