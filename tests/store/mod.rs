//! Further prefixes, from the store of unpacked packages.

mod full;

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::sources::registry::{Conda, Registry, placeholder};
use crate::support::{Outcome, Sandbox, fixtures, run, snapshot};

const MANIFEST: &str = "[python]\nversion = '3.11'\npackages = ['w']\n[conda]\npackages = ['a', 'tool']\n";
const SMALL: &str = "conda/include/a.h";
const LARGE: &str = "conda/lib/large.so";
/// Counts its runs.
const ACTIVATION: &str = r#"echo >>"$HOME/runs"; export A_FLAGS="${A_FLAGS:+$A_FLAGS }-I$CONDA_PREFIX""#;

/// A channel and an index with each kind of file that a prefix gets in its own way.
fn registry() -> Registry {
    let mut registry = Registry::with_python("3.11.0");
    let (large, binary) = ("large".repeat(30_000), format!("ELF\0{}/lib\0", placeholder()));
    let files = [
        ("include/a.h", "header"),
        ("lib/large.so", &large),
        ("lib/link.so@", "large.so"),
        ("lib/a.pc", &placeholder()),
        ("bin/a*", &binary),
        ("bin/b*", "program"),
        ("etc/a.conf", "settings"),
        ("etc/conda/activate.d/a.sh", ACTIVATION),
        ("share/state.no-link", "state"),
    ];
    for subdir in ["linux-64", "win-64"] {
        registry.conda(&Conda { id: "a-1", subdir: Some(subdir), files: &files, ..Conda::default() });
    }
    registry.conda(&Conda {
        id: "tool-1",
        subdir: Some("noarch"),
        depends: &["python"],
        files: &[("site-packages/tool.py", "")],
        entry_points: Some(&["tool = tool:main"]),
        is_bzip2: true,
        ..Conda::default()
    });
    let files = [
        ("w.py", large.as_str()),
        ("w-1.data/scripts/script", "#!python\nimport w\n"),
        ("w-1.dist-info/entry_points.txt", "[console_scripts]\nw = w:main\n"),
    ];
    registry.wheel("w-1-py3-none-any.whl", "", &files);
    registry.sandbox.write("manifest.toml", MANIFEST);
    registry.sandbox.write("home/runs", "");
    registry
}

fn provision(sandbox: &Sandbox, prefix: &str, mode: &str) -> Outcome {
    let outcome = sandbox.tfenv(&["provision", "--verbose", "--prefix", prefix, "--link-mode", mode]).ok();
    sandbox.tfenv(&["verify", "--prefix", prefix]).ok();
    outcome
}

/// The packages that came from their archives.
fn unpacked(outcome: &Outcome) -> Vec<&str> {
    let files = outcome.stderr.lines().filter_map(|line| line.strip_prefix("Unpacking "));
    let mut names: Vec<_> = files.filter_map(|file| file.split('-').next()).collect();
    names.sort_unstable();
    names
}

fn inode(sandbox: &Sandbox, prefix: &str, file: &str) -> u64 {
    sandbox.path(prefix).join(file).metadata().unwrap().ino()
}

/// Has the store give `prefix`, and checks that unpacking gives the very same there.
fn assert_equals_unpacking(sandbox: &Sandbox, prefix: &str, mode: &str) -> Outcome {
    let state = || -> (BTreeMap<_, _>, _) {
        let root = sandbox.path(prefix);
        (snapshot(&root), root.join(SMALL).metadata().unwrap().modified().unwrap())
    };
    let outcome = provision(sandbox, prefix, mode);
    let from_store = state();
    std::fs::remove_dir_all(sandbox.path(prefix)).unwrap();
    assert_eq!(unpacked(&provision(sandbox, prefix, "copy")).len(), 6);
    assert_eq!(from_store, state());
    outcome
}

/// Changes a byte in place, and puts the modification time back.
fn edit_covertly(path: &Path) {
    let mut file = std::fs::File::options().write(true).open(path).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all(b"!").and_then(|()| file.set_modified(modified)).unwrap();
}

fn stored_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let store = sandbox.path("cache/unpacked-v1");
    snapshot(&store).into_keys().map(|name| store.join(name)).collect()
}

