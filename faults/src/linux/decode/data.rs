//! Calls that change or sync a file's bytes.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Decoded, Decoder, inside, unmodelled};
use crate::{
    CallKind, NotMeasured,
    event::Detail,
    model::{Change, DataChange, NodeId, Scope},
    platform::{
        effect::{Effect, Length},
        folder::{OpenFile, inode},
        sparse,
    },
    recording::MAX_BYTES,
};

const RWF_NOAPPEND: i32 = 0x20;
const TOO_LARGE: Decoded = Decoded::Unmeasurable(NotMeasured::TooLarge);

impl Decoder<'_> {
    pub(super) fn write(
        &mut self,
        fd: u64,
        length: Length,
        offset: Option<u64>,
        call_flags: i32,
    ) -> io::Result<Decoded> {
        let Some(file) = self.file(fd) else {
            return Ok(self.write_elsewhere(fd, offset, call_flags));
        };
        let mut bytes = Vec::new();
        for (address, len) in length.buffers(self.tracee)? {
            if len.saturating_add(bytes.len() as u64) > MAX_BYTES {
                return Ok(TOO_LARGE);
            }
            bytes.append(&mut self.tracee.bytes(address, len)?);
        }
        let (offset, synced) = self.placement(fd, file.metadata.len(), offset, call_flags)?;
        let detail = Detail::Data { offset, len: bytes.len() as u64, bytes: bytes.into(), synced };
        let effect = Effect::Write { node: file.node, fd, length, may_block: false };
        Ok(inside(CallKind::Write, "write", file.path, detail, effect))
    }

    /// The offsets are pointers, and null for the descriptor's own position.
    pub(super) fn copy(
        &mut self,
        from: u64,
        from_offset: u64,
        to: u64,
        to_offset: u64,
        index: usize,
        asked: u64,
    ) -> io::Result<Decoded> {
        let Some(file) = self.file(to) else {
            return Ok(self.write_elsewhere(to, (to_offset != 0).then_some(0), 0));
        };
        let tracee = self.tracee;
        let explicit = |address| {
            (address != 0).then(|| io::Result::Ok(tracee.words(address, 1)?[0])).transpose()
        };
        let source = tracee.descriptor(from).metadata()?;
        let mut len = asked;
        if source.is_file() {
            let start = explicit(from_offset)?.unwrap_or(tracee.position_and_flags(from)?.0);
            len = len.min(source.len().saturating_sub(start));
        }
        let (offset, synced) = self.placement(to, file.metadata.len(), explicit(to_offset)?, 0)?;
        let detail = Detail::Data { offset, len, bytes: Arc::default(), synced };
        let effect = Effect::Write {
            node: file.node,
            fd: to,
            length: Length::Copy { index },
            may_block: !source.is_file(),
        };
        Ok(inside(CallKind::Write, "write", file.path, detail, effect))
    }

    fn write_elsewhere(&mut self, fd: u64, offset: Option<u64>, call_flags: i32) -> Decoded {
        let descriptor = self.tracee.descriptor(fd);
        let Ok(metadata) = descriptor.metadata() else { return Decoded::Outside };
        if inode(&metadata) == self.stdout {
            return Decoded::Reply;
        }
        if self.folder.drafts.may_be_moved_in(&metadata) {
            match self.placement(fd, metadata.len(), offset, call_flags) {
                Ok((_, true)) => self.folder.drafts.will_write_through(&metadata),
                Ok((offset, false)) => self.folder.drafts.will_change(&descriptor, offset),
                Err(_) => {}
            }
        }
        Decoded::Outside
    }

    /// Where a write lands, and whether it is synchronous. Linux appends even for `pwrite`.
    fn placement(
        &self,
        fd: u64,
        size: u64,
        offset: Option<u64>,
        call_flags: i32,
    ) -> io::Result<(u64, bool)> {
        let (position, flags) = self.tracee.position_and_flags(fd)?;
        let appends = call_flags & libc::RWF_APPEND != 0
            || (flags & libc::O_APPEND != 0 && call_flags & RWF_NOAPPEND == 0);
        let offset = if appends { size } else { offset.unwrap_or(position) };
        Ok((offset, is_synced(flags, call_flags)))
    }

    pub(super) fn sync(&mut self, fd: u64, verb: &'static str, scope: Scope) -> Decoded {
        let Some(file) = self.file(fd) else {
            self.folder.drafts.synced(&self.tracee.descriptor(fd));
            return Decoded::Outside;
        };
        let detail = if file.metadata.is_dir() { Detail::Folder } else { Detail::None };
        inside(
            CallKind::Sync,
            verb,
            file.path,
            detail,
            Effect::Known(Change::Sync(file.node, scope)),
        )
    }
}

/// `O_SYNC` includes the `O_DSYNC` bit.
fn is_synced(open_flags: i32, call_flags: i32) -> bool {
    open_flags & libc::O_DSYNC != 0 || call_flags & (libc::RWF_DSYNC | libc::RWF_SYNC) != 0
}

pub(super) fn resize(node: NodeId, path: PathBuf, len: u64) -> Decoded {
    let change = Change::Data(node, DataChange::Resize(len));
    inside(CallKind::Truncate, "truncate", path, Detail::Size(len), Effect::Known(change))
}

/// `source` opens the file.
pub(super) fn allocate(
    file: OpenFile,
    source: &Path,
    mode: i32,
    offset: u64,
    len: u64,
) -> io::Result<Decoded> {
    let size = file.metadata.len();
    let mut end = offset.saturating_add(len);
    if mode & libc::FALLOC_FL_KEEP_SIZE != 0 {
        end = end.min(size);
    }
    let mut changes = match mode & !libc::FALLOC_FL_KEEP_SIZE {
        0 => Vec::new(),
        libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_ZERO_RANGE => {
            match sparse::read(&File::open(source)?, &file.path) {
                Ok(content) => {
                    content.erasure(offset.min(end)..end.min(size).max(offset.min(end))).collect()
                }
                Err(problem) => return Ok(Decoded::Unmeasurable(problem)),
            }
        }
        _ => return Ok(unmodelled(format!("fallocate with mode {mode:#x} on {:?}", file.path))),
    };
    changes.retain(|write: &DataChange| !write.range().is_empty());
    changes.extend((end > size).then_some(DataChange::Resize(end)));
    let change = Change::Batch(changes.into_iter().map(|change| (file.node, change)).collect());
    let detail = Detail::Reserve(end.max(size));
    Ok(inside(CallKind::Truncate, "fallocate", file.path, detail, Effect::Known(change)))
}
