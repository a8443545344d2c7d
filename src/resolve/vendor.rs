//! Pins for the tools that come from their vendors, and for files that the manifest itself names.

use anyhow::{Context, Result};

use super::Resolver;
use crate::digest::Sha256;
use crate::error::Advise;
use crate::lock::{Download, Lock};
use crate::manifest::Source;
use crate::tools;

/// Adds to `lock` tool by tool, so that one can see what an earlier one has pinned.
pub fn resolve(resolver: &Resolver<'_>, lock: &mut Lock) -> Result<()> {
    let Resolver { manifest, previous, update, .. } = resolver;
    let mut moved = Vec::new();
    for (tool, table) in tools::requested(manifest) {
        if tools::source(tool, manifest, &table) != Source::Vendor {
            continue;
        }
        let is_settled = |name: &&str| {
            lock.requested.get(*name) == previous.requested.get(*name)
                && !update.releases(&[name])
                && !moved.contains(name)
        };
        let kept: Vec<_> = previous.downloads_of(tool.name()).cloned().collect();
        let released = kept.iter().any(|download| update.releases(&[&download.name]));
        if !kept.is_empty() && !released && [tool.name()].iter().chain(tool.follows()).all(is_settled) {
            lock.downloads.extend(kept);
        } else {
            let downloads = tool.vendor_downloads(resolver, &table, lock)?;
            lock.downloads.extend(
                downloads.into_iter().map(|download| Download { tool: tool.name().to_owned(), ..download }),
            );
            moved.extend(lock.downloads_of(tool.name()).ne(&kept).then_some(tool.name()));
        }
    }
    // A stable sort: within a tool, the order is the one in which its files are laid over each other.
    lock.downloads.sort_by(|a, b| a.tool.cmp(&b.tool));
    Ok(())
}

impl Resolver<'_> {
    /// The hash, and the size if that is learnt, of the file that the table at `keys` gives by `url` or `path`.
    pub fn pin_file(
        &self,
        keys: &[&str],
        url: Option<&str>,
        path: Option<&str>,
        sha256: Option<Sha256>,
    ) -> Result<(Sha256, Option<u64>)> {
        let pin = || match (sha256, url) {
            (Some(sha256), _) => Ok((sha256, None)),
            (None, Some(url)) => {
                self.fetcher.first_use(&url.parse()?).map(|(sha256, size)| (sha256, Some(size)))
            }
            (None, None) => {
                let path = self.manifest.locate(path.unwrap_or_default());
                let sha256 =
                    Sha256::of_file(&path).advise("correct `path`, which starts at the manifest's folder")?;
                Ok((sha256, Some(fs_err::metadata(path)?.len())))
            }
        };
        pin().with_context(|| {
            format!("cannot pin `{}`{}", keys.join("."), self.manifest.document.point_at(keys))
        })
    }
}
