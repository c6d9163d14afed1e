//! The stdio protocol of `specs/protocol.md`, in both directions.

mod adapter;
mod channel;
pub(crate) mod message;
mod outbox;
mod process;
mod protocol;
pub(crate) mod rpc;
mod serve;
mod traced;

pub use adapter::Adapter;
pub(crate) use channel::Channel;
pub(crate) use process::{Launch, Process, Spawned};
pub(crate) use protocol::{LATER_START_UP, VERSION, wrong_version};
#[cfg(fuzzing)]
pub(crate) use serve::answer_all;
pub use serve::serve;
pub(crate) use traced::{TracedAdapter, Tracing, Untraced};