#[test]
fn a_linked_prefix_is_the_same_as_an_unpacked_one() {
    for platform in ["", "platform = 'windows-x86_64'\n"] {
        let registry = registry();
        let sandbox = &registry.sandbox;
        sandbox.write("manifest.toml", format!("{platform}{MANIFEST}"));
        provision(sandbox, "first", "hardlink");
        let second = assert_equals_unpacking(sandbox, "the-second", "hardlink");
        assert!(
            unpacked(&second).iter().all(|name| ["pip", "setuptools", "w"].contains(name)),
            "{}",
            second.stderr
        );
    }
}

#[test]
fn files_are_independent_unless_links_are_asked_for_and_they_stay_as_they_are() {
    let registry = registry();
    let sandbox = &registry.sandbox;
    for (prefix, mode) in
        [("first", "hardlink"), ("second", "hardlink"), ("cloned", "clone"), ("copied", "copy")]
    {
        provision(sandbox, prefix, mode);
    }
    let linked = |prefix: &str| {
        let files = snapshot(&sandbox.path(prefix)).into_keys();
        let is_linked =
            |file: &String| sandbox.path(prefix).join(file).symlink_metadata().unwrap().nlink() > 1;
        files.filter(is_linked).collect::<Vec<_>>()
    };
    let expected =
        ["conda/bin/b", "conda/bin/python3.11", SMALL, LARGE, "conda/lib/python3.11/site-packages/tool.py"];
    assert_eq!([linked("first"), linked("second")], [expected; 2]);
    assert_eq!(inode(sandbox, "first", LARGE), inode(sandbox, "second", LARGE));
    assert_eq!([linked("cloned"), linked("copied")].concat(), [""; 0]);
}

#[test]
fn an_edit_in_one_prefix_does_not_reach_a_new_one() {
    let edits: [fn(&Path); 4] = [
        edit_covertly,
        |path| std::fs::write(path, "edited").unwrap(),
        |path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap(),
        |path| std::fs::File::open(path).unwrap().set_modified(SystemTime::now()).unwrap(),
    ];
    for (edit, file) in edits.into_iter().flat_map(|edit| [(edit, SMALL), (edit, LARGE)]) {
        let registry = registry();
        let sandbox = &registry.sandbox;
        provision(sandbox, "first", "hardlink");
        edit(&sandbox.path("first").join(file));
        let second = provision(sandbox, "second", "hardlink").says(&[file, "has been changed"]);
        assert!(unpacked(&second).contains(&"a"));
        assert_ne!(inode(sandbox, "first", file), inode(sandbox, "second", file));
        // The store is whole again.
        provision(sandbox, "third", "hardlink");
        assert_eq!(inode(sandbox, "second", file), inode(sandbox, "third", file));
    }
}

#[test]
fn deleting_a_prefix_leaves_the_store_usable() {
    let registry = registry();
    let sandbox = &registry.sandbox;
    provision(sandbox, "first", "hardlink");
    sandbox.tfenv(&["remove", "--prefix", "first"]).ok();
    assert!(!unpacked(&provision(sandbox, "second", "hardlink")).contains(&"a"));
}

#[test]
fn no_change_to_the_store_reaches_a_prefix() {
    let registry = registry();
    let sandbox = &registry.sandbox;
    let afresh = || {
        let _ = [sandbox.path("prefix"), sandbox.path("cache/unpacked-v1")].map(std::fs::remove_dir_all);
        provision(sandbox, "prefix", "hardlink");
        let files = snapshot(&sandbox.path("prefix"));
        std::fs::remove_dir_all(sandbox.path("prefix")).unwrap();
        files
    };
    let expected = afresh();
    for file in stored_files(sandbox) {
        for damage in [edit_covertly, |path: &Path| std::fs::remove_file(path).unwrap()] {
            afresh();
            damage(&file);
            provision(sandbox, "prefix", "hardlink");
            assert_eq!(snapshot(&sandbox.path("prefix")), expected, "{}", file.display());
        }
    }
}

