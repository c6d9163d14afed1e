//! What a store implements, and the values that pass through it.

mod claims;
mod clock;
mod entry;
mod error;
mod named;
mod payload;
mod query;
mod state;
mod traits;
mod write;

pub use claims::{Capability, Claims, Durability, Writers};
pub use clock::{Clock, SystemClock};
pub use entry::{Entry, Meta};
pub(crate) use error::Breakdown;
pub use error::{Error, ErrorKind, Result};
pub use named::UnknownName;
pub(crate) use named::named;
pub use payload::Payload;
pub use query::{Branch, ForkPoint, Order, Scan, Window};
pub use state::{Data, Element, Projection, Totals, UsageRow, Value};
pub use traits::{Backend, Place, SessionRepo};
pub use write::{Receipt, Write};
