//! The tables of the tools that only Windows has.

use super::tables::tool_table;

tool_table! {
    /// MSVC with a Windows SDK. `version` is v140, v141, v142, v143, or a toolset such as "14.11".
    /// `url` or `path` gives a Visual Studio manifest to take the toolset from.
    MsvcTable {
        /// The Windows SDK, such as "10.0.19041". Default: the one that suits the toolset.
        sdk: Option<super::Version>,
    }
}

tool_table! {
    /// MSYS2. `version` is the date of its base archive.
    Msys2Table {
        /// pacman packages to add, with all that they depend on.
        packages: Vec<String>,
        /// Repositories to bring the base up to date from, and to take `packages` from, the preferred one
        /// first: "msys", "mingw64", "ucrt64", "clang64", or the URL of a `.db` file.
        /// Default: the databases inside the base archive.
        repositories: Vec<String>,
    }
}
