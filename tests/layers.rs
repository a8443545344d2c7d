//! Each folder of `src/` uses only those that `lib.rs` declares before it.

use regex::Regex;

#[test]
fn no_layer_uses_one_above_it() -> anyhow::Result<()> {
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs_err::read_to_string(source.join("lib.rs"))?;
    let layers: Vec<_> =
        root.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    assert_eq!((layers.first(), layers.last()), (Some(&"base"), Some(&"cli")));

    // Both `crate::tools::…` and `crate::{fetch, tools}`.
    let path = Regex::new(r"crate::(\w+|\{[^;]*\})")?;
    for (index, layer) in layers.iter().enumerate() {
        for entry in walkdir::WalkDir::new(source.join(layer)) {
            let file = entry?.into_path();
            if file.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            for found in path.captures_iter(&fs_err::read_to_string(&file)?) {
                let mut names = found[1].split(|c: char| !c.is_alphanumeric() && c != '_');
                let above = names.find(|name| layers[index + 1..].contains(name));
                assert_eq!(above, None, "{} uses a layer above `{layer}`", file.display());
            }
        }
    }
    Ok(())
}
