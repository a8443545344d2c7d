//! What a recipe tells its [`Writer`], so that the package's files can serve another prefix too.

use std::collections::HashSet;
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use super::{Counted, Writer, new_file};
use crate::unpack::{FileInfo, Item};

#[derive(Default)]
pub struct Reuse {
    /// The folded paths of the files that are of no use at another path.
    pub holding_prefix: HashSet<String>,
    /// The members from which the recipe writes those, under their names in the archive, and where each lies.
    pub originals: Vec<(Item, PathBuf)>,
    /// The folded paths of the files that the package says must not be hard links.
    pub never_linked: HashSet<String>,
}

impl Writer {
    /// Has the result hold a [`Reuse`].
    pub fn prepare_reuse(&mut self) {
        self.reuse = Some(Reuse::default());
    }

    /// Notes that the file at `path` holds the prefix's path, so the package is reinstalled if that changes.
    pub fn embed_prefix(&mut self, path: &str) {
        self.embeds_prefix = true;
        if let Some(reuse) = &mut self.reuse {
            reuse.holding_prefix.insert(self.os.fold(path));
        }
    }

    pub fn never_link(&mut self, path: &str) {
        if let Some(reuse) = &mut self.reuse {
            reuse.never_linked.insert(self.os.fold(path));
        }
    }

    /// Keeps a copy of the member `name` if reuse is being prepared, and returns its content either way.
    pub fn keep_original<'a>(
        &mut self,
        name: &str,
        info: FileInfo,
        content: &'a mut dyn Read,
    ) -> Result<Box<dyn Read + 'a>> {
        let Some(reuse) = &mut self.reuse else { return Ok(Box::new(content)) };
        let path = self.root.with_added_extension(format!("original-{}", reuse.originals.len()));
        let content = &mut Counted { content, budget: &mut self.budget };
        let kind = new_file::write(path.clone(), info, content, &mut self.buffer)?.join()?;
        reuse.originals.push((Item { path: name.to_owned(), kind }, path.clone()));
        Ok(Box::new(fs_err::File::open(path)?))
    }
}
