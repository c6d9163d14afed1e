//! Calls on shared mappings.

use std::{io, ops::Range};

use super::{Decoded, Decoder, inside, unmodelled};
use crate::{
    CallKind,
    event::Detail,
    model::{Change, PAGE},
    platform::effect::Effect,
};

impl Decoder<'_> {
    /// Even a read-only mapping counts if its descriptor can write, since `mprotect` is not stopped.
    pub(super) fn map(&mut self, fd: u64) -> io::Result<Decoded> {
        if self.tracee.position_and_flags(fd)?.1 & libc::O_ACCMODE != libc::O_RDWR {
            self.folder.history.maps_files |= self.file(fd).is_some();
            return Ok(Decoded::Outside);
        }
        let source = self.tracee.descriptor(fd);
        let Some(file) = self.file(fd) else {
            self.folder.drafts.will_map(&source);
            return Ok(Decoded::Outside);
        };
        Ok(Decoded::Map { node: file.node, path: file.path, source })
    }

    pub(super) fn sync_memory(&mut self, addresses: Range<u64>) -> io::Result<Decoded> {
        let mut synced = None;
        for mapping in self.tracee.shared_mappings()? {
            let start = addresses.start.max(mapping.addresses.start);
            let end = addresses.end.min(mapping.addresses.end).next_multiple_of(PAGE);
            if start >= end {
                continue;
            }
            let Some(node) = self.folder.node(&mapping.path) else {
                if !self.folder.contains(&mapping.path) {
                    self.folder.drafts.synced(&mapping.path);
                }
                continue;
            };
            let in_file = |address| address - mapping.addresses.start + mapping.offset;
            match &mut synced {
                None => synced = Some((node, in_file(start)..in_file(end), mapping.path)),
                Some((same, range, _)) if *same == node && range.end == in_file(start) => {
                    range.end = in_file(end);
                }
                Some(_) => return Ok(unmodelled("one msync of several unrelated mappings".into())),
            }
        }
        Ok(synced.map_or(Decoded::Outside, |(node, range, path)| {
            let effect = Effect::Known(Change::SyncRange(node, range));
            inside(CallKind::Sync, "msync", self.folder.relative(&path), Detail::None, effect)
        }))
    }
}
