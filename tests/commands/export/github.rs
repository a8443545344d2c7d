//! `env --shell github`, the action and the workflows.

use std::collections::BTreeMap;

use super::install::release;
use super::{odd_text, project};
use crate::support::{Sandbox, Server, TFENV, repository, run, sha256, text};

fn job(head: &str) -> Sandbox {
    let mut sandbox = project(head);
    for name in ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"] {
        sandbox.set(name, sandbox.write(name, ""));
    }
    sandbox.set("RUNNER_TEMP", sandbox.path("runner temp")).set("RUNNER_OS", "Linux");
    sandbox
}

/// A file of variables, by the runner's rules: whichever of `=` and `<<` comes first decides.
fn variables(text: &str) -> BTreeMap<String, String> {
    let (mut lines, mut found) = (text.split('\n'), BTreeMap::new());
    while let Some(line) = lines.find(|line| !line.is_empty()) {
        let (name, value) = match line.split_once("<<").filter(|(name, _)| !name.contains('=')) {
            Some((name, end)) => {
                (name, lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"))
            }
            None => line.split_once('=').map(|(name, value)| (name, value.to_owned())).unwrap(),
        };
        found.insert(name.to_owned(), value);
    }
    found
}

/// The folders that the runner would put in front of PATH, first one first.
fn path(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("GITHUB_PATH").lines().rev().filter(|line| !line.is_empty()).map(String::from).collect()
}

#[test]
fn any_value_reaches_later_steps_unchanged_and_path_keeps_its_order() {
    let mut rng = fastrand::Rng::with_seed(1);
    let breaks = ["\n", "\r", "\r\n", "\nEOF\n", "\nEVIL=1\n", "\ntfenv_\n"];
    let mut expected: BTreeMap<_, _> =
        (0..400).map(|n| (format!("V{n}"), odd_text(&mut rng, &breaks))).collect();
    let escape = |text: &str| text.chars().map(|c| format!("\\U{:08X}", c as u32)).collect::<String>();
    let table: String =
        expected.iter().map(|(name, value)| format!("{name} = \"x{}\"\n", escape(value))).collect();
    expected.values_mut().for_each(|value| value.insert(0, 'x'));
    let sandbox = job(&format!("[env]\n{table}[archives.first]\npath = 'files/tool.tar'\nbin = ['bin']\n"));
    sandbox.write("GITHUB_ENV", "EARLIER=unfinished line");
    sandbox.tfenv(&["provision"]).ok();
    assert_eq!(sandbox.tfenv(&["env", "--shell", "github"]).ok().stdout, "");

    let prefix = sandbox.path(".tfenv");
    let usual = [
        ("EARLIER", "unfinished line"),
        ("PYTHONHOME", ""),
        ("PYTHONPATH", ""),
        ("PYTHONNOUSERSITE", "1"),
        ("TFENV_PREFIX", text(&prefix)),
    ];
    expected.extend(usual.map(|(name, value)| (name.to_owned(), value.to_owned())));
    assert_eq!(variables(&sandbox.read("GITHUB_ENV")), expected);
    assert_eq!(path(&sandbox), ["first", "tool"].map(|name| format!("{}/{name}/bin", text(&prefix))));
}

#[test]
fn what_the_runner_would_drop_is_refused_by_name() {
    let mut sandbox = job("[env]\nNODE_OPTIONS = 'x'\n");
    sandbox.tfenv(&["provision"]).ok();
    sandbox.tfenv(&["env", "--shell", "github"]).fails(&["NODE_OPTIONS"]);
    assert_eq!(sandbox.read("GITHUB_ENV") + &sandbox.read("GITHUB_PATH"), "");
    sandbox.unset("GITHUB_PATH").tfenv(&["env", "--shell", "github"]).fails(&["GITHUB_PATH"]);
}

#[test]
#[ignore = "needs curl"]
fn the_action_installs_provisions_and_exports() {
    let (server, mut sandbox) = (Server::start(), job(""));
    release(&server, "download/v1.2.3", &format!("#!/bin/sh\nexec '{TFENV}' \"$@\"\n"));
    sandbox.set("GITHUB_SERVER_URL", server.url("").trim_end_matches('/'));
    sandbox.set("ACTION_REPOSITORY", "owner/name").set("ACTION_REF", "v1.2.3");
    let step = |sandbox: &Sandbox, name| run(sandbox.command(repository("ci/action")).arg(name));
    step(&sandbox, "prepare").ok();
    let outputs = variables(&sandbox.read("GITHUB_OUTPUT"));
    assert_eq!(outputs["key"], format!("tfenv-{}", sha256(sandbox.read("manifest.lock"))));
    step(&sandbox, "provision").ok();
    assert!(std::path::Path::new(&outputs["downloads"]).is_dir());

    let mut later = sandbox.command("/bin/sh");
    later.envs(variables(&sandbox.read("GITHUB_ENV"))).env("PATH", path(&sandbox).join(":")).current_dir("/");
    run(later.args(["-c", "hello && tfenv verify"])).ok().says(&["hello", "nothing has changed"]);

    sandbox.write("manifest.toml", "");
    sandbox.set("INPUT_BINARY", TFENV);
    step(&sandbox, "prepare").ok();
    step(&sandbox, "provision").fails(&["does not match"]);
}

#[test]
fn the_action_takes_the_lock_of_its_own_platform() {
    let mut sandbox = job("");
    sandbox.set("INPUT_BINARY", TFENV).tfenv(&["lock", "--platform", "windows-x86_64"]).ok();
    for step in ["prepare", "provision"] {
        run(sandbox.command(repository("ci/action")).arg(step)).ok();
    }
    let key = format!("tfenv-{}", sha256(sandbox.read("manifest.linux-x86_64.lock")));
    assert_eq!(variables(&sandbox.read("GITHUB_OUTPUT"))["key"], key);
}

#[test]
fn actions_are_pinned_and_every_windows_manifest_has_a_job() {
    let workflows =
        std::fs::read_dir(repository(".github/workflows")).unwrap().map(|entry| entry.unwrap().path());
    let all: String = workflows
        .chain([repository("action.yml")])
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let pinned = regex::Regex::new(r"uses: (\./|\S+@[0-9a-f]{40} # v\S+)$").unwrap();
    let loose: Vec<_> = all.lines().filter(|line| line.contains("uses:") && !pinned.is_match(line)).collect();
    assert_eq!(loose, [""; 0]);
    for shipped in tfenv::model::SHIPPED.iter().filter(|shipped| shipped.name.contains("windows")) {
        assert!(all.contains(&format!("- {}\n", shipped.name)), "{}", shipped.name);
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_pass_actionlint() {
    run(Sandbox::new().command("actionlint").current_dir(repository(""))).ok();
}

#[test]
#[ignore = "needs curl"]
fn the_weekly_check_names_dead_addresses() {
    let (server, sandbox) = (Server::start(), Sandbox::new());
    let (live, dead) = (server.put("live.zip", "bytes"), server.url("dead.zip"));
    let check = |catalog: String| {
        run(sandbox.command(repository("ci/check-urls")).arg(sandbox.write("c.toml", catalog)))
    };
    check(format!("urls = [\"{live}\"]\ndetails.page = \"{dead}\"\n")).ok();
    let outcome = check(format!("urls = [\n  \"{live}\",\n  \"{dead}\",\n]\n"));
    assert_eq!(outcome.says(&[&format!("ok    {live}"), &format!("DEAD  {dead}")]).code, Some(1));
}

#[test]
#[ignore = "needs objdump and the Windows build"]
fn a_release_has_checksums_and_needs_no_vc_runtime() {
    let sandbox = Sandbox::new();
    for path in ["ci/release", "install.sh", "install.ps1"] {
        sandbox.write(path, std::fs::read(repository(path)).unwrap());
    }
    let checksums = |program: &[u8]| {
        sandbox.write("dist/tfenv-windows-x86_64.exe", program);
        run(sandbox.command("bash").args(["ci/release", "checksums"]))
    };
    let mut program = std::fs::read(crate::support::from_ci("TFENV_TEST_EXE")).unwrap();
    checksums(&program).ok();
    assert!(
        sandbox
            .read("dist/SHA256SUMS")
            .contains(&format!("{}  tfenv-windows-x86_64.exe\n", sha256(&program)))
    );
    for at in memchr::memmem::find_iter(&program.clone(), b"msvcrt.dll") {
        program[at..][..10].copy_from_slice(b"msvcp1.dll");
    }
    assert_eq!(checksums(&program).says(&["Visual C++ runtime"]).code, Some(1));
}
