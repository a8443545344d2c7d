//! The checks that give one program a small job.

use std::io::{Cursor, Write};

use anyhow::{Result, ensure};

use super::{Bench, Verdict, path};
use crate::refuse;

pub const CXX_SOURCE: &str = include_str!("../../templates/doctor/answer.cc");

/// The table that gives the platform its C++ compiler.
pub fn compiler_table(bench: &Bench<'_>) -> &'static str {
    bench.toolchain.platform().pick("gcc", "msvc")
}

pub fn cxx(bench: &Bench<'_>) -> Result<Verdict> {
    if !bench.toolchain.has(compiler_table(bench)) {
        return Ok(Verdict::lacking(compiler_table(bench)));
    }
    bench.write("answer.cc", CXX_SOURCE)?;
    let (compiler, arguments) = bench.toolchain.platform().pick(
        ("g++", ["-std=c++11", "-pthread", "answer.cc", "-oanswer"]),
        ("cl", ["/nologo", "/EHsc", "/MD", "answer.cc"]),
    );
    bench.run(compiler, &arguments)?;
    bench.ask(bench.built("answer"), &[])?;
    Ok(Verdict::passed(format!("{compiler} compiled and linked a program, which ran")))
}

pub fn java(bench: &Bench<'_>) -> Result<Verdict> {
    if !bench.toolchain.has("jdk") {
        return Ok(Verdict::lacking("jdk"));
    }
    bench
        .write("A.java", "class A { public static void main(String[] a) { System.out.println(6 * 7); } }")?;
    bench.run("javac", &["A.java"])?;
    bench.ask("java", &["-cp", ".", "A"])?;
    Ok(Verdict::passed("javac compiled a class, which ran"))
}

pub fn perl(bench: &Bench<'_>) -> Result<Verdict> {
    if !bench.toolchain.has("perl") {
        return Ok(Verdict::lacking("perl"));
    }
    bench.ask("perl", &["-MPOSIX", "-e", "print floor(42.5)"])?;
    Ok(Verdict::passed("loaded a compiled module"))
}

pub fn git(bench: &Bench<'_>) -> Result<Verdict> {
    if !bench.toolchain.has("git") {
        return Ok(Verdict::lacking("git"));
    }
    Ok(Verdict::passed(bench.run("git", &["--version"])?.trim()))
}

pub fn bash(bench: &Bench<'_>) -> Result<Verdict> {
    with_utility(bench, "bash", || {
        // A pipe and a subshell, since forking is what breaks in MSYS2; and a `find` that is not Windows' own.
        bench.ask(bench.toolchain.bash(), &["-c", "find . -maxdepth 0 | (read -r _ && echo $((6 * 7)))"])?;
        Ok("ran a pipeline")
    })
}

pub fn patch(bench: &Bench<'_>) -> Result<Verdict> {
    with_utility(bench, "patch", || {
        bench.write("file", "old\n")?;
        bench.write("change", "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n")?;
        bench.run("patch", &["-p1", "-i", "change"])?;
        require_new_file(bench, "patch").map(|()| "changed a file")
    })
}

pub fn unzip(bench: &Bench<'_>) -> Result<Verdict> {
    with_utility(bench, "unzip", || {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("file", zip::write::SimpleFileOptions::DEFAULT)?;
        archive.write_all(b"new\n")?;
        bench.write("archive.zip", archive.finish()?.into_inner())?;
        bench.run("unzip", &["archive.zip"])?;
        require_new_file(bench, "unzip").map(|()| "unpacked an archive")
    })
}

fn require_new_file(bench: &Bench<'_>, program: &str) -> Result<()> {
    let text = std::fs::read_to_string(bench.folder.join("file")).unwrap_or_default();
    ensure!(text.trim() == "new", "{program} reported success, and did not write the file");
    Ok(())
}

/// A utility has no table of its own. On Linux the machine's will do, and only TensorFlow needs one.
fn with_utility(bench: &Bench<'_>, name: &str, job: impl Fn() -> Result<&'static str>) -> Result<Verdict> {
    let platform = bench.toolchain.platform();
    let is_ours = path::installed(bench, name).is_some();
    if is_ours || !platform.is_windows() && path::inherited(name).is_some() {
        let owner = if is_ours { "" } else { " (the machine's own)" };
        return Ok(Verdict::passed(format!("{}{owner}", job()?)));
    }
    if bench.toolchain.has("tensorflow") {
        refuse!("there is no {name}, which TensorFlow's build runs";
            "add it to `packages` under [{}], and run `tfenv provision`", platform.pick("conda", "msys2"));
    }
    Ok(Verdict::skipped(format!("the prefix has no {name}")))
}
