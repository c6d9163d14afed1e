//! What a run needs of the machine: time, file descriptors and disk space.

mod activity;
mod descriptors;
mod lateness;
mod space;
mod stopwatch;

pub(crate) use activity::is_busy;
pub(crate) use descriptors::reserve_descriptors;
pub(crate) use lateness::Lateness;
pub(crate) use space::{MEMORY_FOLDER, SpaceWatch};
pub(crate) use stopwatch::Stopwatch;
