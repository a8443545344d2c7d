//! The published TensorFlow wheels: the last step passes them, and they load an op that the prefix compiled.

use crate::support::{Sandbox, text};
use crate::{online, provision_1_14};

/// `evaluate` is Python that turns `tensor` into an array.
fn exercise(sandbox: &Sandbox, release: &str, standard: &str, evaluate: &str) {
    let run = |command: &[&str]| sandbox.tfenv(&[&["run", "--"], command].concat()).ok();
    let pip = |arguments: &[&str]| run(&[&["python", "-m", "pip"], arguments].concat());
    pip(&["download", "--no-deps", "-d", "tfenv-build/dist", &format!("tensorflow=={release}")]);
    sandbox.write("tree/configure.py", "");
    let tested = sandbox
        .tfenv(&["build", "--source=tree", "--skip=configure,prefetch,compile,package", "--json"])
        .ok();

    sandbox.write("pins.txt", tfenv::check::run_time_pins(&release.parse().unwrap()).join("\n"));
    pip(&[
        "install",
        "--no-compile",
        "--prefer-binary",
        "-c",
        "pins.txt",
        tested.json()["wheel"].as_str().unwrap(),
    ]);
    let python = |code: &str| run(&["python", "-c", &format!("import tensorflow as tf; {code}")]).stdout;
    let flags = python("print(*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags())");
    let source = sandbox.write("op.cc", include_str!("custom_op.cc"));
    let compile = ["g++", standard, "-shared", "-fPIC", "-DNDEBUG", text(&source), "-o", "op.so"];
    run(&compile.into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>());
    let compiler = run(&["readelf", "-p", ".comment", "op.so"]).stdout;
    assert!(["conda-forge", "crosstool-NG"].iter().any(|maker| compiler.contains(maker)), "{compiler}");
    let result = python(&format!(
        "tensor = tf.load_op_library('./op.so').triple([1, 14]); print({evaluate}.tolist())"
    ));
    assert_eq!(result, "[3, 42]\n");
}

#[test]
#[ignore = "needs the package registries, and 2 GB"]
fn a_custom_op_computes_in_tensorflow_1_14() {
    let sandbox = online();
    provision_1_14(&sandbox, "");
    exercise(&sandbox, "1.14.0", "-std=c++11", "tf.Session().run(tensor)");
}

#[test]
#[ignore = "needs the package registries, and 5 GB"]
fn a_custom_op_computes_in_tensorflow_2_17() {
    let sandbox = online();
    sandbox.tfenv(&["provision", "tf2.17-linux-cpu", "--locked"]).ok();
    exercise(&sandbox, "2.17.1", "-std=c++17", "tensor.numpy()");
}
