//! What the host rules and the test kit both watch and steer a host with.

mod clock;
mod probe;
mod store;

pub use clock::ManualClock;
pub use probe::{Probe, Trap};
pub(crate) use store::ProbedStore;
