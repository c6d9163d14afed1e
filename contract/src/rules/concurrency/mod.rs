//! Several connections at once: recorded first, and judged afterwards.

pub(super) mod edits;
pub(super) mod free;
pub(super) mod overlap;
pub(super) mod peers;
mod rounds;
pub(super) mod scheduled;
