//! What a store for AI agents' sessions implements, and the values that pass through it.
//!
//! A store, or an agent that uses one, needs only this crate. The `sessionproof` crate re-exports
//! all of it, and adds the conformance suite.

mod claims;
mod clock;
mod entry;
mod error;
pub mod layer;
mod named;
mod payload;
mod query;
mod state;
mod traits;
mod write;

pub use claims::{Capability, Claims, Durability, Writers};
pub use clock::{Clock, SystemClock};
pub use entry::{Annotations, Entry, Listing, Meta, Metadata};
#[doc(hidden)]
pub use error::Breakdown;
pub use error::{Error, ErrorKind, Result};
pub use named::UnknownName;
pub use payload::Payload;
pub use query::{Branch, ForkPoint, Order, Page, Scan, Window};
pub use state::{Data, Element, Projection, Totals, UsageRow, Value};
pub use traits::{Backend, Place, SessionRepo};
pub use write::{Receipt, Write};
