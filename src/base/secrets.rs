//! Finding the secrets that travel in addresses, so that no lock or message gets one.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

/// A login, a conda token, a query value under a key that is used for secrets, or a header in an option of
/// Bazel's. In each, the one group is the secret itself.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        :// ([^/]*) @
        | (?: ^ | [/"'] ) t/ ([A-Za-z0-9_-]{8,}) /
        | [?&] [A-Za-z0-9_-]* (?i-u: token | sig | signature | secret | password | key ) = ([^&]*)
        | _header= [^=]* = (.*)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn may_hold_login(text: &str) -> bool {
    text.contains('/') && SECRET.is_match(text)
}

/// `text` with `***` in the place of each secret.
pub fn redact(text: &str) -> String {
    let secrets: Vec<_> =
        SECRET.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next()).collect();
    let mut redacted = text.to_owned();
    secrets.iter().rev().for_each(|secret| redacted.replace_range(secret.range(), "***"));
    redacted
}

/// `url` for a message: without its login and its query, and with any token in its path hidden.
pub fn shown(url: &Url) -> String {
    // Unlike a refusal, hiding does no harm where it is wrong, so a token of any length goes.
    let mut parts: Vec<_> = url.path().split('/').collect();
    if let Some(token) = parts.iter().position(|part| *part == "t").and_then(|index| parts.get_mut(index + 1))
    {
        *token = "***";
    }
    format!("{}{}", url.origin().ascii_serialization(), parts.join("/"))
}
