//! Calls that change a mode or an extended attribute.

use std::{io, path::PathBuf};

use super::{Decoded, Decoder, inside};
use crate::{
    CallKind,
    event::Detail,
    platform::{effect::Effect, tracee::resolve},
};

impl Decoder<'_> {
    /// `path` may be a descriptor's link, which also reaches a file with no name.
    pub(super) fn attributes(&self, verb: &'static str, path: PathBuf) -> io::Result<Decoded> {
        let (node, relative) = match self.folder.open_file(&path) {
            Some(file) => (file.node, file.path),
            None => {
                let path = resolve(&path)?;
                let Some(node) = self.folder.node(&path) else {
                    return Ok(self.idle_or_outside(&path));
                };
                (node, self.folder.relative(&path))
            }
        };
        let effect = Effect::Attributes { node, path };
        Ok(inside(CallKind::Attributes, verb, relative, Detail::None, effect))
    }
}
