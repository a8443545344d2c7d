//! Channels with a sharded index, which rattler's own indexer writes.

use crate::sources::registry::{Conda, Registry};
use crate::support::server::Reply;
use crate::support::{from_ci, run, snapshot};

const MANIFEST: &str = "[conda]\npackages = ['a']\n";
const PINS: [&str; 3] = ["a-2-0.conda", "b-1-0.conda", "c-1-0.tar.bz2"];

fn sharded() -> Registry {
    let mut registry = Registry::new();
    registry.conda(&Conda { id: "a-1", ..Conda::default() });
    registry.conda(&Conda { id: "a-2", depends: &["b"], files: &[("a", "a")], ..Conda::default() });
    for is_bzip2 in [true, false] {
        registry.conda(&Conda {
            id: "b-1",
            depends: &["c"],
            subdir: Some("noarch"),
            is_bzip2,
            ..Conda::default()
        });
    }
    registry.conda(&Conda { id: "c-1", is_bzip2: true, ..Conda::default() });
    registry.conda(&Conda { id: "unrelated-1", ..Conda::default() });

    let Registry { server, sandbox, .. } = &registry;
    for (path, content) in server.files().into_iter().filter(|(path, _)| !path.contains("repodata")) {
        sandbox.write(path.trim_start_matches('/'), content);
    }
    // Its threads may crash a Python that shuts down in the usual way.
    let script = "import asyncio, os, rattler.index as it; asyncio.run(it.index_fs('channel', write_shards=True)); os._exit(0)";
    run(sandbox.command(from_ci("TFENV_TEST_DIR").join("tools/venv/bin/python")).args(["-c", script])).ok();
    for path in snapshot(&sandbox.path("channel")).into_keys().filter(|path| path.contains("shards")) {
        server.put(&format!("channel/{path}"), std::fs::read(sandbox.path("channel").join(&path)).unwrap());
    }
    registry
}

/// How many of the requests since the last call were for the list of shards, for a shard, and for a whole index.
fn requests(registry: &Registry) -> [usize; 3] {
    let requests = registry.server.take_requests();
    ["repodata_shards", "/shards/", "repodata.json"]
        .map(|part| requests.iter().filter(|request| request.path.contains(part)).count())
}

#[test]
#[ignore = "needs py-rattler"]
fn only_the_shards_that_a_request_reaches_are_fetched_and_only_once() {
    let registry = sharded();
    assert_eq!(registry.lock(MANIFEST, &[]), PINS);
    assert_eq!(requests(&registry), [2, 3, 0]);
    assert_eq!(registry.lock(MANIFEST, &["--update"]), PINS);
    assert_eq!(requests(&registry), [2, 0, 0]);

    let sandbox = &registry.sandbox;
    std::fs::remove_file(sandbox.path("manifest.lock")).unwrap();
    assert_eq!(registry.lock(MANIFEST, &["--offline"]), PINS);
    sandbox.tfenv(&["provision"]).ok();
    sandbox.write("manifest.toml", "[conda]\npackages = ['unrelated']\n");
    sandbox.tfenv(&["lock", "--offline"]).fails(&["`unrelated` are not in the cache"]);
    sandbox.write("manifest.toml", "[conda]\npackages = ['unrelatd']\n");
    sandbox.tfenv(&["lock"]).fails(&["did you mean `unrelated`"]);
}

#[test]
#[ignore = "needs py-rattler"]
fn the_whole_index_gives_the_same_lock_where_shards_fail() {
    let registry = sharded();
    registry.lock(MANIFEST, &[]);
    let lock = registry.sandbox.read("manifest.lock");
    let faults = [
        ("repodata_shards", Reply::status(403)),
        ("repodata_shards", Reply::body("<html>")),
        ("/shards/", Reply::status(404)),
        ("/shards/", Reply::body("other bytes")),
    ];
    for (part, fault) in faults {
        std::fs::remove_dir_all(registry.sandbox.path("cache")).unwrap();
        std::fs::remove_file(registry.sandbox.path("manifest.lock")).unwrap();
        registry
            .server
            .misbehave(move |request, reply| if request.path.contains(part) { fault.clone() } else { reply });
        registry.lock(MANIFEST, &[]);
        assert_eq!((registry.sandbox.read("manifest.lock"), requests(&registry)[2]), (lock.clone(), 2));
    }
}

#[test]
#[ignore = "needs py-rattler"]
fn a_damaged_shard_in_the_cache_is_fetched_again() {
    let registry = sharded();
    registry.lock(MANIFEST, &[]);
    let cached = snapshot(&registry.sandbox.path("cache")).into_keys().find(|path| path.ends_with(".shard"));
    registry.sandbox.write(&format!("cache/{}", cached.unwrap()), "");
    requests(&registry);
    assert_eq!(registry.lock(MANIFEST, &["--update"]), PINS);
    assert_eq!(requests(&registry), [2, 1, 0]);
}

#[test]
fn a_channel_without_shards_is_not_asked_for_them_each_time() {
    let mut registry = Registry::new();
    registry.conda(&Conda { id: "a-1", ..Conda::default() });
    for (arguments, asked) in [(&[][..], 2), (&[], 0), (&["--update"], 2)] {
        registry.lock(MANIFEST, arguments);
        assert_eq!(requests(&registry)[0], asked);
        std::fs::remove_file(registry.sandbox.path("manifest.lock")).unwrap();
    }
}
