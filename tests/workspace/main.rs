//! The workspace reader on small workspaces, and on TensorFlow's own.
#![allow(clippy::unwrap_used)]

#[path = "../explain/mutation.rs"]
mod mutation;
mod opt_in;

use tfenv::workspace::{self, Declarations};

const HASH: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

const WORKSPACE: &str = r#"workspace(name = "mini")
load("@mini//deps:all.bzl", setup = "repositories")
load("@rules_other//:defs.bzl", "other_repositories")

# http_archive(name = "commented", url = "https://a.example/no", sha256 = "HASH")
native.new_http_archive(name = 'plain', url = 'https://a.example/plain.zip#x', sha256 = "HASH")
setup("renamed")
other_repositories()
setup("renamed")
"#;

const ALL: &str = r#""""Says http_archive(name = "quoted") in passing."""
load(":rules.bzl", "archive", "mirrored")

VERSIONS = {"left": "1.0", "right": "2.0"}

def repositories(name, host = "https://a.example"):
    COMMIT = "abc"
    archive(
        name = name,
        sha256 = "HASH",
        urls = mirrored("{}/{commit}.tar.gz".format(host, commit = COMMIT)),  # why
    )
    for side, version in VERSIONS.items():
        urls = ["%s/%s-%s.zip" % (host, side, version.replace(".", "_"))]
        if side != "left":
            urls.append(host + \
                "/spare.zip")
        archive(name = side, sha256 = "HASH", urls = urls)
    java_import_external(name = "jar", jar_sha256 = "HASH", jar_urls = [host + "/" + n for n in ("a", "b") if n not in ["c"]])
    filegroup_external(name = "files", sha256_urls = {"HASH": [host + "/LICENSE"]})

def unused():
    archive(name = "unused", sha256 = "HASH", urls = ["https://a.example/unused"])
"#;

const RULES: &str = r#"
def mirrored(url):
    if not url.startswith("https://"):
        return [url]
    return ["https://mirror.example/%s" % url[len("https://"):], url]

_archive = repository_rule(implementation = None, attrs = {"urls": attr.string_list()})

def archive(name, **kwargs):
    if native.existing_rule(name):
        return
    _archive(name = name, **kwargs)
"#;

fn try_read(files: &[(&str, &str)], encode: impl Fn(String) -> Vec<u8>) -> anyhow::Result<Declarations> {
    let tree = tempfile::tempdir().unwrap();
    std::fs::create_dir(tree.path().join("deps")).unwrap();
    for (name, text) in files {
        std::fs::write(tree.path().join(name), encode(text.replace("HASH", HASH))).unwrap();
    }
    workspace::read(tree.path())
}

fn read(workspace: &str) -> anyhow::Result<Declarations> {
    try_read(&[("WORKSPACE", workspace)], String::into_bytes)
}

const MINI: [(&str, &str); 3] = [("WORKSPACE", WORKSPACE), ("deps/all.bzl", ALL), ("deps/rules.bzl", RULES)];

