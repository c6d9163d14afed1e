//! An inner store that a test can look into, and make fail.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{
    Backend, Capability, Claims, Durability, Error, ErrorKind, Place, Result, SessionRepo, Writers,
};
use sessionproof_memory::Memory;
use sessionproof_write_behind::WriteBehind;

/// How one write call goes wrong.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// It changes nothing.
    Before(ErrorKind),
    /// It takes effect, and reports `io`.
    After,
    /// A commit leaves its first writes, as one without `atomic-commit` may, and reports `io`.
    Partway(usize),
}

pub struct State {
    pub repo: Box<dyn SessionRepo>,
    /// What happens to the next write calls; `None` lets one through.
    pub failures: VecDeque<Option<Failure>>,
    pub commits: usize,
}

#[derive(Clone)]
pub struct Flaky(Arc<Mutex<State>>, Claims);

pub fn memory() -> Box<dyn SessionRepo> {
    Memory::new().connect(&Place::new(".", "test")).unwrap()
}

impl Flaky {
    pub fn new() -> Self {
        let state = State { repo: memory(), failures: VecDeque::new(), commits: 0 };
        let claims = Claims::new(Durability::Restart).writers(Writers::Many);
        Self(Arc::new(Mutex::new(state)), claims.with(Memory::new().claims().capabilities()))
    }

    /// Has a commit make its session, in place of `create`.
    pub fn without_lifecycle(self) -> Self {
        Self(self.0, self.1.without([Capability::Lifecycle]))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn fail_next(&self, failure: Failure) {
        self.state().failures.push_back(Some(failure));
    }

    /// A connection through the layer.
    pub fn buffered(&self) -> Box<dyn SessionRepo> {
        WriteBehind::new(self.clone()).connect(&Place::new(".", "test")).unwrap()
    }
}

impl Backend for Flaky {
    fn name(&self) -> String {
        "flaky".into()
    }

    fn claims(&self) -> Claims {
        self.1.clone()
    }

    fn connect(&self, _: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Layered(self.clone())))
    }
}

impl Layer for Flaky {
    fn call(&mut self, mut call: Call) -> Result<Reply> {
        let mut state = self.state();
        let failure = if call.is_write() { state.failures.pop_front().flatten() } else { None };
        if let Some(Failure::Before(kind)) = failure {
            return Err(Error::new(kind, "injected"));
        }
        if let Call::Commit { session, writes, .. } = &mut call {
            state.commits += 1;
            if !self.1.has(Capability::Lifecycle) {
                state.repo.create(session)?;
            }
            if let Some(Failure::Partway(kept)) = failure {
                writes.truncate(kept);
            }
        }
        let reply = call.apply(&mut *state.repo)?;
        failure.map_or(Ok(reply), |_| Err(Error::io("injected")))
    }
}
