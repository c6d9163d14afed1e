//! One session's open file: keeping up with it, repairing it and appending to it.
//!
//! Everything here runs under the file's lock. Two promises let a connection trust its index: a
//! complete line is never removed once the lock has been released, and nothing is appended until
//! all that comes before it is durable. So a crash can only ever tear the last line.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write as _};

use sessionproof_core::{Entry, Error, ErrorKind, Payload, Receipt, Result, Write};
use sessionproof_state::{Edit, Log, Logged, Session};

use crate::folder::Folder;
use crate::format::{edit, frame, record};
use crate::handle::Handle;
use crate::payloads::{Payloads, Span};
use crate::replay::Replay;
use crate::{failed, refuse};

pub(crate) struct LogFile {
    pub(crate) handle: Handle,
    pub(crate) replay: Replay,
    /// Bytes of a torn line follow the good prefix.
    torn: bool,
    last_append: Safety,
    name_is_durable: bool,
}

/// What this connection knows of a line, whose writer may have died or failed before syncing it.
#[derive(Clone, Copy, PartialEq)]
enum Safety {
    Unknown,
    /// Durable, unless an earlier sync of it failed.
    Synced,
    Durable,
}

impl LogFile {
    /// Reads and verifies a whole file of `length` bytes, which must hold the session `id`.
    pub(crate) fn load(handle: Handle, length: u64, id: &str) -> Result<Self> {
        let replay = Replay::start(&mut reader(&handle, 0, length, 1 << 10)?, &handle.path)?;
        let found = replay.header.meta().id;
        if found != id {
            let why = format!("the file holds session {found:?}, not {id:?}");
            return Err(refuse(ErrorKind::Corrupt, &handle.path, replay.lines, why));
        }
        let last_append = Safety::Durable;
        let mut log = Self { handle, replay, torn: false, last_append, name_is_durable: false };
        log.catch_up(length)?;
        Ok(log)
    }

    /// Reads on to `length`, which must be no less than the good prefix.
    pub(crate) fn catch_up(&mut self, length: u64) -> Result<()> {
        let known = self.replay.end;
        if length > known {
            self.replay.resume(reader(&self.handle, known, length, 1 << 17)?, &self.handle.path)?;
        }
        self.replay.check_whole(&self.handle.path)?;
        if self.replay.end > known.max(self.replay.last_append) {
            self.last_append = Safety::Unknown;
        }
        // Reading does not depend on the cut, and `settle` insists on it before any write.
        self.torn = length > self.replay.end && self.cut_back().is_err();
        Ok(())
    }

    /// Removes what follows the good prefix.
    ///
    /// Until the old bytes are gone from the disk, a crash could blend them with the next line.
    /// One zero byte stays until then, so whoever comes after a failure here repeats the cut.
    fn cut_back(&self) -> io::Result<()> {
        let (file, end) = (&self.handle.file, self.replay.end);
        file.set_len(end + 1)?;
        self.write_at(end, &[0])?;
        file.sync_data()?;
        file.set_len(end)
    }

    /// Tries to keep a power loss from taking back what is about to be read. It changes no byte,
    /// and a failing disk does not stop the read.
    pub(crate) fn sync_for_reading(&mut self, folder: &Folder) {
        if self.last_append == Safety::Unknown && self.handle.file.sync_data().is_ok() {
            self.last_append = Safety::Synced;
        }
        self.name_is_durable = self.name_is_durable || folder.sync().is_ok();
    }