#[test]
fn a_listing_counts_only_for_its_own_user_and_package() {
    let mut registry = registry();
    provision(&registry.sandbox, "first", "hardlink");
    let key = registry.sandbox.path("home/.local/state/tfenv/store-key");
    assert_eq!(key.metadata().unwrap().mode() & 0o077, 0);

    // Each entry takes the place of another, whole and sealed.
    let listings = stored_files(&registry.sandbox).into_iter().filter(|path| path.ends_with("listing"));
    let entries: Vec<_> = listings.map(|path| path.parent().unwrap().to_owned()).collect();
    let places =
        [&[registry.sandbox.path("aside")], &entries[..], &[registry.sandbox.path("aside")]].concat();
    places.windows(2).for_each(|pair| std::fs::rename(&pair[1], &pair[0]).unwrap());
    assert_eq!(unpacked(&provision(&registry.sandbox, "second", "hardlink")).len(), 6);

    let elsewhere = registry.sandbox.path("another-user");
    registry.sandbox.set("XDG_STATE_HOME", elsewhere);
    assert_eq!(unpacked(&provision(&registry.sandbox, "third", "hardlink")).len(), 6);
}

#[test]
fn activation_scripts_run_in_each_prefix_and_twice_only_in_the_first() {
    let mut registry = registry();
    let sandbox = registry.sandbox.set("A_FLAGS", "-O2");
    for (prefix, runs) in [("first", 2), ("second", 3)] {
        provision(sandbox, prefix, "hardlink");
        assert_eq!(sandbox.read("home/runs").len(), runs);
        let flags = sandbox.tfenv(&["run", "--prefix", prefix, "printenv", "A_FLAGS"]).ok().stdout;
        assert_eq!(flags, format!("-O2 -I{}/conda\n", sandbox.path(prefix).display()));
    }
}

#[test]
fn prune_keeps_the_entries_of_existing_prefixes() {
    let registry = registry();
    let sandbox = &registry.sandbox;
    provision(sandbox, "first", "hardlink");
    let stored = stored_files(sandbox);
    sandbox.tfenv(&["cache", "prune"]).ok();
    assert_eq!(stored_files(sandbox), stored);
    sandbox.tfenv(&["cache", "prune", "--all"]).ok();
    assert_eq!(stored_files(sandbox).len(), 0);
    sandbox.tfenv(&["verify", "--prefix", "first"]).ok();
}

#[test]
fn prefixes_can_be_linked_side_by_side() {
    let registry = registry();
    let sandbox = &registry.sandbox;
    sandbox.tfenv(&["lock"]).ok();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                (0..3).for_each(|round| drop(provision(sandbox, &format!("p{thread}{round}"), "hardlink")))
            });
        }
    });
}

#[test]
fn a_cache_on_another_disk_is_named_and_done_without() {
    let mut registry = registry();
    let cache = tempfile::tempdir_in("/dev/shm").unwrap();
    let sandbox = registry.sandbox.set("TFENV_CACHE_DIR", cache.path());
    sandbox.write("config.toml", format!("link-mode = 'hardlink'\n{}", sandbox.read("config.toml")));
    sandbox.tfenv(&["provision"]).ok().says(&["written and not linked", "--cache-dir"]);
    sandbox.tfenv(&["verify"]).ok();
}

#[test]
fn a_copy_of_a_file_that_holds_the_prefix_is_never_reused() {
    let mut registry = Registry::new();
    let files = [("a.pc", &*placeholder()), ("b.pc@", "a.pc")];
    registry.conda(&Conda { id: "a-1", subdir: Some("win-64"), files: &files, ..Conda::default() });
    let sandbox = &registry.sandbox;
    sandbox.write("manifest.toml", "platform = 'windows-x86_64'\n[conda]\npackages = ['a']\n");
    for prefix in ["first", "second"] {
        provision(sandbox, prefix, "hardlink");
        assert!(sandbox.read(&format!("{prefix}/conda/b.pc")).ends_with(&format!("{prefix}/conda")));
    }
}

#[test]
#[ignore = "needs Wine"]
fn windows_links_files_and_notices_edits_too() {
    let registry = Registry::new();
    let sandbox = &registry.sandbox;
    sandbox
        .write("manifest.toml", fixtures::served(&registry.server, "a", fixtures::tar(&[("f", "content")])));
    let provision =
        |prefix| sandbox.tfenv_exe(&["provision", "--prefix", prefix, "--link-mode", "hardlink"]).ok();
    let _ = ["first", "second"].map(provision);
    assert_eq!(inode(sandbox, "first", "a/f"), inode(sandbox, "second", "a/f"));
    edit_covertly(&sandbox.path("first/a/f"));
    provision("third").says(&["has been changed"]);
    assert_eq!(sandbox.read("third/a/f"), "content");
}
