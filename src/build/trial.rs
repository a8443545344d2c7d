//! Step 6: the wheel at work, in a scratch venv.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Build, logged};
use crate::error::problem;
use crate::fetch::settings::{DEFAULT_INDEX, Settings, variable};
use crate::location::Location;
use crate::toolchain::Toolchain;
use crate::tools::python::{Interpreter, VENV};
use crate::unpack::Writer;
use crate::{check, plan, refuse};

const FACTORS: &str = "a, b = [[1.0, 2.0]], [[4.0], [19.0]]";
const PRODUCT: &str = "42.0";

pub fn run(build: &Build<'_>, wheel: &Path) -> Result<()> {
    let Build { toolchain, fetcher, .. } = build;
    let Some(interpreter) = Interpreter::of(&toolchain.lock) else {
        refuse!("the prefix has no Python to test the wheel in"; "add [python] to the manifest, or pass `--skip test`");
    };
    let scratch = tempfile::Builder::new().prefix("test").tempdir_in(&build.options.work)?;
    let root = scratch.path();
    install_locked_wheels(build, root)?;
    let mut venv = toolchain.command(toolchain.location.path(&interpreter.base_program()), root)?;
    venv.args(["-m", "venv", "--without-pip", VENV]);
    logged::run(build, "venv", venv)?.succeeded()?;
    let python = || toolchain.command(root.join(interpreter.venv_program()), root);

    // pip and not tfenv's resolver, since some of what older releases need, as gast 0.2.2, has no wheel.
    fs_err::write(root.join("pins.txt"), check::run_time_pins(&build.release).join("\n"))?;
    let mut pip = python()?;
    pip.args([
        "-m",
        "pip",
        "install",
        "--disable-pip-version-check",
        "--no-compile",
        "--prefer-binary",
        "-c",
        "pins.txt",
    ])
    .arg(wheel);
    point_at_index(&mut pip, toolchain, &fetcher.settings)?;
    logged::run(build, "install", pip)?.succeeded().map_err(|error| match fetcher.settings.offline {
        true => problem(
            error,
            "offline, list what the wheel needs under [python] `packages`, or pass `--skip test`",
        ),
        false => error,
    })?;

    let mut product = python()?;
    product.args(["-c", &format!("import tensorflow as tf; {FACTORS}; {}", build.recipe.product)]);
    let run = logged::run(build, "test", product)?.succeeded()?;
    if run.printed(PRODUCT)? {
        Ok(())
    } else {
        Err(run.failure(&format!("did not give the product {PRODUCT}")))
    }
}

/// The venv starts with the locked pip, and the very packages that the wheel was built against.
fn install_locked_wheels(Build { toolchain, fetcher, .. }: &Build<'_>, root: &Path) -> Result<()> {
    let location = Location::new(toolchain.platform(), root.to_owned(), None)?;
    let mut out = Writer::new(root.to_owned(), location.platform)?;
    for package in
        plan::packages(&toolchain.manifest, &toolchain.lock)?.iter().filter(|p| p.group == "python")
    {
        let files: Result<Vec<_>> =
            package.artifacts.iter().map(|artifact| fetcher.single(artifact)).collect();
        package.recipe.unpack(&files?, &location, &mut out)?;
    }
    out.finish().map(drop)
}

/// Gives pip the index, mirror, login, proxy and certificates that tfenv itself would use.
fn point_at_index(pip: &mut Command, toolchain: &Toolchain, settings: &Settings) -> Result<()> {
    if settings.offline {
        pip.arg("--no-index");
        return Ok(());
    }
    let name = toolchain.manifest.python.as_ref().and_then(|table| table.index.as_deref());
    let index = settings.index_url(name.unwrap_or(DEFAULT_INDEX))?;
    let mut index = settings.mirrors_of(&index).into_iter().next().unwrap_or(index);
    if let Some(login) = settings.credentials_for(&index) {
        // A URL's setters leave `%` as it is, and pip would decode it.
        let escaped = |text: &String| text.replace('%', "%25");
        let password = login.password.as_ref().or(login.token.as_ref()).map(escaped);
        let _ = (index.set_username(&escaped(&login.username)), index.set_password(password.as_deref()));
    }
    // Variables, since anyone on the machine can read a command line.
    pip.env("PIP_INDEX_URL", index.as_str());
    pip.envs(settings.proxy.iter().map(|proxy| ("PIP_PROXY", proxy)));
    pip.envs(variable("SSL_CERT_FILE").map(|roots| ("PIP_CERT", roots)));
    Ok(())
}
