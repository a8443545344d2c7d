//! The root cause of a failed build, from its log.
