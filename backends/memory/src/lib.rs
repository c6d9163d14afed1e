//! A session store in memory, for tests and for agents that need not resume.
//!
//! It has every capability that needs no disk, and refuses the same commits as the durable stores,
//! so code that works on it works on them. Each connection starts empty and ignores its place,
//! so no owner sees another's sessions.
//!
//! ```
//! use sessionproof_core::{Backend, Entry, Place};
//! use sessionproof_memory::Memory;
//!
//! let mut repo = Memory::new().connect(&Place::new(".", "agent"))?;
//! repo.create("chat")?;
//! repo.commit("chat", &[Entry::new("e1", None, "message", r#"{"text":"hi"}"#).into()])?;
//!
//! repo.fork("chat", "retry")?;
//! assert_eq!(repo.entries("retry")?, repo.entries("chat")?);
//! # Ok::<(), sessionproof_core::Error>(())
//! ```

mod repo;

use std::sync::Arc;

use sessionproof_core::{
    Backend, Claims, Clock, Durability, Place, Result, SessionRepo, SystemClock,
};

/// The in-memory store.
#[derive(Clone)]
pub struct Memory {
    clock: Arc<dyn Clock>,
}

impl Memory {
    /// A store that stamps commits with the system's time.
    pub fn new() -> Self {
        Self { clock: Arc::new(SystemClock) }
    }

    /// Takes the time of commits from `clock`.
    #[must_use]
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = clock;
        self
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Memory {
    fn name(&self) -> String {
        "memory".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::None).with(sessionproof_state::CAPABILITIES)
    }

    fn connect(&self, _: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(repo::Repo::new(self.clock.clone())))
    }
}
