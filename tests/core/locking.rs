use crate::registry::{Conda, Registry};
use crate::support::fixtures::{self, served};
use crate::support::{Sandbox, Server, sha256};

fn publish(registry: &mut Registry, version: &str) {
    for (name, depends) in [("a", &["shared"][..]), ("b", &["shared"]), ("shared", &[])] {
        registry.conda(&Conda { id: &format!("{name}-{version}"), depends, ..Conda::default() });
    }
    for name in ["x", "y"] {
        registry.wheel(&format!("{name}-{version}-py3-none-any.whl"), "", &[]);
    }
}

#[test]
fn only_the_pins_that_must_move_do() {
    let mut registry = Registry::with_python("3.11.0");
    let manifest = |conda, wheels| {
        format!("platform = 'linux-x86_64'\n[conda]\npackages = {conda}\n[python]\npackages = {wheels}")
    };
    let versions = |files: Vec<String>| {
        files.iter().map(|file| file.split('-').take(2).collect()).collect::<Vec<String>>().join(" ")
    };
    publish(&mut registry, "1");
    assert_eq!(versions(registry.lock(&manifest("['a']", "['x']"), &[])), "a1 shared1 x1");
    publish(&mut registry, "2");
    assert_eq!(versions(registry.lock(&manifest("['a', 'b']", "['x']"), &[])), "a1 b2 shared1 x1");
    assert_eq!(versions(registry.lock(&manifest("['a', 'b']", "['x', 'y']"), &[])), "a1 b2 shared1 x1 y2");
    let last = manifest("['a=2', 'b']", "['x', 'y']");
    assert_eq!(versions(registry.lock(&last, &[])), "a2 b2 shared1 x1 y2");

    registry.server.take_requests();
    assert_eq!(versions(registry.lock(&format!("{last}\n[env]\nA = 'b'"), &[])), "a2 b2 shared1 x1 y2");
    assert!(registry.server.take_requests().is_empty());
    assert_eq!(versions(registry.lock(&last, &["--update", "python"])), "a2 b2 shared1 x2 y2");
    assert_eq!(versions(registry.lock(&last, &["--update"])), "a2 b2 shared2 x2 y2");
    registry.sandbox.tfenv(&["lock", "--update", "shard"]).fails(&["did you mean `shared`?"]);
}

#[test]
fn a_lock_holds_nothing_of_the_machine() {
    let locks = [(); 2].map(|()| {
        let mut registry = Registry::with_python("3.11.0");
        publish(&mut registry, "1");
        registry.lock(
            "platform = 'linux-x86_64'\n[conda]\npackages = ['a', 'b']\n[python]\npackages = ['x']",
            &[],
        );
        registry.sandbox.read("manifest.lock")
    });
    assert_eq!(locks[0], locks[1]);
    assert!(
        !locks[0].contains("://")
            && locks[0].contains("channel = \"conda-forge\"")
            && locks[0].contains("index = \"pypi\"")
    );
}

#[test]
fn locked_offline_and_dry_run_keep_their_word() {
    let (sandbox, server) = (Sandbox::new(), Server::start());
    let first = served(&server, "a", fixtures::tar(&[("f", "1")]));
    sandbox.write("manifest.toml", &first);
    sandbox.tfenv(&["provision", "--locked"]).fails(&["tfenv lock"]);
    sandbox.tfenv(&["provision", "--dry-run"]).ok().says(&["add  archives  a", "1 download of unknown size"]);
    assert!(!sandbox.path("manifest.lock").exists() && !sandbox.path(".tfenv").exists());
    sandbox.tfenv(&["provision", "--offline"]).fails(&["a.bin", "--offline"]);
    assert!(server.take_requests().is_empty());

    sandbox.tfenv(&["provision", "--locked"]).ok();
    sandbox.tfenv(&["provision", "--offline", "--prefix", "second"]).ok();
    sandbox.write("manifest.toml", served(&server, "b", fixtures::tar(&[("f", "2")])));
    sandbox.tfenv(&["provision", "--locked"]).fails(&["archives.a, archives.b"]);
    sandbox.tfenv(&["provision", "--dry-run"]).ok().says(&["remove  archives  a", "add     archives  b"]);
    assert_eq!(sandbox.read(".tfenv/a/f"), "1");
}

#[test]
fn a_url_without_a_hash_is_hashed_once_and_over_https_only() {
    let (mut sandbox, (server, authority), plain) = (Sandbox::new(), Server::start_tls(), Server::start());
    let archive = fixtures::tar(&[("f", "1")]);
    sandbox.set("SSL_CERT_FILE", sandbox.write("ca.pem", authority));
    sandbox
        .provision(&format!("[archives.a]\nurl = '{}'", plain.put("a.tar", archive.clone())))
        .fails(&["sha256", "HTTPS"]);
    sandbox
        .provision(&format!("[archives.a]\nurl = '{}'", server.put("a.tar", archive.clone())))
        .ok()
        .says(&["Hashed", &sha256(&archive)]);
    assert_eq!(server.take_requests().len(), 1);

    server.put("a.tar", fixtures::tar(&[("f", "2")]));
    sandbox
        .tfenv(&["provision", "--prefix", "second", "--cache-dir", "empty"])
        .fails(&["wrong SHA-256", "lock --update"]);
    sandbox.tfenv(&["lock", "--update", "a"]).ok();
    sandbox.tfenv(&["provision", "--locked"]).ok();
    assert_eq!(sandbox.read(".tfenv/a/f"), "2");
}

#[cfg(unix)]
#[test]
fn a_damaged_or_hostile_lock_is_refused() {
    let mut registry = Registry::new();
    registry.conda(&Conda { id: "a-1", files: &[("f", "1")], ..Conda::default() });
    registry.lock("platform = 'linux-x86_64'\n[conda]\npackages = ['a']", &[]);
    let (sandbox, lock) = (&registry.sandbox, registry.sandbox.read("manifest.lock"));
    for (from, to, cause) in [
        ("version = 1\n", "version = 99\nnew = 1\n", "update tfenv"),
        ("[[conda]]", "<<<<<<< HEAD", "the lock is damaged"),
        ("linux-64/a", "../../a", "climbs out"),
        ("size = ", "size = 99999999999999", "free"),
    ] {
        sandbox.write("manifest.lock", lock.replace(from, to));
        sandbox.tfenv(&["provision"]).fails(&[cause]);
    }
}
