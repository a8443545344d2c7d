//! File operations that several stages share.

use std::fs::TryLockError;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::refuse;
use super::ui;

/// The most that a manifest, lock, config file or piece of package metadata may hold.
const MAX_TEXT: u64 = 64 << 20;

/// Reads all of something that is expected to be small.
pub fn read_bounded(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_TEXT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT {
        refuse!("it is larger than the limit of {} MiB", MAX_TEXT >> 20; "check that this is the file you meant");
    }
    Ok(bytes)
}

/// Reads UTF-8, or whatever encoding a byte order mark announces.
pub fn read_text(path: &Path) -> Result<String> {
    text_of(fs_err::File::open(path)?, path)
}

/// The same for `content`, which comes from `path`.
pub fn text_of(content: impl Read, path: &Path) -> Result<String> {
    let bytes = read_bounded(content).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        refuse!("{} is neither UTF-8 nor UTF-16 with a byte order mark", path.display(); "save it as UTF-8");
    }
    Ok(text.replace("\r\n", "\n"))
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Whether anything is at `path`, a dangling link included.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// `path` from the root, with the links in its existing part resolved, and never in `\\?\` form.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            std::path::Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        // A bare `C:` is not the drive, but its current folder.
        if resolved.file_name().is_some() && resolved.is_symlink() {
            resolved = dunce::canonicalize(&resolved)
                .with_context(|| format!("cannot follow the link {}", resolved.display()))?;
        }
    }
    Ok(resolved)
}

/// `path` with the home folder in place of a leading `~` or of a variable that names it, in any shell's spelling.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    const SPELLINGS: [&str; 7] =
        ["~", "$HOME", "${HOME}", "$env:HOME", "%HOME%", "$env:USERPROFILE", "%USERPROFILE%"];
    let expanded = path.as_ref().to_str().and_then(|text| {
        let (first, rest) = text.split_once(['/', '\\']).unwrap_or((text, ""));
        let home = SPELLINGS.iter().any(|it| it.eq_ignore_ascii_case(first)).then(dirs::home_dir)??;
        Some(rest.split(['/', '\\']).filter(|part| !part.is_empty()).fold(home, |path, part| path.join(part)))
    });
    expanded.unwrap_or_else(|| path.as_ref().to_owned())
}

/// Creates `path`, which must not exist, with the mode that the user's umask leaves.
pub fn create_new(path: &Path, executable: bool) -> io::Result<fs_err::File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = executable;
    options.read(true).write(true).create_new(true).open(path)
}

/// A file beside `path` that becomes `path` through [`persist`], or vanishes.
pub fn draft(path: &Path) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let create = |path: &Path| std::fs::File::options().read(true).write(true).create_new(true).open(path);
    let draft = tempfile::Builder::new().make_in(folder, create);
    draft.with_context(|| format!("cannot write {}", path.display()))
}

pub fn persist(draft: tempfile::NamedTempFile, path: &Path) -> Result<()> {
    rename(&draft.into_temp_path(), path)
}

/// Replaces `path` so that a reader, or a crash, sees the old content or the new and never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(content.as_ref())?;
    persist(draft, path)
}

/// As [`write_atomically`], and a power cut after it cannot undo it.
pub fn write_durably(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut draft = draft(path)?;
    draft.write_all(content.as_ref())?;
    draft.as_file().sync_all()?;
    persist(draft, path)?;
    sync_folder(&absolute(path)?.with_file_name(""));
    Ok(())
}

/// Puts the renames in `folder` on the disk. Windows, and some file systems, have no way to ask for that.
pub fn sync_folder(folder: &Path) {
    let _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all());
}

/// Renames, waiting out the virus scanners that hold new files on Windows.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    patiently(|| std::fs::rename(from, to))
        .with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

pub fn remove_folder(path: &Path) -> Result<()> {
    patiently(|| std::fs::remove_dir_all(path)).with_context(|| format!("cannot delete {}", path.display()))
}

/// `attempt` must not use fs_err, whose errors lose the system's code.
fn patiently(mut attempt: impl FnMut() -> io::Result<()>) -> Result<()> {
    if cfg!(windows) { outwait_holders(Duration::from_secs(30), attempt) } else { Ok(attempt()?) }
}

fn outwait_holders(patience: Duration, mut attempt: impl FnMut() -> io::Result<()>) -> Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let (started, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        match attempt() {
            Err(error) if matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) => {
                if started.elapsed() > patience {
                    refuse!("another program holds it, such as a running Bazel server: {error}";
                        "run `bazel shutdown`, close the programs and shells that use it, and try again");
                }
            }
            outcome => return Ok(outcome?),
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(1));
    }
}

#[cfg(unix)]
pub fn symlink(target: &str, path: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
pub fn symlink(_: &str, _: &Path) -> io::Result<()> {
    Err(io::Error::other("a prefix with symbolic links can only be made on Linux"))
}

/// A lock on a file, which the system releases when this is dropped or the process dies.
pub struct FileLock {
    file: std::fs::File,
}

impl FileLock {
    /// `subject` is what the user is told about if another process holds the lock.
    pub fn exclusive(path: &Path, subject: &str) -> Result<Self> {
        let file = open_for_lock(path)?;
        Self::acquire(file, subject, std::fs::File::try_lock, std::fs::File::lock)
    }

    pub fn shared(path: &Path, subject: &str) -> Result<Self> {
        let file = fs_err::File::open(path).or_else(|_| open_for_lock(path))?;
        Self::acquire(file, subject, std::fs::File::try_lock_shared, std::fs::File::lock_shared)
    }

    /// Whether the locked file still has this name. Whoever held the lock before may have deleted it.
    pub fn is_at(&self, path: &Path) -> bool {
        let locked = self.file.try_clone().and_then(same_file::Handle::from_file);
        locked.is_ok_and(|locked| same_file::Handle::from_path(path).is_ok_and(|named| named == locked))
    }

    fn acquire(
        file: fs_err::File,
        subject: &str,
        attempt: fn(&std::fs::File) -> Result<(), TryLockError>,
        wait: fn(&std::fs::File) -> io::Result<()>,
    ) -> Result<Self> {
        let (file, path) = file.into_parts();
        if attempt(&file).is_err() {
            ui::status(format_args!("Waiting for another tfenv that is using {subject}"));
            wait(&file).with_context(|| format!("cannot lock {}", path.display()))?;
        }
        Ok(Self { file })
    }
}

pub fn open_for_lock(path: &Path) -> io::Result<fs_err::File> {
    fs_err::OpenOptions::new().read(true).write(true).create(true).open(path)
}

pub fn require_space(folder: &Path, needed: u64, option: &str) -> Result<()> {
    match fs4::available_space(folder) {
        Ok(free) if free < needed => {
            refuse!("{} needs at least {}, and its disk has {} free", folder.display(), ui::Bytes(needed), ui::Bytes(free);
                "free some space, or choose a larger disk with {option}")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_that_a_scanner_blocks_is_retried() {
        let mut codes = vec![5, 32, 5];
        let attempt = || codes.pop().map_or(Ok(()), |code| Err(io::Error::from_raw_os_error(code)));
        outwait_holders(Duration::from_secs(30), attempt).unwrap();
        assert!(codes.is_empty());
    }

    #[test]
    fn a_file_that_stays_held_names_bazel() {
        let error = outwait_holders(Duration::ZERO, || Err(io::Error::from_raw_os_error(32))).unwrap_err();
        assert!(crate::base::report(&error).contains("bazel shutdown"));
    }
}
