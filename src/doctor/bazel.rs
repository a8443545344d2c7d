//! Building C++ through Bazel, with no network.

use anyhow::Result;

use super::{Bench, Verdict, programs};

/// Bazel would download these. For one `cc_binary`, stand-ins that forward to its built-in rules will do.
const STAND_INS: &[(&str, &str)] = &[
    ("rules_cc/cc/defs.bzl", include_str!("../../templates/doctor/rules_cc.bzl")),
    ("rules_java/java/defs.bzl", include_str!("../../templates/doctor/rules_java.bzl")),
];

pub fn check(bench: &Bench<'_>) -> Result<Verdict> {
    let toolchain = bench.toolchain;
    if let Some(tool) = ["bazel", programs::compiler_table(bench)].into_iter().find(|t| !toolchain.has(t)) {
        return Ok(Verdict::lacking(tool));
    }
    let mut workspace = String::new();
    for (path, text) in STAND_INS {
        let name = path.split('/').next().unwrap_or(path);
        workspace += &format!("local_repository(name = '{name}', path = '../{name}')\n");
        bench.write(&format!("{name}/WORKSPACE"), "")?;
        bench.write(&path.replace("defs.bzl", "BUILD"), "")?;
        bench.write(path, text)?;
    }
    bench.write("w/WORKSPACE", workspace)?;
    let linkopts = toolchain.platform().pick("['-pthread']", "[]");
    bench.write(
        "w/BUILD",
        format!("cc_binary(name = 'answer', srcs = ['answer.cc'], linkopts = {linkopts})\n"),
    )?;
    bench.write("w/answer.cc", programs::CXX_SOURCE)?;
    let mut bazel = toolchain.bazel(&bench.folder.join("w"))?;
    // --batch leaves no server behind. The JVM's quick compiler alone suits so short a run.
    bazel.args(["--batch", "--host_jvm_args=-XX:TieredStopAtLevel=1"]);
    bazel.arg(format!("--output_user_root={}", bench.folder.join("o").display()));
    bench.attempt(bazel.args(["build", "//:answer"]))?.succeeded()?;
    bench.ask(bench.built("w/bazel-bin/answer"), &[])?;
    Ok(Verdict::passed("built a C++ program with no network, which ran"))
}
