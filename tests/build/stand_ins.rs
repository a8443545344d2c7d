//! `build` with shell scripts in the place of Python and Bazel.

use crate::support::{Sandbox, Server, fixtures, repository, sha256, text};

const CONFIGURE: &str =
    "echo ran >> configured\necho 'build --action_env PYTHON_BIN_PATH=\"python\"' > .tf_configure.bazelrc\n";
/// Notes its arguments and PATH, and fails with the first log in `faults/` that it has not yet shown.
const BAZEL: &str = r#"#!/bin/sh
echo "$* $PATH" >> calls
for log in faults/*; do
    [ -f "$log" ] && cat "$log" && rm "$log" && exit 1
done
exit 0
"#;
const TREE: &str = "--source=tree";

/// A prefix for `release`, whose source archive declares `workspace`.
fn prefix(release: &str, workspace: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("kit.tar", fixtures::tar(&[("python*", "#!/bin/sh\nexec sh \"$@\"\n"), ("bazel*", BAZEL)]));
    sandbox
        .write("source.tar", fixtures::tar(&[("top/configure.py", CONFIGURE), ("top/WORKSPACE", workspace)]));
    sandbox.write("tree/configure.py", CONFIGURE);
    sandbox.write("tree/WORKSPACE", workspace);
    let kit = "[archives.kit]\npath = 'kit.tar'\nbin = ['.']";
    sandbox.provision(&format!("[tensorflow]\nversion = '{release}'\npath = 'source.tar'\n{kit}")).ok();
    sandbox
}

fn declaration(name: &str, content: &str, urls: &[String]) -> String {
    format!("http_archive(name = '{name}', sha256 = '{}', urls = {urls:?})\n", sha256(content))
}

fn prefetched(sandbox: &Sandbox, work: &str, content: &str) -> Option<String> {
    let entry = format!("{work}/repository-cache/content_addressable/sha256/{}/file", sha256(content));
    std::fs::read_to_string(sandbox.path(&entry)).ok()
}

fn plant(sandbox: &Sandbox, number: usize, sample: &str) {
    let log = std::fs::read(repository(&format!("tests/explain/logs/{sample}.log"))).unwrap();
    sandbox.write(&format!("tree/faults/{number}"), log);
}

#[test]
fn prefetch_tries_every_address_and_takes_no_changed_bytes() {
    let server = Server::start();
    let (changed, gone) = (server.put("changed", "other"), server.url("gone"));
    let workspace = [
        declaration("a", "A", &[gone.clone(), changed.clone()]),
        declaration("a_again", "A", &[server.put("a", "A")]),
        declaration("b", "B", &[server.url("old/b")]),
        declaration("rotten", "C", &[changed, gone]),
        "git_repository(name = 'cloned', remote = 'r')\n".to_owned(),
    ];
    server.put("new/b", "B");
    let sandbox = prefix("1.14.0", &workspace.concat());
    sandbox.tfenv(&["build", "--dry-run"]).ok().says(&[
        "a_again",
        "Not read: cloned",
        "4 archives",
        "--config=opt",
    ]);
    assert!(server.take_requests().is_empty() && !sandbox.path("tfenv-build").exists());

    let mirror = format!("--mirror={}={}", server.url("old"), server.url("new"));
    let report = sandbox.tfenv(&["build", "--until=prefetch", "--json", &mirror]).ok();
    assert_eq!(report.json()["unavailable"][0]["name"], "rotten");
    report.says(&["warning: cannot download rotten", "wrong SHA-256", "Prefetched 2 of 3"]);
    sandbox.tfenv(&["build", "--until=prefetch", "--offline", "--work-dir=offline"]).ok();
    for work in ["tfenv-build", "offline"] {
        let found = ["A", "B", "C", "other"].map(|content| prefetched(&sandbox, work, content));
        assert_eq!(found, [Some("A".into()), Some("B".into()), None, None]);
    }
}

#[test]
fn a_second_run_keeps_edits_and_does_not_configure_again() {
    let sandbox = prefix("1.14.0", "");
    let report = sandbox.tfenv(&["build", "--until=configure", "--json"]).ok().json();
    let tree = report["source"].as_str().unwrap();
    sandbox.write(&format!("{tree}/WORKSPACE"), "# patched");
    sandbox.tfenv(&["build", "--until=compile"]).ok().says(&["Already configured"]);
    assert_eq!(sandbox.read(&format!("{tree}/WORKSPACE")), "# patched");
    assert_eq!(sandbox.read(&format!("{tree}/configured")), "ran\n");
    let import = format!("import {}\n", text(&sandbox.path(".tfenv/tfenv.bazelrc")));
    assert!(sandbox.read(&format!("{tree}/.tf_configure.bazelrc")).ends_with(&import));
}

#[test]
fn configure_is_not_taken_at_its_word() {
    let sandbox = prefix("1.14.0", "");
    let configure = |script: &str| {
        sandbox.write("tree/configure.py", script);
        sandbox.tfenv(&["build", TREE, "--until=configure"])
    };
    let own = "build --action_env PYTHON_BIN_PATH=\"my own\"";
    sandbox.write("tree/.tf_configure.bazelrc", own);
    configure("true").fails(&["did not write .tf_configure.bazelrc"]);
    assert_eq!(sandbox.read(&format!("tfenv-build/previous-{:.8}.bazelrc", sha256(own))), own);
    configure(&format!("{CONFIGURE}echo 'build --config=cuda' >> .tf_configure.bazelrc"))
        .fails(&["turned CUDA on"]);
    plant(&sandbox, 1, "27-bazel-too-new");
    configure("cat faults/1; exit 1").fails(&["Root cause: bazel-too-new", "logs/configure.log"]);
    configure(&format!("read -r answer && exit 1\n{CONFIGURE}")).ok();

    sandbox.write(
        "tree/tensorflow/core/public/version.h",
        "#define TF_MAJOR_VERSION 2\n#define TF_MINOR_VERSION 4\n",
    );
    configure(CONFIGURE).fails(&["holds TensorFlow 2.4, and the prefix is for 1.14.0"]);
}

#[test]
fn an_answer_that_configure_replaced_is_named() {
    let sandbox = prefix("1.14.0", "");
    sandbox
        .provision(&(sandbox.read("manifest.toml") + "\n[env]\nTF_CUDA_COMPUTE_CAPABILITIES = 'sm_70'"))
        .ok();
    let line = "build --action_env TF_CUDA_COMPUTE_CAPABILITIES=\"3.5,7.0\"";
    sandbox.write("tree/configure.py", format!("{CONFIGURE}echo '{line}' >> .tf_configure.bazelrc"));
    sandbox.tfenv(&["build", TREE]).fails(&["=3.5,7.0 in place of sm_70"]);
}

#[test]
fn only_an_intermittent_fault_is_retried_and_not_for_ever() {
    let sandbox = prefix("1.14.0", "");
    let compile = || sandbox.tfenv(&["build", TREE, "--until=compile", "--quiet"]);
    let calls = || sandbox.read("tree/calls").lines().count();
    (1..=7).for_each(|number| plant(&sandbox, number, "14-nvcc-intermittent-c2993"));
    compile().fails(&["Root cause: nvcc-intermittent-c2993", "compile-5.log"]);
    compile().ok().says(&["attempt 3 of 5"]);
    assert_eq!(calls(), 8);
    plant(&sandbox, 1, "14-nvcc-intermittent-c2993");
    plant(&sandbox, 2, "50-numpy-too-new");
    compile().fails(&["Root cause: numpy-too-new", "fix:"]);
    assert_eq!(calls(), 10);
}

#[test]
fn bazel_gets_the_release_s_target_the_user_s_arguments_and_a_steady_path() {
    let key = |release, target: &str| {
        let mut sandbox = prefix(release, "");
        sandbox.set("PATH", "/my/own:/usr/bin:/bin");
        let remote = ["--remote-cache=http://me:secret@127.0.0.1/c", "--remote-executor=grpc://127.0.0.1"];
        let extra = ["--", "--remote_header=key=secret", "--jobs=7"];
        let run = sandbox.tfenv(&[&["build", TREE, "--until=build"][..], &remote, &extra].concat()).ok();
        assert!(!run.stderr.contains("secret"), "{}", run.stderr);
        let call = sandbox.read("tree/calls");
        for words in [
            target,
            "me:secret@",
            "--spawn_strategy=remote",
            "--remote_executor=grpc://127.0.0.1 ",
            "key=secret --jobs=7 /",
        ] {
            assert!(call.contains(words) && !call.contains("/my/own"), "{call}");
        }
        call.split_once("cache-silo-key=").unwrap().1[..64].to_owned()
    };
    assert_eq!(key("2.16.1", "pip_package:build_pip_package "), key("2.17.1", "pip_package:wheel "));
}

#[test]
fn a_step_names_what_it_lacks() {
    let sandbox = prefix("1.14.0", "");
    sandbox.tfenv(&["build", "--skip=source"]).fails(&["there is no source"]);
    sandbox.tfenv(&["build", "--source=."]).fails(&["has no configure.py"]);
    sandbox.tfenv(&["build", "--skip=source", "--until=source"]).fails(&["no step"]);
    sandbox.tfenv(&["build", TREE]).fails(&["run the compile step first"]);
    sandbox.tfenv(&["build", TREE, "--skip=compile,package"]).fails(&["run the package step first"]);
    sandbox.provision("").ok();
    sandbox.tfenv(&["build"]).fails(&["has no [tensorflow]"]);
}
