//! The protocol of `specs/host-protocol.md`, in both directions.

mod adapter;
mod greeting;
mod remote;
mod serve;

pub(crate) use adapter::HostAdapter;
pub use serve::serve;
