//! What an agent runtime implements to be checked by the `host.` rules.
//!
//! A [`Runtime`] starts a [`Host`] from a [`Setup`], through which the harness plays the model, the
//! tools and the clock. Add one to a suite with [`Suite::host`](crate::Suite::host), or drive it
//! yourself with the [test kit](crate::testkit).

mod candidate;
mod claims;
mod message;
mod rules;
mod setup;
mod stage;
mod traits;
mod wire;

pub(crate) use candidate::{Candidate, FILES, PROBE};
pub use claims::{Feature, HostClaims};
pub use message::{Composition, LatestContext, Message, Reply, Request, ToolCall, ToolStatus};
pub(crate) use rules::check;
pub use setup::{Model, Setup, Tools};
pub use traits::{Host, Runtime};
pub use wire::serve;
