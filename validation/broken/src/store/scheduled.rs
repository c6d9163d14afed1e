//! Races in a store of one file. No window is held open, so only a forced order is sure to hit it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use sessionproof::{
    Backend, Capability, Claims, Durability, Entry, Place, Receipt, Result, SessionRepo, Write,
    Writers,
};

use super::plant::{Draft, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "rewrite-without-lock",
            &["concurrency.scheduled"],
            "a commit reads the file and replaces it, with no lock",
        )
        .in_one_file(Flaw::NeverLocks),
        defect(
            "read-before-lock",
            &["concurrency.scheduled"],
            "a commit reads the file, and only then takes the lock to replace it",
        )
        .in_one_file(Flaw::ReadsBeforeLock),
        defect(
            "shared-file-without-lock",
            &["concurrency.scheduled-apart"],
            "each session has one writer, so the file of all sessions is replaced with no lock",
        )
        .in_store(
            ("single-writer-file", OneFile { flaw: None, has_single_writers: true }),
            OneFile { flaw: Some(Flaw::NeverLocks), has_single_writers: true },
        ),
        defect(
            "first-file-without-lock",
            &["concurrency.scheduled-connect"],
            "a connection finds no file, and later writes an empty one",
        )
        .in_one_file(Flaw::ConnectsWithoutLock),
    ]
}

impl Draft {
    fn in_one_file(self, flaw: Flaw) -> Defect {
        let store = |flaw| OneFile { flaw, has_single_writers: false };
        self.in_store(("one-file", store(None)), store(Some(flaw)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    NeverLocks,
    ReadsBeforeLock,
    ConnectsWithoutLock,
}

struct OneFile {
    flaw: Option<Flaw>,
    has_single_writers: bool,
}

impl Backend for OneFile {
    fn name(&self) -> String {
        "one-file".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Restart)
            .writers(Writers::Many)
            .with(self.has_single_writers.then_some(Capability::SingleWriterSessions))
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let connection = Connection { path: place.dir.join("sessions"), flaw: self.flaw };
        let _lock = connection.lock_unless(Flaw::ConnectsWithoutLock)?;
        if !connection.path.try_exists()? {
            connection.save(&Sessions::new())?;
        }
        Ok(Box::new(connection))
    }
}

type Sessions = BTreeMap<String, Vec<Entry>>;

struct Connection {
    path: PathBuf,
    flaw: Option<Flaw>,
}

impl Connection {
    fn lock_unless(&self, flaw: Flaw) -> Result<File> {
        let lock = File::create(self.path.with_extension("lock"))?;
        if self.flaw != Some(flaw) {
            lock.lock()?;
        }
        Ok(lock)
    }

    fn load(&self) -> Result<Sessions> {
        Ok(serde_json::from_slice(&fs::read(&self.path)?)?)
    }

    fn save(&self, sessions: &Sessions) -> Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = self.path.with_extension(format!("{}-{number}", std::process::id()));
        fs::write(&draft, serde_json::to_vec(sessions)?)?;
        Ok(fs::rename(draft, &self.path)?)
    }
}

impl SessionRepo for Connection {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let early = (self.flaw == Some(Flaw::ReadsBeforeLock)).then(|| self.load());
        let _lock = self.lock_unless(Flaw::NeverLocks)?;
        let mut sessions = early.unwrap_or_else(|| self.load())?;
        for write in writes {
            if let Write::Entry(entry) = write {
                sessions.entry(session.to_owned()).or_default().push(entry.clone());
            }
        }
        self.save(&sessions).map(|()| None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        Ok(self.load()?.remove(session).unwrap_or_default())
    }
}
