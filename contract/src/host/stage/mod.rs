//! What a host rule runs with: one place, the host on it, and the world around the host.
//!
//! Each operation runs on its own thread, and each model or tool call waits for the rule's answer.
//! So a rule reads as one history, and no host can make it wait past the time limit.

mod context;
mod controls;
mod instance;
mod mailbox;
mod operation;
mod outline;
mod play;
mod script;
mod state;
mod traps;
mod wait;

pub(super) use context::Context;
pub(super) use controls::{Snapshot, Target};
pub(super) use mailbox::{Arrival, ModelCall, ToolRun};
pub(super) use operation::PendingCall;
pub(super) use script::{Played, SESSION};
pub(super) use state::Stage;
pub(super) use wait::Patience;