#[test]
fn archives_are_found_through_loads_macros_and_loops() {
    let found = try_read(&MINI, String::into_bytes).unwrap();
    let listed: Vec<_> =
        found.archives.iter().map(|a| format!("{} {} {}", a.name, a.place, a.urls.join(" "))).collect();
    let expected = [
        "plain WORKSPACE:6 https://a.example/plain.zip#x",
        "renamed deps/all.bzl:8 https://mirror.example/a.example/abc.tar.gz https://a.example/abc.tar.gz",
        "left deps/all.bzl:18 https://a.example/left-1_0.zip",
        "right deps/all.bzl:18 https://a.example/right-2_0.zip https://a.example/spare.zip",
        "jar deps/all.bzl:19 https://a.example/a https://a.example/b",
        "files deps/all.bzl:20 https://a.example/LICENSE",
    ];
    assert_eq!(listed, expected);
    let ending = "Not read: other_repositories() (WORKSPACE:8): it is defined in @rules_other, and may declare more\n\
                  6 archives, 1 not read\n";
    assert!(found.to_string().ends_with(ending), "{found}");
    let first = &serde_json::to_value(&found).unwrap()["archives"][0];
    assert_eq!((&first["sha256"], &first["line"]), (&HASH.into(), &6.into()));
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let windows = |text: String| {
        let text = format!("\u{feff}{text}").replace('\n', "\r\n").replace(HASH, &HASH.to_uppercase());
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    assert_eq!(
        try_read(&MINI, windows).unwrap().archives,
        try_read(&MINI, String::into_bytes).unwrap().archives
    );
}

#[test]
fn what_cannot_be_read_is_named_with_its_reason_and_the_rest_still_is() {
    for (text, reason) in [
        ("rule(name = 'a', urls = ['u'])", "it has no sha256"),
        ("rule(name = 'a', urls = ['u'], sha256 = 'abc')", "`abc` is not a SHA-256"),
        ("rule(name = 'a', urls = ['u' + VERSION], sha256 = 'HASH')", "its URL depends on `VERSION`"),
        ("rule(name = 'a', **settings())", "depends on `settings()`"),
        ("load('@b//:c.bzl', 'H')\nrule(name = 'a', url = 'u', sha256 = H)", "depends on a value from @b"),
        ("U = 'u'\nif cpu():\n  U = 'v'\nrule(name = 'a', url = U, sha256 = 'HASH')", "depends on `cpu()`"),
        (
            "def u():\n  if cpu(): return 'u'\n  return 'v'\nrule(name = 'a', url = u(), sha256 = 'HASH')",
            "`cpu()`",
        ),
        ("U = ['u']\nU.insert(0, 'v')\nrule(name = 'a', urls = U, sha256 = 'HASH')", "depends on `insert()`"),
        ("git_repository(name = 'a', remote = 'u', commit = 'c')", "a Git repository"),
        ("rule(name = 'a' urls = [])", "syntax is not understood"),
        ("load('//deps:absent.bzl', 'a')", "absent.bzl"),
        ("load('//..:outside.bzl', 'a')", "climbs out of its folder"),
    ] {
        let found = read(&format!("{text}\nrule(name = 'good', url = 'u', sha256 = 'HASH')")).unwrap();
        assert!(matches!(&found.unread[..], [only] if only.reason.contains(reason)), "{text}\n{found}");
        assert!(matches!(&found.archives[..], [only] if only.name == "good"), "{text}\n{found}");
    }
}

#[test]
fn both_branches_of_an_unknown_condition_declare() {
    let text = "if cpu():\n  U = 'u'\n  rule(name = 'a', url = U, sha256 = 'HASH')\n\
                elif False: pass\nelse: rule(name = 'b', url = 'v', sha256 = 'HASH')";
    assert_eq!(read(text).unwrap().archives.len(), 2);
}

#[test]
fn runaway_workspaces_end() {
    let error = read("def f():\n  f()\n  f()\nf()").unwrap_err();
    assert!(error.to_string().contains("nests too deeply"));
    for growth in ["U = U + U\n", "U = [U]\n", "U = U.replace('u', U + U)\n"] {
        let text = format!("U = 'u'\n{}rule(name = 'a', url = U, sha256 = 'HASH')", growth.repeat(100));
        assert_eq!(read(&text).unwrap().unread.len(), 1, "{growth}");
    }
    for nesting in ["(", "[", "-", "not ", "a.", "a + ", "if a: ", "[a for (", "\\\"", "\\'''"] {
        assert_eq!(read(&format!("{}a", nesting.repeat(20_000))).unwrap().unread.len(), 1, "{nesting}");
    }
    assert_eq!(read(&")\n".repeat(50_000)).unwrap().unread.len(), 50_000);
    assert!(read("load('//:WORKSPACE', 'a')").unwrap().archives.is_empty());
}

#[test]
fn a_folder_without_a_workspace_is_refused() {
    let error = try_read(&[], String::into_bytes).unwrap_err();
    assert!(tfenv::error::report(&error).contains("has no WORKSPACE file\n  help: give the top folder"));
}

#[test]
fn fuzzed_workspaces_are_read_or_refused() {
    let whole = format!("{RULES}{}\nrepositories('a')\n", ALL.replace("load(", "(")).replace("HASH", HASH);
    let tokens = "( ) [ ] { } \" ' \"\"\" \\ \n \n\t : , + % * ** = - . é [-9:] {0} %s for if else def return not in url \
                  repositories(1) 9223372036854775807";
    let tokens: Vec<_> = tokens.split(' ').chain([" "]).map(str::as_bytes).collect();
    mutation::fuzz(&[whole.as_bytes(), WORKSPACE.as_bytes()], &tokens, 300, |text| {
        match try_read(&[("WORKSPACE", "")], |_| text.to_vec()) {
            Ok(found) => {
                let lines = 1..=text.split(|&byte| byte == b'\n').count();
                assert!(found.archives.iter().all(|a| !a.urls.is_empty() && lines.contains(&a.place.line)));
            }
            Err(error) => assert!(tfenv::error::advice(&error).is_some(), "{error:#}"),
        }
    });
}
