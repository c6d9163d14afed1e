//! The stdio protocol of `specs/protocol.md`, in both directions.

mod adapter;
mod channel;
mod message;
mod process;
mod serve;
mod traced;

pub use adapter::Adapter;
pub(crate) use process::Launch;
pub use serve::serve;
pub(crate) use traced::{TracedAdapter, Untraced};

/// The protocol version that this release speaks.
const VERSION: u64 = 1;

/// The longest line that either side reads.
const LINE_LIMIT: usize = 256 << 20;
