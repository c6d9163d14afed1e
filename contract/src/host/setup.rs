//! The outside world, as a host is given it.

use std::sync::Arc;

use super::{Reply, Request, ToolCall};
use crate::{Backend, Clock, Error, ErrorKind, Place, Result};

/// A language model.
pub trait Model: Send + Sync {
    /// Answers a request. It may block for as long as a real model would.
    fn complete(&self, request: &Request) -> Result<Reply>;
}

/// The bodies of an agent's tools.
pub trait Tools: Send + Sync {
    /// Runs a tool for a session, and gives its output.
    fn run(&self, session: &str, call: &ToolCall) -> Result<String>;
}

/// All that one instance of a host may use.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    /// Where it keeps its data.
    pub place: Place,
    /// Its model.
    pub model: Arc<dyn Model>,
    /// Its tools.
    pub tools: Arc<dyn Tools>,
    /// Its only source of time.
    pub clock: Arc<dyn Clock>,
    /// The most sessions that the place may hold (`admission`).
    pub cap: Option<usize>,
    store: Option<Arc<dyn Backend>>,
}

impl Setup {
    /// A world with no cap and no store.
    pub fn new(
        place: Place,
        model: Arc<dyn Model>,
        tools: Arc<dyn Tools>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        Self { place, model, tools, clock, cap: None, store: None }
    }

    /// Sets what [`store`](Self::store) gives.
    #[must_use]
    pub fn with_store(mut self, store: Arc<dyn Backend>) -> Self {
        self.store = Some(store);
        self
    }

    /// The store to connect to: [`Runtime::store`](super::Runtime::store), perhaps inside a probe.
    ///
    /// # Errors
    /// If the runtime named no store.
    pub fn store(&self) -> Result<Arc<dyn Backend>> {
        let cause = "the setup has no store: `Runtime::store` must name one";
        self.store.clone().ok_or_else(|| Error::new(ErrorKind::Unsupported, cause))
    }
}
