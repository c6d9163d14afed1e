//! The session logic that `sessionproof-sqlite` and `sessionproof-postgres` share.
//!
//! This crate is internal to those two, and its API may change in any release. A database
//! supplies a [`Driver`] and the tables `sessions`, `log` and `state`; [`Repo`] does the rest.

mod append;
mod driver;
mod edit;
mod fork;
mod log;
mod repo;
mod session;
mod slots;
mod state;
mod transaction;

use sessionproof_core::{Capability, Claims, Durability, Writers};

pub use driver::{Access, Cell, Driver, Param, Row};
pub use repo::Repo;

/// What a [`Repo`] promises over a driver whose commits have this durability.
pub fn claims(durability: Durability) -> Claims {
    Claims::new(durability).writers(Writers::Many).with([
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
    ])
}
