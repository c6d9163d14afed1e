//! A conformance suite for the stores that hold AI agents' sessions.
//!
//! Implement [`Backend`] and [`SessionRepo`] for your store, declare its [`Claims`], and call the
//! [`Suite`] from a test with `harness = false`. Each rule that the claims allow becomes a test,
//! those that kill the store, cut its power and fill its disk included.
//!
//! ```no_run
//! # use sessionproof::{Backend, Claims, Durability, Place, Result, SessionRepo, Suite};
//! # fn open_my_store(_: &std::path::Path) -> Result<Box<dyn SessionRepo>> { unreachable!() }
//! struct Mine;
//!
//! impl Backend for Mine {
//!     fn name(&self) -> String {
//!         "mine".into()
//!     }
//!
//!     fn claims(&self) -> Claims {
//!         Claims::new(Durability::Power)
//!     }
//!
//!     fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
//!         open_my_store(&place.dir)
//!     }
//! }
//!
//! Suite::new().backend(Mine).main()
//! ```
//!
//! [`rules`] has the text of every rule. [`host`] is the contract for the runtime above a store,
//! and [`testkit`] has the parts that it is checked with, for tests of your own.

#[cfg(feature = "agent")]
pub mod agent;
mod cleanup;
#[doc(hidden)]
pub mod cli;
mod engine;
#[cfg(fuzzing)]
pub mod fuzzing;
mod harness;
mod history;
pub mod host;
mod machine;
mod model;
mod notation;
mod pool;
mod probes;
pub mod report;
mod rules;
mod scenario;
mod secrets;
mod spec;
mod store;
mod suite;
mod sync;
pub mod testkit;
mod text;
mod wire;

pub use cleanup::clean_up_on_interrupt;
pub use harness::DiskModel;
#[doc(inline)]
pub use sessionproof_core::layer;
pub use spec::{Level, Rule, rules};
pub use store::*;
pub use suite::{CannotRun, Suite};
pub use wire::{Adapter, serve};
