//! The stdio protocol of `specs/protocol.md`, in both directions.

mod adapter;
mod channel;
pub(crate) mod message;
mod process;
mod serve;
mod traced;

pub use adapter::Adapter;
pub(crate) use channel::Channel;
pub(crate) use process::{Launch, Spawned};
#[cfg(fuzzing)]
pub(crate) use serve::answer_all;
pub use serve::serve;
pub(crate) use serve::take_stdout;
pub(crate) use traced::{TracedAdapter, Untraced};

/// The protocol version that this release speaks.
pub(crate) const VERSION: u64 = 1;

/// The longest line that either side reads.
pub(crate) const LINE_LIMIT: usize = 256 << 20;
