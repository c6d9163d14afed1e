//! What a rule runs with: places, connections, the model, and a record of what happened.

mod audit;
mod baton;
mod blame;
mod context;
mod conventions;
mod disk_model;
mod driver;
mod edit;
mod folder;
mod frozen;
mod holdings;
mod knowledge;
mod link;
mod pages;
mod run;
mod run_folder;
mod scratch;
pub(crate) mod server;
mod stop;
mod store;
mod temp_place;
mod watch;
mod whereabouts;

pub(crate) use blame::unless_the_machine_failed;
pub(crate) use context::Context;
pub use disk_model::DiskModel;
pub(crate) use driver::Driver;
pub(crate) use edit::Edit;
pub(crate) use folder::Folder;
pub(crate) use frozen::{Answered, Frozen, FrozenHistory};
pub(crate) use holdings::{Holdings, IdleProcesses, Reusable};
pub(crate) use knowledge::Knowledge;
pub(crate) use link::Link;
pub(crate) use run::{Run, Settings};
#[cfg(feature = "agent")]
pub(crate) use run_folder::remove as remove_folder;
pub(crate) use run_folder::{RunFolder, private_folder, sweep_dead_runs};
pub(crate) use scratch::{Depth, Scratch};
pub(crate) use stop::{Failure, Stop, Verdict, said};
pub(crate) use store::{Store, Transport};
pub use temp_place::TempPlace;
pub(crate) use watch::Watch;
pub(crate) use whereabouts::data_is_elsewhere;
