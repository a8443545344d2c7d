//! The visitor that hands an archive's members to a [`Writer`].

use anyhow::{Result, bail};

use super::Writer;
use crate::base::paths;
use crate::unpack::{Detached, FileInfo, Member, Visitor};

pub struct Placing<'a, F> {
    pub writer: &'a mut Writer,
    pub place: F,
}

impl<F: Fn(&str) -> Option<String>> Visitor for Placing<'_, F> {
    fn wants(&self, name: &str) -> bool {
        // An unsafe name is wanted, so that `visit` refuses the archive for it.
        paths::clean(name).map_or(true, |name| (self.place)(&name).is_some())
    }

    fn visit(&mut self, name: &str, member: Member<'_>) -> Result<()> {
        let Some(path) = (self.place)(&paths::clean(name)?) else { return Ok(()) };
        match member {
            Member::Folder => self.writer.folder(path.trim_end_matches('/')),
            Member::File(info, content) => self.writer.file(&path, info, content),
            Member::Symlink(target) => self.writer.symlink(&path, target),
            Member::HardLink(other) => match (self.place)(&paths::clean(other)?) {
                Some(source) => self.writer.copy(&path, &source),
                None => bail!("{name:?} is a hard link to {other:?}, which is left out"),
            },
        }
    }

    fn visit_detached(&mut self, name: &str, info: FileInfo, file: Box<dyn Detached>) -> Result<()> {
        let Some(path) = (self.place)(&paths::clean(name)?) else { return Ok(()) };
        self.writer.detached_file(&path, info, file)
    }
}
