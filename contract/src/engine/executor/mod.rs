//! The executor of plans. `steps` makes their calls, `faults` places faults among them, `recording`
//! marks them in a recording, and `race` runs several clients at once.

mod faults;
mod race;
mod recording;
mod state;
mod steps;

pub(crate) use state::{Executor, Met};
