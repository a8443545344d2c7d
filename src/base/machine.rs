//! What tfenv reads of the machine that it runs on.

use std::path::PathBuf;

use anyhow::Result;

/// The value of an environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folders of the PATH that tfenv itself was started with.
pub fn inherited_path() -> Vec<PathBuf> {
    std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect()
}

/// The bytes of memory that programs here may use: a container's limit, or else all that there is.
pub fn memory() -> Result<u64> {
    let mut system = sysinfo::System::new()?;
    system.refresh_memory();
    Ok(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}
