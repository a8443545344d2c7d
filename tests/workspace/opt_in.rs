//! Unmodified TensorFlow trees, checked against a plain search of their text.

use std::path::PathBuf;

use tfenv::workspace;

#[test]
#[ignore = "needs TensorFlow's sources in 1.11, 1.14, 1.15, 2.4 and 2.13 under TFENV_TEST_TENSORFLOW_TREES"]
fn every_archive_of_five_releases_is_listed() {
    let trees = PathBuf::from(std::env::var_os("TFENV_TEST_TENSORFLOW_TREES").expect("the variable is set"));
    let call = regex::Regex::new(r"^\s*(\w+\.)?\w*(http_archive|http_file|_external)\($").unwrap();
    for (release, at_least) in [("1.11", 62), ("1.14", 74), ("1.15", 76), ("2.4", 103), ("2.13", 107)] {
        let tree = trees.join(release);
        let found = workspace::read(&tree).unwrap();
        println!("{release}\n{found}");
        assert!(found.archives.len() >= at_least, "{release}");
        let places: Vec<_> =
            found.archives.iter().map(|a| &a.place).chain(found.unread.iter().map(|u| &u.place)).collect();
        for archive in &found.archives {
            let text = std::fs::read_to_string(tree.join(&archive.place.file)).unwrap();
            assert!(text.contains(&archive.sha256.to_string()), "{archive:?}");
            assert!(
                archive.urls.iter().all(|url| url.starts_with("http") && !url.contains(['{', ' '])),
                "{archive:?}"
            );
            for (line, _) in (1..).zip(text.lines()).filter(|(_, text)| call.is_match(text)) {
                let file = &archive.place.file;
                assert!(places.iter().any(|p| p.file == *file && p.line == line), "{release}: {file}:{line}");
            }
        }
        let excuses = ["it is defined in @", "it has no sha256", "it is a Git repository"];
        for unread in &found.unread {
            assert!(excuses.iter().any(|excuse| unread.reason.starts_with(excuse)), "{release}: {unread:?}");
        }
    }
}
