//! Counting, holding and failing the calls that pass one point.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::sync::Locked;
use crate::{Error, Result};

/// A point that calls of type `T` pass before they have any effect. Clones share one record.
///
/// ```
/// use sessionproof::testkit::Probe;
///
/// let probe = Probe::default();
/// let outage = probe.fail(|call: &&str| call.starts_with("write"));
/// assert!(probe.pass(&"read").is_ok() && probe.pass(&"write").is_err());
/// outage.release();
/// assert!(probe.pass(&"write").is_ok());
/// assert_eq!(probe.count(), 3);
/// ```
pub struct Probe<T>(Arc<Shared<T>>);

struct Shared<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    calls: Vec<T>,
    traps: BTreeMap<u64, Setting<T>>,
    traps_set: u64,
}

struct Setting<T> {
    matches: Box<dyn FnMut(&T) -> bool + Send>,
    holds: bool,
    first_caught: Option<T>,
}

impl<T> Default for Probe<T> {
    fn default() -> Self {
        let state = State { calls: Vec::new(), traps: BTreeMap::new(), traps_set: 0 };
        Self(Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() }))
    }
}

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Clone> Probe<T> {
    /// The number of calls that have arrived, held and failed ones included.
    pub fn count(&self) -> usize {
        self.0.state.locked().calls.len()
    }

    /// Those calls, in order of arrival.
    pub fn calls(&self) -> Vec<T> {
        self.0.state.locked().calls.clone()
    }

    /// Keeps the calls that `matches` accepts waiting, until the trap ends. `matches` must not use
    /// the probe.
    pub fn hold(&self, matches: impl FnMut(&T) -> bool + Send + 'static) -> Trap<T> {
        self.set(Setting { matches: Box::new(matches), holds: true, first_caught: None })
    }

    /// Fails the calls that `matches` accepts with an `io` error, until the trap ends. `matches`
    /// must not use the probe.
    pub fn fail(&self, matches: impl FnMut(&T) -> bool + Send + 'static) -> Trap<T> {
        self.set(Setting { matches: Box::new(matches), holds: false, first_caught: None })
    }

    /// Reports a call, for a probe around a part of your own. It blocks while the call is held.
    ///
    /// # Errors
    /// If the call is to fail.
    pub fn pass(&self, call: &T) -> Result<()> {
        let mut state = self.0.state.locked();
        state.calls.push(call.clone());
        loop {
            let caught = state.traps.iter_mut().find_map(|(id, trap)| {
                (trap.matches)(call).then(|| {
                    trap.first_caught.get_or_insert_with(|| call.clone());
                    (*id, trap.holds)
                })
            });
            let Some((id, holds)) = caught else { return Ok(()) };
            self.0.changed.notify_all();
            if !holds {
                return Err(Error::io("the probe failed this call"));
            }
            let released = self.0.changed.wait_while(state, |state| state.traps.contains_key(&id));
            state = released.unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn set(&self, setting: Setting<T>) -> Trap<T> {
        let mut state = self.0.state.locked();
        state.traps_set += 1;
        let id = state.traps_set;
        state.traps.insert(id, setting);
        Trap { probe: self.clone(), id }
    }
}

/// Holds or fails calls until it is dropped. A released call then meets the traps that are left.
#[must_use = "dropping a trap ends it"]
pub struct Trap<T> {
    probe: Probe<T>,
    id: u64,
}

impl<T: Clone> Trap<T> {
    /// The first call that was caught, or none if `limit` passes first.
    pub fn wait(&self, limit: Duration) -> Option<T> {
        let Shared { state, changed } = &*self.probe.0;
        let caught = |state: &State<T>| state.traps.get(&self.id)?.first_caught.clone();
        let waited = changed.wait_timeout_while(state.locked(), limit, |it| caught(it).is_none());
        caught(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    /// Lets the held calls go on, and catches no more.
    pub fn release(self) {}
}

impl<T> Drop for Trap<T> {
    fn drop(&mut self) {
        self.probe.0.state.locked().traps.remove(&self.id);
        self.probe.0.changed.notify_all();
    }
}
