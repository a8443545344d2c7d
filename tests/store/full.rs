//! Clones, on real file systems in image files.

use super::*;

struct Mounted<'a>(&'a Sandbox);

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        let _ = self.0.command("umount").arg("disk").status();
    }
}

#[test]
#[ignore = "needs root, and a kernel with XFS, btrfs and loop devices"]
fn by_default_a_file_system_that_can_clone_shares_blocks_and_no_edit() {
    for mkfs in ["mkfs.xfs", "mkfs.btrfs"] {
        let mut registry = registry();
        let cache = registry.sandbox.path("disk/cache");
        let sandbox = &*registry.sandbox.set("TFENV_CACHE_DIR", cache);
        let script =
            format!("truncate -s 400M image && {mkfs} -q image && mkdir disk && mount -o loop image disk");
        run(sandbox.command("sh").args(["-c", &script])).ok();
        let _mounted = Mounted(sandbox);
        let shares_blocks =
            |path: &str| run(sandbox.command("filefrag").args(["-v", path])).ok().stdout.contains("shared");

        sandbox.tfenv(&["provision", "--prefix", "disk/first"]).ok();
        edit_covertly(&sandbox.path("disk/first").join(LARGE));
        assert_eq!(unpacked(&assert_equals_unpacking(sandbox, "disk/second", "clone")), [""; 0]);
        provision(sandbox, "disk/third", "clone");
        for file in [LARGE, "venv/lib/python3.11/site-packages/w.py"] {
            assert!(
                shares_blocks(&format!("disk/third/{file}"))
                    && !shares_blocks(&format!("disk/second/{file}"))
            );
            assert_eq!(sandbox.path("disk/third").join(file).metadata().unwrap().nlink(), 1);
        }

        // Wheels for Windows get their launchers from pip's.
        sandbox.write("manifest.toml", format!("platform = 'windows-x86_64'\n{MANIFEST}"));
        provision(sandbox, "disk/windows", "clone");
        assert_eq!(unpacked(&assert_equals_unpacking(sandbox, "disk/windows-2", "clone")), [""; 0]);

        let store = sandbox.path("disk/cache/unpacked-v1");
        let numbered = snapshot(&store).into_keys().filter(|name| !name.ends_with("listing"));
        numbered.for_each(|name| edit_covertly(&store.join(name)));
        assert_equals_unpacking(sandbox, "disk/windows-3", "clone").says(&["has been changed"]);
    }
}
