//! MSVC and the Windows SDK, from Visual Studio's manifests.

pub mod payload;
pub mod resolve;
mod vsman;
