//! A conformance suite for the stores that hold AI agents' sessions.

pub mod layer;
mod store;

pub use store::*;
