//! Parts for a host's own tests, with no network, credentials or sleeps.
//!
//! A [`Rig`] starts a [`Runtime`](crate::host::Runtime) on its real store, with a [`ManualClock`], a
//! [`ScriptedModel`] and [`ScriptedTools`]. A [`Probe`] on each of the store, the model and the
//! tools counts, holds or fails its calls. `docs/hosts.md` has an example.

mod rig;
mod script;

pub use rig::Rig;
pub use script::{ScriptedModel, ScriptedTools};

pub use crate::probes::{ManualClock, Probe, Trap};
