//! The executor of plans. `steps` makes their calls, `faults` places faults among them, `recording`
//! marks them in a recording, `race` runs several clients at once, and `turns` plays a scenario.

mod faults;
mod race;
mod recording;
mod state;
mod steps;
mod turns;

pub(crate) use state::{Executor, Met};
pub(crate) use turns::rehearse;
