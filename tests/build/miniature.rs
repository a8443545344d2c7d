//! All six steps with real Bazel, on a tiny workspace that has TensorFlow's target names.

use crate::support::{Sandbox, Server, fixtures, real_prefix, sha256, text};
use crate::{http_cache, local_rules, online, provision_1_14};

const DOT: &str =
    "#include \"dot.h\"\nextern \"C\" int dot(int a, int b, int c, int d) { return DOT(a, b, c, d); }\n";
/// As much of both generations of the API as a product takes.
const MODULE: &str = "import ctypes, types
dot = ctypes.CDLL(__path__[0] + '/libdot.so').dot
def matmul(a, b): return types.SimpleNamespace(numpy=lambda: [[float(dot(*map(int, a[0] + b[0] + b[1])))]])
def Session(): return types.SimpleNamespace(run=lambda tensor: tensor.numpy())
";

/// Its one dependency is gone from the address that it declares, so Bazel can only have it from the
/// prefetch. Also returns the option that names the new place.
fn workspace(sandbox: &Sandbox, server: &Server) -> (Vec<(&'static str, String)>, String) {
    let library = "cc_library(name = 'arithmetic', hdrs = ['dot.h'], includes = ['.'], visibility = ['//visibility:public'])";
    let header = "#define DOT(a, b, c, d) (a * c + b * d)\n";
    let archive = fixtures::zip(&[("BUILD", library), ("dot.h", header)]);
    let declarations = format!(
        "load('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')\n\
         http_archive(name = 'arithmetic', urls = ['{}'], sha256 = '{}')\n",
        server.url("old/arithmetic.zip"),
        sha256(&archive)
    );
    server.put("new/arithmetic.zip", archive);
    let files = [
        ("WORKSPACE", &*(declarations + &local_rules(sandbox))),
        (".bazelrc", "build --spawn_strategy=standalone\ntry-import %workspace%/.tf_configure.bazelrc\n"),
        ("configure.py", "import os\nos.execvp('sh', ['sh', 'configure.sh'])\n"),
        ("configure.sh", include_str!("miniature/configure.sh")),
        ("tensorflow/tools/pip_package/BUILD", include_str!("miniature/package.BUILD")),
        ("tensorflow/tools/pip_package/pack.sh*", include_str!("miniature/pack.sh")),
        ("tensorflow/tools/pip_package/dot.cc", DOT),
        ("tensorflow/tools/pip_package/__init__.py", MODULE),
    ]
    .map(|(name, content)| (name, content.to_owned()));
    (files.into(), format!("--mirror={}={}", server.url("old"), server.url("new")))
}

#[test]
#[ignore = "needs the package registries"]
fn the_old_way_builds_from_the_archive_and_shares_a_cache_only_with_the_same_lock() {
    let (sandbox, server, cache) = (online(), Server::start(), http_cache::start());
    let (files, mirror) = workspace(&sandbox, &server);
    let files: Vec<_> = files.iter().map(|(name, content)| (*name, content.as_str())).collect();
    sandbox.write("source.tar", fixtures::tar(&files));
    provision_1_14(&sandbox, "path = 'source.tar'");
    let build =
        |more: &[&str]| sandbox.tfenv(&[&["build", &mirror, "--remote-cache", &cache], more].concat()).ok();

    let first = build(&[]).says(&["Wheel: ", "tfenv-build/dist/tensorflow-0.1-", "installed protobuf-3."]);
    assert!(!first.stderr.contains("remote cache hit"));
    assert_eq!(sandbox.read("tfenv-build/logs/test.log"), "42.0\n");
    build(&["--work-dir=second", "--until=package", "--offline"]).says(&["2 remote cache hit"]);
    sandbox.tfenv(&["doctor"]).ok().says(&["passed   bazel"]);

    sandbox.provision(&(sandbox.read("manifest.toml") + "\n[archives.more]\npath = 'source.tar'")).ok();
    let other = build(&["--work-dir=third", "--until=compile"]);
    assert!(!other.stderr.contains("remote cache hit"), "{}", other.stderr);
}

#[test]
#[ignore = "needs the package registries"]
fn the_new_way_builds_a_checkout_and_a_second_one_gets_hits() {
    let (mut sandbox, server, cache) = (online(), Server::start(), http_cache::start());
    let prefix = real_prefix("tf2.17-linux-cpu");
    let (files, mirror) = workspace(&sandbox, &server);
    for (name, content) in files {
        for checkout in ["one", "two"] {
            sandbox.write(&format!("{checkout}/{}", name.trim_end_matches('*')), &content);
        }
    }
    let common = ["build", "--prefix", text(&prefix), &mirror, "--remote-cache", &cache];
    let first = sandbox
        .tfenv(&[&common[..], &["--source=one"]].concat())
        .ok()
        .says(&["Done: source", "package, test"]);
    assert!(!first.stderr.contains("remote cache hit"));

    // Someone else, with another PATH.
    sandbox.set("PATH", "/home/else/bin:/usr/bin:/bin");
    let second =
        |more: &[&str]| sandbox.tfenv(&[&common[..], &["--source=two", "--work-dir=other"], more].concat());
    second(&["--offline"]).says(&["3 remote cache hit"]).fails(&["protobuf", "list what the wheel needs"]);
    sandbox.write("two/tensorflow/tools/pip_package/dot.cc", DOT.replace("return", "return 1 +"));
    second(&[]).fails(&["test did not give the product"]);
    sandbox.write("two/tensorflow/tools/pip_package/dot.cc", "int broken = undeclared;");
    second(&[]).fails(&["The cause is unknown", "undeclared"]);
}
