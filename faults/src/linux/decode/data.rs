//! Calls that change or sync a file's bytes.

use std::{io, path::PathBuf, sync::Arc};

use super::{Decoded, Decoder, inside, unmodelled};
use crate::{
    CallKind, NotMeasured,
    event::Detail,
    model::{Change, DataChange, NodeId},
    platform::{
        effect::{Effect, Length},
        folder::OpenFile,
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
        let Some(file) = self.written_file(fd, call_flags) else {
            return Ok(Decoded::Outside);
        };
        let mut bytes = Vec::new();
        for (address, len) in length.buffers(self.tracee)? {
            if len.saturating_add(bytes.len() as u64) > MAX_BYTES {
                return Ok(TOO_LARGE);
            }
            bytes.append(&mut self.tracee.bytes(address, len)?);
        }
        let (offset, synced) = self.placement(fd, &file, offset, call_flags)?;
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
        let Some(file) = self.written_file(to, 0) else {
            return Ok(Decoded::Outside);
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
        let (offset, synced) = self.placement(to, &file, explicit(to_offset)?, 0)?;
        let detail = Detail::Data { offset, len, bytes: Arc::default(), synced };
        let effect = Effect::Write {
            node: file.node,
            fd: to,
            length: Length::Copy { index },
            may_block: !source.is_file(),
        };
        Ok(inside(CallKind::Write, "write", file.path, detail, effect))
    }

    fn written_file(&mut self, fd: u64, call_flags: i32) -> Option<OpenFile> {
        let file = self.file(fd);
        if file.is_none() {
            let tracee = self.tracee;
            let synced = || {
                tracee.position_and_flags(fd).is_ok_and(|(_, flags)| is_synced(flags, call_flags))
            };
            self.folder.wrote_outside(&tracee.descriptor(fd), synced);
        }
        file
    }

    /// Where a write lands, and whether it is synchronous. Linux appends even for `pwrite`.
    fn placement(
        &self,
        fd: u64,
        file: &OpenFile,
        offset: Option<u64>,
        call_flags: i32,
    ) -> io::Result<(u64, bool)> {
        let (position, flags) = self.tracee.position_and_flags(fd)?;
        let appends = call_flags & libc::RWF_APPEND != 0
            || (flags & libc::O_APPEND != 0 && call_flags & RWF_NOAPPEND == 0);
        let offset = if appends { file.metadata.len() } else { offset.unwrap_or(position) };
        Ok((offset, is_synced(flags, call_flags)))
    }

    pub(super) fn sync(&mut self, fd: u64, verb: &'static str) -> Decoded {
        let Some(file) = self.file(fd) else {
            self.folder.synced_outside(&self.tracee.descriptor(fd));
            return Decoded::Outside;
        };
        let detail = if file.metadata.is_dir() { Detail::Folder } else { Detail::None };
        inside(CallKind::Sync, verb, file.path, detail, Effect::Known(Change::Sync(file.node)))
    }
}

/// `O_SYNC` includes the `O_DSYNC` bit.
fn is_synced(open_flags: i32, call_flags: i32) -> bool {
    open_flags & libc::O_DSYNC != 0 || call_flags & (libc::RWF_DSYNC | libc::RWF_SYNC) != 0
}

pub(super) fn resize(node: NodeId, path: PathBuf, len: u64) -> Decoded {
    if len > MAX_BYTES {
        return TOO_LARGE;
    }
    let change = Change::Data(node, DataChange::Resize(len));
    inside(CallKind::Truncate, "truncate", path, Detail::Size(len), Effect::Known(change))
}

pub(super) fn allocate(file: OpenFile, mode: i32, offset: u64, len: u64) -> Decoded {
    let size = file.metadata.len();
    let mut end = offset.saturating_add(len);
    if mode & libc::FALLOC_FL_KEEP_SIZE != 0 {
        end = end.min(size);
    }
    if end > MAX_BYTES {
        return TOO_LARGE;
    }
    let change = match mode & !libc::FALLOC_FL_KEEP_SIZE {
        0 => (end > size).then_some(DataChange::Resize(end)),
        libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_ZERO_RANGE => {
            (end > offset).then(|| DataChange::Write {
                offset,
                bytes: vec![0; (end - offset) as usize].into(),
                synced: false,
            })
        }
        _ => return unmodelled(format!("fallocate with mode {mode:#x} on {:?}", file.path)),
    };
    let change = change.map_or(Change::None, |change| Change::Data(file.node, change));
    inside(
        CallKind::Truncate,
        "fallocate",
        file.path,
        Detail::Reserve(end.max(size)),
        Effect::Known(change),
    )
}
