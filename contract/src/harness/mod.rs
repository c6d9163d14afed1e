//! What a rule runs with: places, connections, the model, and a record of what happened.

mod audit;
mod blame;
mod context;
mod conventions;
mod disk_model;
mod driver;
mod folder;
mod frozen;
mod history;
mod holdings;
mod link;
mod pages;
mod scratch;
pub(crate) mod server;
mod stop;
mod store;
mod temp_place;
mod transcript;
mod watch;
mod whereabouts;

pub(crate) use blame::unless_the_machine_failed;
pub(crate) use context::{Context, Run, Settings};
pub use disk_model::DiskModel;
pub(crate) use driver::{Driver, Knowledge};
pub(crate) use folder::Folder;
pub(crate) use frozen::{Answered, Frozen, FrozenHistory};
pub(crate) use history::History;
pub(crate) use holdings::{Holdings, IdleProcesses, Reusable};
pub(crate) use link::{Link, outcome};
pub(crate) use scratch::{Depth, Scratch, private_folder};
pub(crate) use stop::{Failure, Stop, Verdict};
pub(crate) use store::{Reach, Store};
pub use temp_place::TempPlace;
pub(crate) use watch::Watch;
pub(crate) use whereabouts::data_is_elsewhere;
