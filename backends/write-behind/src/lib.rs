//! A layer over any session store that keeps commits in memory until `flush` or `disconnect`.
//!
//! ```
//! use sessionproof_core::{Backend, Entry, Place};
//! use sessionproof_jsonl::Jsonl;
//! use sessionproof_write_behind::WriteBehind;
//!
//! # let folder = tempfile::tempdir()?;
//! let (store, place) = (WriteBehind::new(Jsonl::new()), Place::new(folder.path(), "agent"));
//! let mut repo = store.connect(&place)?;
//! repo.create("chat")?;
//! repo.commit("chat", &[Entry::new("e1", None, "message", "1").into()])?;
//! repo.flush()?;
//! repo.commit("chat", &[Entry::new("e2", None, "message", "2").into()])?;
//! assert_eq!(repo.entries("chat")?.len(), 2);
//!
//! drop(repo); // As in a crash, what was not flushed is lost.
//! assert_eq!(store.connect(&place)?.entries("chat")?.len(), 1);
//! # Ok::<(), sessionproof_core::Error>(())
//! ```
//!
//! - Reads see the buffer, and never drain it. The buffer has no limit.
//! - A commit is refused at once for a missing session, a taken id, an unknown parent or a payload
//!   that is not JSON. To know that, the layer reads a session's log at its first commit.
//! - `create`, `delete` and `import` go straight to the inner store. A `delete` or `import` whose
//!   outcome is unknown is made again before the session is next used.
//! - A fork writes out its source first, and is then made by the inner store.
//! - An edit, such as `rewind` or `annotate`, likewise writes out its session first.
//! - A flush sends each session's commits as one. If it fails, what was not written stays in the
//!   buffer, and flushing again writes nothing twice.
//! - A commit that the inner store refuses for a reason of its own holds up the later commits of
//!   its session, and fails every flush, until that session is deleted or imported over.
//!
//! The layer claims `flush` and one writer. It drops `seq` and all that builds on it, since the
//! inner store numbers a write only when it gets it; and `log-file` and `checksums`, since the file
//! is not the whole state. It keeps the inner store's other claims; `paged-listing` only with
//! `lifecycle`.

mod buffer;
mod connection;
mod ids;

use std::sync::Arc;

use sessionproof_core::layer::Layered;
use sessionproof_core::{Backend, Capability, Claims, Place, Result, SessionRepo};

/// The claims that hold for the layer whenever they hold for the inner store.
const KEPT: [Capability; 29] = [
    Capability::Lifecycle,
    Capability::Listing,
    Capability::Delete,
    Capability::Fork,
    Capability::ForkAt,
    Capability::Transfer,
    Capability::Server,
    Capability::AtomicCommit,
    Capability::CheckedEntries,
    Capability::Verbatim,
    Capability::ExactNumbers,
    Capability::Values,
    Capability::BinaryValues,
    Capability::Projections,
    Capability::Alarms,
    Capability::Ordered,
    Capability::Pop,
    Capability::Rewind,
    Capability::Update,
    Capability::Compact,
    Capability::Recent,
    Capability::Metadata,
    Capability::PagedListing,
    Capability::Owners,
    Capability::Overlap,
    Capability::PermanentValues,
    Capability::ForkNewIds,
    Capability::SingleWriterSessions,
    Capability::WrongKey,
];

/// A store whose commits reach another store only when they are flushed.
#[derive(Clone)]
pub struct WriteBehind {
    inner: Arc<dyn Backend>,
}

impl WriteBehind {
    /// Buffers the commits of `inner`. Its name is `write-behind-` and that of `inner`.
    pub fn new(inner: impl Backend + 'static) -> Self {
        Self { inner: Arc::new(inner) }
    }
}

impl Backend for WriteBehind {
    fn name(&self) -> String {
        format!("write-behind-{}", self.inner.name())
    }

    fn claims(&self) -> Claims {
        let inner = self.inner.claims();
        let kept = KEPT.into_iter().filter(|&capability| inner.has(capability));
        // Without `lifecycle`, a session may be in the buffer alone, and so on no page.
        let unpaged = (!inner.has(Capability::Lifecycle)).then_some(Capability::PagedListing);
        Claims::new(inner.durability).with(kept).with([Capability::Flush]).without(unpaged)
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let inner = self.inner.connect(place)?;
        Ok(Box::new(Layered(connection::Connection::new(inner, self.inner.claims()))))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        self.inner.destroy(place)
    }
}
