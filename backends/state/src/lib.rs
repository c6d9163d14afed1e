//! One session's state in memory: what a commit may contain, how writes are numbered, and how
//! queries are answered.
//!
//! This crate is internal to `sessionproof-memory` and `sessionproof-jsonl`, and its API may change
//! in any release. It is generic over how an entry's payload is held: as the text itself, or as its
//! place in a file.

mod check;
mod copy;
mod edit;
mod log;
mod page;
mod session;
mod window;

pub use check::check_import;
pub use copy::Copied;
pub use edit::Edit;
pub use log::{Log, Logged};
pub use page::{after, page};
pub use session::Session;

use sessionproof_core::{Capability, Error, ErrorKind};

/// What a store built on [`Session`] can claim, wherever it keeps its data.
pub const CAPABILITIES: [Capability; 29] = [
    Capability::Lifecycle,
    Capability::Listing,
    Capability::Delete,
    Capability::Fork,
    Capability::ForkAt,
    Capability::Transfer,
    Capability::AtomicCommit,
    Capability::CheckedEntries,
    Capability::Verbatim,
    Capability::ExactNumbers,
    Capability::Seq,
    Capability::ConditionalCommit,
    Capability::Values,
    Capability::BinaryValues,
    Capability::Lists,
    Capability::Usage,
    Capability::Projections,
    Capability::Alarms,
    Capability::Scans,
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
];

/// The refusal for a session that does not exist.
pub fn not_found(session: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no session {session:?}"))
}

/// The refusal for a fork onto a session that exists.
pub fn already_exists(session: &str) -> Error {
    Error::new(ErrorKind::AlreadyExists, format!("there is already a session {session:?}"))
}

fn id_taken(id: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("the id {id:?} is taken"))
}

fn unknown_entry(id: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("there is no entry {id:?}"))
}
