//! Archives, conda packages and wheels, from loopback servers.

#[cfg(unix)]
mod activation;
mod archives;
#[cfg(unix)]
mod conda;
mod python;
#[cfg(unix)]
mod python_inputs;
pub mod registry;
#[cfg(unix)]
mod shards;
