//! Calls that make, move or remove names.

use std::{io, path::PathBuf};

use super::{Decoded, Decoder, data, inside, unmodelled};
use crate::{
    CallKind,
    event::Detail,
    model::Change,
    platform::{
        effect::Effect,
        filter::CHANGING_OPEN,
        folder::inode,
        tracee::{resolve, resolve_parent},
    },
};

impl Decoder<'_> {
    pub(super) fn open(&mut self, folder_fd: u64, address: u64, flags: i32) -> io::Result<Decoded> {
        if flags & CHANGING_OPEN == 0 || flags & libc::O_PATH != 0 {
            return Ok(Decoded::Outside);
        }
        let path = self.tracee.path(folder_fd, address)?;
        let exclusive = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        let path = if exclusive || flags & libc::O_NOFOLLOW != 0 {
            resolve_parent(&path)?
        } else {
            resolve(&path)?
        };
        if !self.folder.contains(&path) {
            if flags & libc::O_TRUNC != 0 {
                self.folder.drafts.will_change(&path, 0);
            }
            return Ok(self.make(CallKind::Create, "create", path));
        }
        let relative = self.folder.relative(&path);
        if flags & libc::O_TMPFILE == libc::O_TMPFILE {
            return Ok(inside(
                CallKind::Create,
                "create a nameless file in",
                relative,
                Detail::None,
                Effect::Nameless,
            ));
        }
        Ok(match (path.symlink_metadata(), self.folder.node(&path)) {
            (Err(_), _) if flags & libc::O_CREAT != 0 => {
                self.make(CallKind::Create, "create", path)
            }
            (Ok(old), Some(node))
                if flags & libc::O_TRUNC != 0 && !exclusive && old.is_file() && old.len() > 0 =>
            {
                data::resize(node, relative, 0)
            }
            _ => Decoded::Idle,
        })
    }

    pub(super) fn make(&mut self, kind: CallKind, verb: &'static str, path: PathBuf) -> Decoded {
        if path.symlink_metadata().is_ok() {
            return self.idle_or_outside(&path);
        } else if !self.folder.contains(&path) {
            self.folder.drafts.will_name(&path);
            return Decoded::Outside;
        }
        inside(
            kind,
            verb,
            self.folder.relative(&path),
            Detail::None,
            Effect::Arrival { path, also: None },
        )
    }

    pub(super) fn remove(&self, path: PathBuf, is_folder: bool) -> Decoded {
        if path == self.folder.root && is_folder {
            return unmodelled("removing the recorded folder itself".into());
        }
        let exists = path.symlink_metadata().is_ok_and(|old| old.is_dir() == is_folder);
        match self.folder.binding(&path, None) {
            Some(binding) if exists => {
                let verb = if is_folder { "rmdir" } else { "unlink" };
                inside(
                    CallKind::Unlink,
                    verb,
                    self.folder.relative(&path),
                    Detail::None,
                    Effect::Known(Change::Names(vec![binding])),
                )
            }
            _ => self.idle_or_outside(&path),
        }
    }

    pub(super) fn rename(&mut self, from: PathBuf, to: PathBuf, flags: u32) -> io::Result<Decoded> {
        let folder = &*self.folder;
        if folder.root.starts_with(&from) || folder.root == to {
            return Ok(unmodelled("renaming the recorded folder itself".into()));
        }
        if !folder.contains(&from) && !folder.contains(&to) {
            self.folder.drafts.will_name(&to);
            return Ok(Decoded::Outside);
        }
        if flags & !(libc::RENAME_NOREPLACE | libc::RENAME_EXCHANGE) != 0 {
            return Ok(unmodelled(format!("a rename with flags {flags:#x}")));
        }
        // Between two names of one file, a rename succeeds and does nothing.
        let source = inode(&from.symlink_metadata()?);
        if to.symlink_metadata().is_ok_and(|old| inode(&old) == source) {
            return Ok(Decoded::Idle);
        }
        let exchange = flags & libc::RENAME_EXCHANGE != 0;
        let (path, detail) = (folder.relative(&from), Detail::Target(folder.relative(&to)));
        let left_behind = folder.binding(&from, folder.node(&to).filter(|_| exchange));
        let effect = match folder.node(&from) {
            None if folder.contains(&to) => Effect::Arrival { path: to, also: left_behind },
            _ if exchange && !folder.contains(&to) => Effect::Arrival { path: from, also: None },
            node => Effect::Known(Change::Names(
                left_behind.into_iter().chain(folder.binding(&to, node)).collect(),
            )),
        };
        Ok(inside(
            CallKind::Rename,
            if exchange { "exchange" } else { "rename" },
            path,
            detail,
            effect,
        ))
    }

    pub(super) fn link(&self, from: PathBuf, to: PathBuf, flags: i32) -> io::Result<Decoded> {
        if !self.folder.contains(&to) || to.symlink_metadata().is_ok() {
            return Ok(self.idle_or_outside(&to));
        }
        let follows = flags & (libc::AT_SYMLINK_FOLLOW | libc::AT_EMPTY_PATH) != 0;
        // A nameless file is linked through its descriptor.
        let (node, path) = match self.folder.open_file(&from).filter(|_| follows) {
            Some(file) => (Some(file.node), file.path),
            None => {
                let from = if follows { resolve(&from)? } else { resolve_parent(&from)? };
                (self.folder.node(&from), self.folder.relative(&from))
            }
        };
        let detail = Detail::Target(self.folder.relative(&to));
        let effect = match node {
            Some(_) => {
                Effect::Known(Change::Names(self.folder.binding(&to, node).into_iter().collect()))
            }
            None => Effect::Arrival { path: to, also: None },
        };
        Ok(inside(CallKind::Link, "link", path, detail, effect))
    }
}
