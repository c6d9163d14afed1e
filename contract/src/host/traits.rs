//! The two traits that a host implements.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{HostClaims, LatestContext, Message, Setup, ToolCall};
use crate::{Backend, Data, Error, ErrorKind, Place, Result};

/// A kind of host: its name, its claims, and a way to start it.
pub trait Runtime: Send + Sync {
    /// The name shown in reports.
    fn name(&self) -> String;

    /// What the host promises.
    fn claims(&self) -> HostClaims;

    /// The store that it is built on, which it must then reach through [`Setup::store`] alone.
    /// With none, it keeps its own files under the place's folder, and the recorder watches them.
    fn store(&self) -> Option<Arc<dyn Backend>> {
        None
    }

    /// Starts an instance that shares no memory with any other. It calls no model and no tool
    /// until it is asked to.
    fn start(&self, setup: Setup) -> Result<Box<dyn Host>>;

    /// Removes the data of a place, under the claim `server`.
    fn destroy(&self, place: &Place) -> Result<()> {
        self.store().map_or(Ok(()), |store| store.destroy(place))
    }
}

impl<R: Runtime + ?Sized> Runtime for Arc<R> {
    fn name(&self) -> String {
        (**self).name()
    }

    fn claims(&self) -> HostClaims {
        (**self).claims()
    }

    fn store(&self) -> Option<Arc<dyn Backend>> {
        (**self).store()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        (**self).start(setup)
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        (**self).destroy(place)
    }
}

/// One running instance of a host. Its methods are called from several threads at once.
///
/// Each optional method names the [`Feature`](super::Feature) that it belongs to, and is called only
/// if that is claimed.
#[allow(unused_variables)]
pub trait Host: Send + Sync {
    /// Adds a user message, and runs the turn to its end. The first one makes the session.
    fn send(&self, session: &str, text: &str) -> Result<()>;

    /// Finishes the session's interrupted turn, if it has one.
    fn resume(&self, session: &str) -> Result<()>;

    /// Tells the running turn to start nothing more. It need not wait for the turn to end.
    fn cancel(&self, session: &str) -> Result<()>;

    /// The session's messages. For a missing session: none, or `not_found`.
    fn transcript(&self, session: &str) -> Result<Vec<Message>>;

    /// Shuts down in good order. The instance is dropped next.
    fn stop(&self) -> Result<()> {
        Ok(())
    }

    /// Runs a tool on behalf of the running call `parent`, and gives its output (`nested-tools`).
    fn call_nested(&self, session: &str, parent: &str, call: &ToolCall) -> Result<String> {
        unsupported("call_nested")
    }

    /// Makes one model call that is part of no turn, as for a title, and gives the reply's text
    /// (`sessionless` with no session, `detached` with one).
    fn ask(&self, session: Option<&str>, text: &str) -> Result<String> {
        unsupported("ask")
    }

    /// Takes the checkpoint policy out of this instance (`removable-policy`).
    fn remove_checkpoints(&self) -> Result<()> {
        unsupported("remove_checkpoints")
    }

    /// The row of the session's newest successful model call (`context`).
    fn context(&self, session: &str) -> Result<Option<LatestContext>> {
        unsupported("context")
    }

    /// Sets one key of a session's state, durably (`state`).
    fn set_state(&self, session: &str, key: &str, data: &Data) -> Result<()> {
        unsupported("set_state")
    }

    /// Every key that was set (`state`).
    fn state(&self, session: &str) -> Result<BTreeMap<String, Data>> {
        unsupported("state")
    }

    /// Takes on a tool call as background work, durably, to be tried until it succeeds
    /// (`background`).
    fn schedule(&self, session: &str, job: &ToolCall) -> Result<()> {
        unsupported("schedule")
    }

    /// When the session wants waking, in milliseconds since the Unix epoch (`background`).
    fn alarm(&self, session: &str) -> Result<Option<u64>> {
        unsupported("alarm")
    }

    /// Wakes the session for one pass over its background work (`background`).
    fn fire_alarm(&self, session: &str) -> Result<()> {
        unsupported("fire_alarm")
    }

    /// Shortens the context that the session's later turns give the model, durably, whatever its
    /// size now (`compaction`). It may call the model for a summary.
    fn compact(&self, session: &str) -> Result<()> {
        unsupported("compact")
    }
}

fn unsupported<T>(method: &str) -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, format!("the host does not implement `{method}`")))
}