    /// Makes the file's name and good prefix durable, with its last line ended and nothing after it.
    pub(crate) fn settle(&mut self, folder: &Folder) -> Result<()> {
        if self.torn {
            let path = self.handle.path.display();
            let stuck = |why| Error::io(format!("{path}: cannot cut off a torn last line: {why}"));
            self.cut_back().map_err(stuck)?;
            self.torn = false;
        }
        if self.last_append != Safety::Durable {
            self.rewrite_last_append().map_err(failed(&self.handle.path))?;
            self.last_append = Safety::Durable;
        }
        if self.replay.is_unterminated {
            self.write_at_end(b"\n")?;
            self.replay.terminate(1);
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
        self.write_at(start, &line)?;
        file.sync_data()
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.handle.file;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }

    /// Appends a checked commit to a settled file, and syncs it.
    pub(crate) fn append(&mut self, writes: &[Write], time: u64) -> Result<Receipt> {
        if !writes.is_empty() {
            self.append_line(&record::encode(writes, self.session().next_seq(), time)?)?;
        }
        Ok(self.session().receipt(writes.len(), time))
    }

    /// Appends an edit to a settled file. A file of version 1 is first copied under a header of
    /// version 2, and the copy takes its name with the edit in it, so a crash leaves one or the other.
    pub(crate) fn edit(&mut self, folder: &Folder, edit: &Edit<Payload>, time: u64) -> Result<()> {
        edit.validate()?;
        self.session().check_edit(edit)?;
        let line = edit::encode(edit, self.session().next_seq(), time);
        if self.replay.header.allows_edits() {
            return self.append_line(&line);
        }
        let body = reader(&self.handle, self.replay.start, self.replay.end, 1 << 17)?.split(b'\n');
        let lines =
            body.map(|it| Ok([it.map_err(failed(&self.handle.path))?, vec![b'\n']].concat()));
        let lines = lines.chain([Ok(line.into_bytes())]);
        // The next call finds that this file has lost its name, and opens the copy.
        folder.publish(&self.replay.header.upgraded(), lines, true).map(drop)
    }

    fn write_at_end(&self, bytes: &[u8]) -> Result<()> {
        let written = self.write_at(self.replay.end, bytes);
        written.and_then(|()| self.handle.file.sync_data()).map_err(|why| {
            // If this fails too, the next writer cuts off a part of the line, or makes a whole one
            // durable.
            let _ = self.cut_back();
            failed(&self.handle.path)(why)
        })
    }

    fn append_line(&mut self, line: &str) -> Result<()> {
        self.write_at_end(line.as_bytes())?;
        // The index is built from the line itself, so it is the one that a reopen would build.
        let (body, start) = frame::unseal(line.as_bytes()).map_err(Error::io)?;
        self.replay.apply(body, start, line.len()).map_err(Error::io)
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

fn reader(handle: &Handle, from: u64, to: u64, buffer: u64) -> Result<impl BufRead> {
    let mut file = &handle.file;
    file.seek(SeekFrom::Start(from)).map_err(failed(&handle.path))?;
    Ok(BufReader::with_capacity((to - from).clamp(1, buffer) as usize, file.take(to - from)))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use sessionproof_core::{Backend, Place, Scan};

    use super::*;
    use crate::Jsonl;

    #[test]
    fn a_failed_cut_allows_reads_and_no_write_until_it_succeeds() {
        let dir = tempfile::tempdir().unwrap();
        let entry = |id| [Write::from(Entry::new(id, None, "message", "1"))];
        let mut repo = Jsonl::new().connect(&Place::new(dir.path(), "test")).unwrap();
        repo.create("s").unwrap();
        repo.commit("s", &entry("e1")).unwrap();
        let path = repo.locate("s").unwrap();
        let good = fs::read(&path).unwrap();
        let torn = [&good[..], br#"{"size":90,"seq":2"#].concat();
        fs::write(&path, &torn).unwrap();

        let folder = Folder::open(dir.path(), None).unwrap();
        let read_only = Handle::new(File::open(&path).unwrap(), &path).unwrap();
        let mut log = LogFile::load(read_only, torn.len() as u64, "s").unwrap();
        assert_eq!(log.entries(|log| Ok(log.scan(&Scan::default()))).unwrap().len(), 1);
        let stuck = log.settle(&folder).unwrap_err();
        assert!(stuck.message().contains("s-s.jsonl: cannot cut off a torn last line"), "{stuck}");
        assert_eq!(fs::read(&path).unwrap(), torn);

        log.handle.file = File::options().read(true).write(true).open(&path).unwrap();
        log.settle(&folder).unwrap();
        assert_eq!(fs::read(&path).unwrap(), good);
        log.append(&entry("e2"), 0).unwrap();
        assert_eq!(repo.entries("s").unwrap().len(), 2);
    }
}
