//! Scenarios: a real framework or application that takes turns on the store. An adapter declares and
//! plays them. Their oracle is the same scenario on the framework's own in-memory store.

mod course;
mod declared;
mod oracle;

pub(crate) use course::{Course, Effect, Kill, Played, TurnRequest};
pub(crate) use declared::Scenario;
pub(crate) use oracle::{Demand, Deviation, Progress, Script};
