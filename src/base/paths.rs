//! Paths as text with `/` separators, as archives and a prefix's records have them.

use anyhow::{Result, bail};

/// The parts of a member's name, which is refused if it could lead outside its folder.
/// Backslashes separate too: zips made on Windows often use them.
pub fn parts(name: &str) -> Result<Vec<&str>> {
    if name.starts_with(['/', '\\']) || has_drive(name) {
        bail!("{name:?} is an absolute path");
    }
    let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        bail!("{name:?} climbs out of its folder");
    }
    Ok(parts)
}

/// [`parts`], joined by `/`.
pub fn clean(name: &str) -> Result<String> {
    Ok(parts(name)?.join("/"))
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// Splits a clean path into its folder, which is empty at the top, and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// What is left of `path` below `folder`.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

/// Where a link at `path` points, by the text alone. `None` if that is outside the prefix.
pub fn link_target(path: &str, target: &str) -> Option<String> {
    if target.is_empty() || target.starts_with(['/', '\\']) || has_drive(target) {
        return None;
    }
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop();
    for part in target.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_leave_the_folder_are_refused() {
        for name in ["/etc/passwd", "\\x", "C:x", "c:/x", "a/../../b", "a\\..\\b", ".."] {
            assert!(parts(name).is_err(), "{name}");
        }
        assert_eq!(clean("./a//b\\c/").unwrap(), "a/b/c");
    }

    #[test]
    fn links_are_resolved_from_their_folder() {
        assert_eq!(link_target("a/b/c", "../d").as_deref(), Some("a/d"));
        assert_eq!(link_target("a/b", "../../d"), None);
        assert_eq!(link_target("a/b", "/d"), None);
    }
}
