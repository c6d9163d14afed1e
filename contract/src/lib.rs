//! A conformance suite for the stores that hold AI agents' sessions.

mod cleanup;
#[cfg(fuzzing)]
pub mod fuzzing;
mod harness;
pub mod host;
pub mod layer;
mod model;
pub mod report;
mod rules;
mod spec;
mod store;
mod suite;
mod sync;
pub mod testkit;
mod text;
mod wire;

pub use cleanup::clean_up_on_interrupt;
pub use harness::{DiskModel, TempPlace};
pub use spec::{Level, Rule, rules};
pub use store::*;
pub use suite::{CannotRun, Suite};
pub use wire::{Adapter, serve};
