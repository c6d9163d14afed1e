//! The oracle: a pure state machine that says which answers a correct store could give.
//!
//! It shares no logic with any backend, or a shared mistake would pass. Where an outcome is
//! unknown it keeps every state that the session could be in, and lets later answers narrow them.

mod commit;
mod diff;
mod edits;
mod fork_ids;
mod json;
mod kinds;
pub(crate) mod linearize;
mod listing;
mod oracle;
mod owners;
mod reads;
mod rows;
mod session;
#[cfg(test)]
mod tests;
mod transition;

pub(crate) use diff::diff;
pub(crate) use json::{Fidelity, Hazards};
pub(crate) use oracle::{Model, Tolerance};
pub(crate) use rows::{Mismatch, Row, entry_rows, rows_of};
pub(crate) use session::has_strict_lifecycle;
