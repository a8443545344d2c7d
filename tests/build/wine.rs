//! `tfenv.exe` with a real Windows Python and JDK. Bazel and MSYS2 do not work under Wine.

use crate::support::{Sandbox, fixtures};

const MANIFEST: &str = "platform = 'windows-x86_64'
[tensorflow]\nversion = '1.14.0'\npath = 'source.zip'
[jdk]\nsource = 'conda-forge'\nversion = '17'
[python]\nversion = '3.6'";

const CONFIGURE: &str = r#"import os
python = os.environ['PYTHON_BIN_PATH'].replace('\\', '/')
open('.tf_configure.bazelrc', 'w').write('build --action_env PYTHON_BIN_PATH="%s"\n' % python)
"#;
const MODULE: &str = "import types
from numpy import matmul
def Session(): return types.SimpleNamespace(run=lambda tensor: tensor)
";

#[test]
#[ignore = "needs Wine and the package registries"]
fn the_steps_around_bazel_and_doctor_run_on_windows() {
    let sandbox = Sandbox::online();
    sandbox.write("source.zip", fixtures::zip(&[("top/configure.py", CONFIGURE), ("top/WORKSPACE", "")]));
    sandbox.provision(MANIFEST).ok();
    let wheel = [
        ("tensorflow/__init__.py", MODULE),
        (
            "tensorflow-0.1.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: tensorflow\nVersion: 0.1\nRequires-Dist: numpy\n",
        ),
        ("tensorflow-0.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ("tensorflow-0.1.dist-info/RECORD", ""),
    ];
    sandbox.write("tfenv-build/dist/tensorflow-0.1-py3-none-any.whl", fixtures::zip(&wheel));
    let built = sandbox.tfenv_exe(&["build", "--skip=compile,package", "--offline"]);
    built.ok().says(&["Done: source, configure, prefetch, test", "42.0"]);
    sandbox.tfenv(&["build", "--dry-run"]).ok().says(&["--define=no_tensorflow_py_deps=true"]);

    sandbox.tfenv_exe(&["build", "--work-dir", "John Smith"]).fails(&["holds a space", "--work-dir C:/w"]);

    let words = ["passed   python", "passed   java", "skipped  c++", "there is no patch", "under [msys2]"];
    sandbox.tfenv_exe(&["doctor"]).fails(&["3 checks failed: bash, patch, unzip"]).says(&words);
}
