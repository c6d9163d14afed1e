//! One session's open file: keeping up with it, repairing it and appending to it.
//!
//! Everything here runs under the file's lock. Two promises let a connection trust its index: a
//! complete line is never removed once the lock has been released, and nothing is appended until
//! all that comes before it is durable. So a crash can only ever tear the last line.

use std::fs::Metadata;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write as _};
use std::time::SystemTime;

use sessionproof::{Entry, Error, ErrorKind, Receipt, Result, Write};
use sessionproof_state::{Log, Logged, Session};

use crate::folder::Folder;
use crate::format::{frame, record};
use crate::handle::Handle;
use crate::payloads::{Payloads, Span};
use crate::replay::Replay;
use crate::{failed, refuse};

pub(crate) struct LogFile {
    pub(crate) handle: Handle,
    pub(crate) replay: Replay,
    /// The file's time when this connection last made all of it durable.
    settled_at: Option<SystemTime>,
    settled: bool,
    name_is_durable: bool,
}

impl LogFile {
    /// Reads and verifies a whole file, which must hold the session `id`.
    pub(crate) fn load(handle: Handle, metadata: &Metadata, id: &str) -> Result<Self> {
        let mut reader = reader(&handle, 0, metadata.len())?;
        let mut replay = Replay::start(&mut reader, &handle.path)?;
        let found = replay.header.meta().id;
        if found != id {
            let why = format!("the file holds session {found:?}, not {id:?}");
            return Err(refuse(ErrorKind::Corrupt, &handle.path, 1, why));
        }
        replay.resume(reader, &handle.path)?;
        let log = Self { handle, replay, settled_at: None, settled: false, name_is_durable: false };
        log.drop_torn_tail(metadata);
        Ok(log)
    }

    /// Reads what others have appended. The file must be no shorter than its good prefix.
    pub(crate) fn catch_up(&mut self, metadata: &Metadata) -> Result<()> {
        let grew = metadata.len() > self.replay.end;
        // A new time alone means that someone cut a line off again, perhaps without a sync.
        self.settled &= !grew && metadata.modified().ok() == self.settled_at;
        if grew {
            let reader = reader(&self.handle, self.replay.end, metadata.len())?;
            self.replay.resume(reader, &self.handle.path)?;
            self.drop_torn_tail(metadata);
        }
        Ok(())
    }

    fn drop_torn_tail(&self, metadata: &Metadata) {
        if metadata.len() > self.replay.end {
            // Reading does not depend on this, and `settle` insists on it before any write.
            let _ = self.cut_back();
        }
    }

    fn cut_back(&self) -> io::Result<()> {
        self.handle.file.set_len(self.replay.end)?;
        self.handle.file.sync_data()
    }

    /// Makes the file's name and good prefix durable, with nothing after it. Whoever wrote them
    /// may have died, or failed, before syncing.
    pub(crate) fn settle(&mut self, folder: &Folder) -> Result<()> {
        if !self.settled {
            let settled = self.rewrite_last_append().and_then(|()| self.cut_back());
            settled.map_err(failed(&self.handle.path))?;
            self.mark_settled();
        }
        if !self.name_is_durable {
            folder.sync()?;
            self.name_is_durable = true;
        }
        Ok(())
    }

    /// After a failed sync the kernel may keep bytes readable that it will never write out, and a
    /// later sync succeeds without them. Writing the same bytes again makes it try once more.
    fn rewrite_last_append(&self) -> io::Result<()> {
        let (mut file, start) = (&self.handle.file, self.replay.last_append);
        let mut line = vec![0; (self.replay.end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut line)?;
        self.write_at(start, &line)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.handle.file;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }

    fn mark_settled(&mut self) {
        self.settled_at = self.handle.file.metadata().and_then(|it| it.modified()).ok();
        self.settled = true;
    }

    /// Appends a checked commit to a settled file, and syncs it.
    pub(crate) fn append(&mut self, writes: &[Write], time: u64) -> Result<Receipt> {
        if !writes.is_empty() {
            let line = record::encode(writes, self.session().next_seq(), time)?;
            let written = self.write_at(self.replay.end, line.as_bytes());
            if let Err(why) = written.and_then(|()| self.handle.file.sync_data()) {
                // If this fails too, the next writer's `settle` cuts off a part of the line, or
                // makes a whole one durable.
                let _ = self.cut_back();
                return Err(failed(&self.handle.path)(why));
            }
            self.mark_settled();
            // The index is built from the line itself, so it is the one that a reopen would build.
            let (body, start) = frame::unseal(line.as_bytes()).map_err(Error::io)?;
            self.replay.apply(body, start, line.len()).map_err(Error::io)?;
        }
        Ok(self.session().receipt(writes.len(), time))
    }

    pub(crate) fn session(&self) -> &Session<Span> {
        &self.replay.session
    }

    pub(crate) fn payloads(&self, count: usize) -> Payloads<'_> {
        Payloads::new(&self.handle.file, &self.handle.path, count)
    }

    /// The entries that `select` picks, oldest or newest first, with their payloads.
    pub(crate) fn entries(
        &self,
        select: impl FnOnce(&Log<Span>) -> Result<Vec<&Logged<Span>>>,
    ) -> Result<Vec<Entry>> {
        let log = self.session().log();
        let mut rows = select(log)?;
        let backwards = matches!(rows[..], [one, two, ..] if one.held.offset > two.held.offset);
        if backwards {
            rows.reverse();
        }
        let mut payloads = self.payloads(rows.len());
        let mut entries = Vec::with_capacity(rows.len());
        for row in rows {
            entries.push(log.entry(row, payloads.fetch(&row.held)?));
        }
        if backwards {
            entries.reverse();
        }
        Ok(entries)
    }
}

fn reader(handle: &Handle, from: u64, to: u64) -> Result<impl BufRead> {
    let mut file = &handle.file;
    file.seek(SeekFrom::Start(from)).map_err(failed(&handle.path))?;
    Ok(BufReader::with_capacity((to - from).clamp(1, 1 << 17) as usize, file.take(to - from)))
}
