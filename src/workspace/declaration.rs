//! What a call of a repository rule downloads. Rules are known by their attributes, since projects
//! wrap and rename them freely.

use std::collections::HashSet;
use std::hash::Hash;

use super::value::{Arguments, Value};
use super::{Archive, Declarations, Place, Unread};

/// The attributes that give one file's URLs, and the one that gives its hash.
const FILES: [(&[&str], &str); 4] = [
    (&["url", "urls"], "sha256"),
    (&["jar_urls"], "jar_sha256"),
    (&["srcjar_urls"], "srcjar_sha256"),
    (&["artifact_urls"], "artifact_sha256"),
];
/// Attributes that map hashes to URLs.
const FILES_BY_HASH: [&str; 2] = ["sha256_urls", "sha256_urls_extract"];
const GIT_REMOTE: &str = "remote";

pub fn is_download(arguments: &Arguments) -> bool {
    let sources = FILES.iter().flat_map(|(urls, _)| *urls).chain(&FILES_BY_HASH).chain([&GIT_REMOTE]);
    arguments.get("name").is_some() && sources.into_iter().any(|name| given(arguments, name).is_some())
}

fn given<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a Value> {
    arguments.get(name).filter(|value| value.truth() != Some(false))
}

impl Declarations {
    pub(super) fn declare(&mut self, arguments: &Arguments, place: &Place) {
        let name = arguments.get("name").and_then(Value::as_text).unwrap_or("(unnamed)");
        if given(arguments, GIT_REMOTE).is_some() {
            self.give_up(name, "it is a Git repository, which Bazel's repository cache does not hold", place);
        }
        for (urls, hash) in FILES {
            let urls: Vec<_> = urls.iter().filter_map(|name| given(arguments, name)).collect();
            if !urls.is_empty() {
                self.add(name, given(arguments, hash), &urls, place);
            }
        }
        for files in FILES_BY_HASH.iter().filter_map(|name| given(arguments, name)) {
            match files {
                Value::Dict(files) => {
                    files.iter().for_each(|(hash, urls)| self.add(name, Some(hash), &[urls], place))
                }
                _ => self.give_up(name, &unclear("list of files", files), place),
            }
        }
    }

    fn add(&mut self, name: &str, hash: Option<&Value>, urls: &[&Value], place: &Place) {
        match archive(name, hash, urls, place) {
            Ok(archive) => self.archives.push(archive),
            Err(reason) => self.give_up(name, &reason, place),
        }
    }

    pub(super) fn give_up(&mut self, name: &str, reason: &str, place: &Place) {
        self.unread.push(Unread { name: name.to_owned(), reason: reason.to_owned(), place: place.clone() });
    }

    /// A macro that is called twice declares everything twice.
    pub(super) fn without_repeats(self) -> Self {
        Self { archives: distinct(self.archives), unread: distinct(self.unread) }
    }
}

fn distinct<T: Clone + Eq + Hash>(mut entries: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.clone()));
    entries
}

fn archive(name: &str, hash: Option<&Value>, sources: &[&Value], place: &Place) -> Result<Archive, String> {
    let hash = hash.ok_or("it has no sha256")?;
    let sha256 =
        hash.as_text().ok_or_else(|| unclear("sha256", hash))?.parse().map_err(|e| format!("{e}"))?;
    let mut urls = Vec::new();
    for source in sources {
        let listed = source.as_text().map(|url| vec![url.to_owned()]).or_else(|| source.texts());
        urls.extend(listed.filter(|urls| !urls.is_empty()).ok_or_else(|| unclear("URL", source))?);
    }
    Ok(Archive { name: name.to_owned(), sha256, urls, place: place.clone() })
}

fn unclear(what: &str, value: &Value) -> String {
    match value.doubt() {
        Some(doubt) => format!("its {what} depends on {doubt}"),
        None => format!("its {what} is empty or of the wrong type"),
    }
}
