//! A durable store for AI agents' sessions in one SQLite file.
//!
//! Any number of threads and processes on one machine may share the file. By default, whatever a
//! call acknowledges survives power loss.
//!
//! ```
//! use sessionproof_core::{Backend, Entry, Place};
//! use sessionproof_sqlite::Sqlite;
//!
//! # let folder = tempfile::tempdir()?;
//! // The store is `sessions.db` in a folder that exists. The namespace is not used.
//! let mut store = Sqlite::new().connect(&Place::new(folder.path(), ""))?;
//!
//! store.create("chat")?;
//! let hello = Entry::new("e1", None, "message", r#"{"role":"user","text":"hello"}"#);
//! store.commit("chat", &[hello.into()])?;
//!
//! store.fork("chat", "retry")?;
//! assert_eq!(store.entries("retry")?[0].id, "e1");
//! # Ok::<(), sessionproof_core::Error>(())
//! ```
//!
//! After an error of kind `io`, the write may or may not have happened; the connection is still
//! usable. Every other error changed nothing, and a call refused as `busy` can be repeated.

mod driver;
mod error;
mod open;
mod settings;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sessionproof_core::{Backend, Claims, Clock, Place, Result, SessionRepo, SystemClock};
use sessionproof_sql::Repo;

use driver::Database;
use settings::Settings;
pub use settings::{JournalMode, Synchronous};

/// The SQLite backend. Its claimed durability follows from its settings:
///
/// | Journal mode | `Off` | `Normal` | `Full` | `Extra` |
/// |---|---|---|---|---|
/// | `Wal` | process | process | power (the default) | power |
/// | `Delete` | process | process | process | power |
#[derive(Clone)]
pub struct Sqlite {
    settings: Settings,
    clock: Arc<dyn Clock>,
}

impl Sqlite {
    /// A store with a write-ahead log that is synced at each commit.
    pub fn new() -> Self {
        Self { settings: Settings::default(), clock: Arc::new(SystemClock) }
    }

    /// Sets the source of commit timestamps.
    #[must_use]
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = clock;
        self
    }

    /// Sets how SQLite makes a commit atomic. Connections that share a file should agree on it.
    #[must_use]
    pub fn journal_mode(mut self, mode: JournalMode) -> Self {
        self.settings.journal_mode = mode;
        self
    }

    /// Sets how often SQLite waits for the disk.
    #[must_use]
    pub fn synchronous(mut self, level: Synchronous) -> Self {
        self.settings.synchronous = level;
        self
    }

    /// Sets how long a call waits for a lock before it is refused as `busy`: 5 seconds by
    /// default, and at most 24 days.
    #[must_use]
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.settings.lock_timeout = timeout.min(Duration::from_millis(i32::MAX as u64));
        self
    }
}

impl Default for Sqlite {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sqlite").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Backend for Sqlite {
    fn name(&self) -> String {
        "sqlite".to_owned()
    }

    fn claims(&self) -> Claims {
        sessionproof_sql::claims(self.settings.durability())
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let database = Database::open(&place.dir, self.settings)?;
        Ok(Box::new(Repo::new(database, place, Arc::clone(&self.clock))))
    }
}
