//! Giving tfenv's proxy, mirrors and `--offline` to Bazel, and to the git and pip that its rules run.

use std::process::Command;

use anyhow::Result;

use super::Build;
use crate::base::files;
use crate::base::machine::variable;
use crate::fetch::settings::{DEFAULT_INDEX, Settings};

const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];
const NO_PROXY_VARIABLES: [&str; 2] = ["no_proxy", "NO_PROXY"];
/// Java calls this host unknown without asking a name server, and that is the one failure which Bazel does not retry.
const UNUSABLE_PROXY: &str = "http://[downloads-are-off]:1";

/// Whether Bazel may download for itself. `--offline` forbids it in any case.
#[derive(Clone, Copy, PartialEq)]
pub enum Downloads {
    Allowed,
    Forbidden,
}

/// `command` ends in Bazel's verb.
pub fn configure(build: &Build<'_>, command: &mut Command, downloads: Downloads) -> Result<()> {
    let settings = &build.fetcher.settings;
    let is_forbidden = downloads == Downloads::Forbidden || settings.offline;
    let mut git_config: Vec<_> = settings
        .mirrors()
        .iter()
        .map(|(from, to)| (format!("url.{to}/.insteadOf"), format!("{from}/")))
        .collect();
    if let Some(proxy) = &settings.proxy {
        command.envs(PROXY_VARIABLES.map(|name| (name, proxy)));
    }
    if build.recipe.has_downloader_options {
        command.args(is_forbidden.then_some("--experimental_repository_disable_download"));
        command.args(write_downloader_config(build)?);
    } else if is_forbidden {
        command.envs(PROXY_VARIABLES.map(|name| (name, UNUSABLE_PROXY)));
        let proxy = settings.proxy.clone().or_else(|| PROXY_VARIABLES.into_iter().find_map(variable));
        git_config.push(("http.proxy".to_owned(), proxy.unwrap_or_default()));
        // Git passes over a space before a host, and this Bazel does not, so only Git keeps the exceptions.
        for (name, hosts) in NO_PROXY_VARIABLES.iter().filter_map(|name| Some((name, variable(name)?))) {
            command.env(name, format!(" {}", hosts.replace(',', ", ")));
        }
    }
    command.envs(settings.offline.then_some(("GIT_ALLOW_PROTOCOL", "file")));
    configure_git(command, &git_config);
    configure_pip(command, settings)
}

/// Returns the option that names the file. Bazel tries the result of each rule that matches, in order.
fn write_downloader_config(build: &Build<'_>) -> Result<Option<String>> {
    let mirrors = build.fetcher.settings.mirrors();
    if mirrors.is_empty() {
        return Ok(None);
    }
    let rule = |(from, to): &(String, String)| {
        let without_scheme = from.split_once("://").map_or(from.as_str(), |(_, rest)| rest);
        format!("rewrite {}/(.*) {}/$1\n", regex::escape(without_scheme), to.replace('$', r"\$"))
    };
    let path = build.options.work.join("downloader.cfg");
    files::write_atomically(&path, mirrors.iter().map(rule).collect::<String>() + "rewrite (.*) $1\n")?;
    Ok(Some(format!("--experimental_downloader_config={}", path.display())))
}

/// After any settings that the user passes in the same way.
fn configure_git(command: &mut Command, config: &[(String, String)]) {
    let first: usize = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    for (index, (key, value)) in (first..).zip(config) {
        command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        command.env("GIT_CONFIG_COUNT", (index + 1).to_string());
    }
}

/// From 2.14 the workspace installs Python packages. Variables, since anyone on the machine can read a command line.
fn configure_pip(command: &mut Command, settings: &Settings) -> Result<()> {
    let index = settings.index_url(DEFAULT_INDEX)?;
    let mut index = settings.mirrors_of(&index).into_iter().next().unwrap_or(index);
    if let Some(login) = settings.credentials_for(&index) {
        // A URL's setters leave `%` as it is, and pip would decode it.
        let escaped = |text: &String| text.replace('%', "%25");
        let password = login.password.as_ref().or(login.token.as_ref()).map(escaped);
        let _ = (index.set_username(&escaped(&login.username)), index.set_password(password.as_deref()));
    }
    command.env("RULES_PYTHON_PIP_ISOLATED", "0").env("PIP_INDEX_URL", index.as_str());
    command.envs(settings.offline.then_some(("PIP_NO_INDEX", "1")));
    command.envs(variable("SSL_CERT_FILE").map(|roots| ("PIP_CERT", roots)));
    Ok(())
}
