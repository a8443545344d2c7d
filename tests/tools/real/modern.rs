//! The shipped manifest for a Linux GPU build, and what must work once it is installed.

use super::in_prefix;
use crate::support::{Sandbox, TFENV, real_prefix, text};

const KERNEL: &str = r#"
#include <cstdio>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <cupti.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
__global__ void twice(int *x) { *x *= 2; }
int main(int count, char **) {
    if (count > 1) twice<<<1, 1>>>(nullptr);
    std::printf("cuDNN %zu\n", cudnnGetVersion());
}"#;

#[test]
#[ignore = "needs conda-forge and PyPI"]
fn the_gpu_toolchain_works_as_installed() {
    let (prefix, sandbox) = (real_prefix("tf2.17-linux-gpu"), Sandbox::online());
    let inside = |script: &str| in_prefix(&sandbox, &prefix, script).ok();

    sandbox.write("kernel.cu", KERNEL);
    inside(
        "nvcc kernel.cu -o kernel -lcudnn -lcublas -lcufft -lcurand -lcusolver -lcusparse -lcupti; ./kernel",
    )
    .says(&["cuDNN 89"]);

    // Bazel's own rule sets would be downloaded, so these stand in for them.
    sandbox.write(
        "w/WORKSPACE",
        "[local_repository(name = name, path = 'rules') for name in ['rules_cc', 'rules_java']]",
    );
    for file in ["WORKSPACE", "cc/BUILD", "java/BUILD"] {
        sandbox.write(&format!("w/rules/{file}"), "");
    }
    let forward = |rules: &[&str]| {
        rules
            .iter()
            .map(|rule| format!("def {rule}(**keys):\n    native.{rule}(**keys)\n"))
            .collect::<String>()
    };
    sandbox.write(
        "w/rules/cc/defs.bzl",
        forward(&["cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite"]),
    );
    sandbox.write("w/rules/java/defs.bzl", forward(&["java_binary", "java_import", "java_runtime"]));
    sandbox.write("w/BUILD", "cc_binary(name = 'hello', srcs = ['hello.cc'])");
    sandbox.write(
        "w/hello.cc",
        "#include <iostream>\nint main() { std::cout << \"Clang \" << __clang_major__; }",
    );
    inside("cd w; bazel --batch --output_user_root=\"$HOME/out\" build //:hello; bazel-bin/hello")
        .says(&["Clang 17"]);

    sandbox.write("Hello.java", "class Hello { public static void main(String[] a) { System.out.print(System.getProperty(\"java.home\")); } }");
    inside("javac Hello.java; java Hello").says(&[text(&prefix)]);
    inside("perl -MPOSIX -e 'print $INC{q(POSIX.pm)}'").says(&[text(&prefix)]);
    inside("git init -q repository; git --exec-path").says(&[text(&prefix)]);

    sandbox.write("host/numpy.py", "raise SystemExit('PYTHONPATH leaked in')");
    sandbox.write(".local/lib/python3.11/site-packages/usercustomize.py", "print('the user site leaked in')");
    let imports = "python -c 'import h5py, keras_applications, keras_preprocessing, numpy; print(numpy.__file__, end=\"\")'";
    assert!(inside(imports).stdout.starts_with(text(&prefix.join("venv"))));
    inside("pip check; pip show --files h5py; wheel version; f2py -v")
        .says(&["No broken requirements", "INSTALLER"]);

    let export = "export GITHUB_ENV=github GITHUB_PATH=path LD_LIBRARY_PATH=/mine; \"$TFENV\" env --shell github; cat github";
    inside(&format!("TFENV='{TFENV}'; {export}")).says(&["/targets/x86_64-linux/lib:/mine\n"]);

    super::assert_activation_is_complete(&sandbox, &prefix);
    sandbox.tfenv(&["verify", "--prefix", text(&prefix)]).ok();
    let again =
        ["provision", "tf2.17-linux-gpu", "--offline", "--cache-dir", "none", "--prefix", text(&prefix)];
    sandbox.tfenv(&again).ok().says(&["up to date"]);
}
