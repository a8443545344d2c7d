//! The folders of a prefix that more than one layer must know.

use crate::base::paths;

/// All conda packages share it.
pub const CONDA: &str = "conda";
pub const VENV: &str = "venv";
/// The folder of the prefix for python-build-standalone.
pub const STANDALONE: &str = "python";
/// The folder of the prefix that holds the toolkit, and cuDNN with it.
pub const TOOLKIT: &str = "cuda";
pub const MSYS2: &str = "msys2";
/// v140. nvcc climbs from `cl.exe` to above `VC` and down again, so that name is fixed.
pub const VC_2015: &str = "msvc/Microsoft Visual Studio 14.0/VC";
/// Every later toolset: a `2017` in the path is the one sign of this layout that all of Bazel 0.15 to 4 know.
pub const VC_2017: &str = "msvc/2017/VC";
pub const KITS: &str = "msvc/Windows Kits/10";
/// conda-forge's Bazel ships its install base unpacked, patched for the prefix. Bazel calls that
/// corrupt unless every file in it is dated at least nine years ahead.
pub const INSTALL_BASES: &str = "conda/share/bazel/install";

/// What a login, `pacman` or its hooks rewrite: a file, or with a `/` at the end all that is in a folder.
const MSYS2_STATE: &[&str] = &[
    "etc/pacman.d/gnupg/",
    "etc/pki/ca-trust/extracted/",
    "etc/xml/catalog",
    "usr/share/info/dir",
    "usr/ssl/cert.pem",
    "usr/ssl/certs/",
    "var/cache/",
    "var/lib/pacman/sync/",
    "var/log/",
];

/// Whether `path`, in a prefix, is one that MSYS2 changes in normal use.
pub fn is_msys2_state(path: &str) -> bool {
    let covers = |path: &str, state: &str| path == state || state.ends_with('/') && path.starts_with(state);
    paths::below(path, MSYS2).is_some_and(|path| MSYS2_STATE.iter().any(|state| covers(path, state)))
}

/// The folders in which people, pip, pacman or the programs themselves may write into an installed file.
const CHANGING: &[&str] =
    &[MSYS2, VENV, "conda/etc", "conda/ssl", "conda/var", "conda/Library/etc", "conda/Library/ssl"];

/// Whether the file at `path`, in a prefix, may change in normal use.
pub fn changes_in_use(path: &str) -> bool {
    path.ends_with(".pth") || CHANGING.iter().any(|folder| paths::below(path, folder).is_some())
}
