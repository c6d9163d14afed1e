//! What a rule runs with: places, connections, the model, and a record of what happened.

mod audit;
mod context;
mod disk_model;
mod driver;
mod folder;
mod history;
mod link;
mod scratch;
mod stop;
mod store;
mod temp_place;
mod watch;

pub(crate) use context::{Context, Run, Settings};
pub use disk_model::DiskModel;
pub(crate) use driver::{Driver, Knowledge};
pub(crate) use folder::Folder;
pub(crate) use history::History;
pub(crate) use link::{Link, outcome};
pub(crate) use scratch::{Depth, Scratch};
pub(crate) use stop::{Failure, Stop, Verdict};
pub(crate) use store::{Reach, Store};
pub use temp_place::TempPlace;
pub(crate) use watch::Watch;
