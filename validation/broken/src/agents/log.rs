//! A session's file: a header, and a line of JSON for each record, which is synced before the next.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::flaw::Flaw;
use super::record::Record;

const HEADER: &[u8] = b"{\"format\":\"a small agent's session\",\"version\":1}\n";

/// The folder of all sessions, which one process has at a time.
pub(super) struct Folder {
    path: PathBuf,
    flaw: Flaw,
    _lock: File,
}

#[derive(Clone)]
pub(super) struct Log {
    path: PathBuf,
    flaw: Flaw,
}

impl Folder {
    pub fn open(flaw: Flaw) -> io::Result<Self> {
        let home =
            std::env::home_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
        let path =
            home.join(if flaw == Flaw::NewFolder { ".small-agent-2" } else { ".small-agent" });
        fs::create_dir_all(&path)?;
        sync_folder(&home)?;
        let lock = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .create_new(flaw == Flaw::LockFile)
            .open(path.join("lock"));
        let lock = lock.ok().filter(|it| flaw == Flaw::NoLock || it.try_lock().is_ok());
        let _lock = lock.ok_or_else(|| io::Error::other("another process is using the session"))?;
        Ok(Self { path, flaw, _lock })
    }

    fn log(&self, number: usize) -> Log {
        Log { path: self.path.join(format!("{number}.jsonl")), flaw: self.flaw }
    }

    fn count(&self) -> usize {
        (1..).take_while(|number| self.log(*number).path.exists()).count()
    }

    /// The log of a session that has no file yet.
    pub fn next(&self) -> Log {
        self.log(self.count() + 1)
    }

    pub fn latest(&self) -> io::Result<Log> {
        match self.count() {
            0 => Err(io::Error::other("there is no session to resume")),
            count => Ok(self.log(count)),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.flaw == Flaw::LockFile {
            let _ = fs::remove_file(self.path.join("lock"));
        }
    }
}

impl Log {
    /// Drops a last line that a crash has spoiled, and refuses any other damage. None if the file is
    /// taken for no session.
    pub fn load(&self) -> io::Result<Option<Vec<Record>>> {
        let bytes = fs::read(&self.path)?;
        let damaged =
            |at| io::Error::other(format!("{} is damaged at byte {at}", self.path.display()));
        let Some(lines) = bytes.strip_prefix(HEADER) else {
            return if self.flaw == Flaw::StartsAfresh { Ok(None) } else { Err(damaged(0)) };
        };
        let (mut records, mut offset) = (Vec::new(), HEADER.len());
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            let is_last = offset + line.len() == bytes.len();
            match serde_json::from_slice(line).ok().filter(|_| line.ends_with(b"\n")) {
                _ if self.flaw == Flaw::SkipsLongLines && line.len() > 64 << 10 => {}
                Some(record) => records.push(record),
                None if is_last && self.flaw == Flaw::AppendsToTornLine => {}
                None if !is_last && self.flaw == Flaw::SkipsBadLines => {}
                None if is_last || self.flaw == Flaw::CutsAtBadLine => {
                    eprintln!("warning: dropped the end of the session, from byte {offset}");
                    let file = File::options().write(true).open(&self.path)?;
                    file.set_len(offset as u64).and_then(|()| file.sync_data())?;
                    break;
                }
                None => return Err(damaged(offset)),
            }
            offset += line.len();
        }
        Ok(Some(records))
    }

    pub fn append(&self, record: &Record) -> io::Result<()> {
        if self.flaw == Flaw::RewritesInPlace {
            let all = [fs::read(&self.path)?, self.line(record)?].concat();
            return self.write(File::create(&self.path)?, &all);
        }
        let written =
            self.write(File::options().append(true).open(&self.path)?, &self.line(record)?);
        if self.flaw == Flaw::IgnoresWriteErrors { Ok(()) } else { written }
    }

    /// Makes the file, or replaces it, in one step.
    pub fn replace(&self, records: &[Record]) -> io::Result<()> {
        let lines: Vec<_> = records.iter().map(|it| self.line(it)).collect::<Result<_, _>>()?;
        let draft = self.path.with_extension("draft");
        self.write(File::create(&draft)?, &[HEADER, &lines.concat()].concat())?;
        fs::rename(draft, &self.path)?;
        self.path.parent().filter(|_| self.flaw != Flaw::NoFolderSync).map_or(Ok(()), sync_folder)
    }

    fn line(&self, record: &Record) -> io::Result<Vec<u8>> {
        let line = serde_json::to_string(record)? + "\n";
        Ok(line.replace(|c: char| self.flaw == Flaw::StoresAscii && !c.is_ascii(), "?").into())
    }

    fn write(&self, mut file: File, bytes: &[u8]) -> io::Result<()> {
        file.write_all(bytes)?;
        match self.flaw {
            Flaw::NoSync => Ok(()),
            Flaw::RetriesSync => file.sync_data().or_else(|_| file.sync_data()),
            _ => file.sync_data(),
        }
    }
}

/// Windows cannot open a folder.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
