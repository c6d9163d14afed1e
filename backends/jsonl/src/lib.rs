//! A session store that keeps one JSON Lines file a session, with one line a commit.
//!
//! A commit that returns has been synced, and survives power loss. Every line has a checksum: a
//! commit cut short by a crash is dropped, and any other damage is refused with the file and line.
//! Threads and processes may share a folder, each with its own connection.
//!
//! ```
//! use sessionproof_core::{Backend, Entry, Place};
//! use sessionproof_jsonl::Jsonl;
//!
//! # let folder = tempfile::tempdir()?;
//! let place = Place::new(folder.path(), "agent");
//! let mut repo = Jsonl::new().connect(&place)?;
//! repo.create("chat")?;
//! repo.commit("chat", &[Entry::new("e1", None, "message", r#"{"text":"hi"}"#).into()])?;
//! drop(repo);
//!
//! let mut repo = Jsonl::new().connect(&place)?;
//! assert_eq!(repo.entries("chat")?[0].payload.as_str(), r#"{"text":"hi"}"#);
//! println!("jq .payload {}", repo.locate("chat")?.display());
//! # Ok::<(), sessionproof_core::Error>(())
//! ```
//!
//! A connection keeps the index and the open file of the 64 sessions it used last. Entries'
//! payloads stay on disk until they are read. A call waits up to 5 seconds for a session that
//! another connection is using, and then refuses with `busy`.

mod cache;
mod folder;
mod format;
mod handle;
mod log_file;
mod payloads;
mod replay;
mod repo;

use std::path::Path;
use std::sync::Arc;

use sessionproof_core::{
    Backend, Capability, Claims, Clock, Durability, Error, ErrorKind, Place, Result, SessionRepo,
    SystemClock, Writers,
};

/// The JSON Lines store.
#[derive(Clone)]
pub struct Jsonl {
    clock: Arc<dyn Clock>,
}

impl Jsonl {
    /// A store that stamps commits with the system's time.
    pub fn new() -> Self {
        Self { clock: Arc::new(SystemClock) }
    }

    /// Takes the time of commits from `clock`.
    #[must_use]
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = clock;
        self
    }
}

impl Default for Jsonl {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Jsonl {
    fn name(&self) -> String {
        "jsonl".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Power)
            .writers(Writers::Many)
            .with(sessionproof_state::CAPABILITIES)
            .with([Capability::LogFile, Capability::Checksums])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let folder = folder::Folder::open(&place.dir, place.owner.as_deref())?;
        Ok(Box::new(repo::Repo::new(folder, self.clock.clone())))
    }
}

/// Names the file in an I/O error.
fn failed(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::io(format!("{}: {cause}", path.display()))
}

/// Refuses a file because of one of its lines, counted from 1.
fn refuse(kind: ErrorKind, path: &Path, line: u64, why: impl std::fmt::Display) -> Error {
    Error::new(kind, format!("{}:{line}: {why}", path.display()))
}
