//! A small agent runtime over any session store: the reference for the `host.` rules.
//!
//! ```
//! use sessionproof::host::Reply;
//! use sessionproof::testkit::Rig;
//! use sessionproof_host::Reference;
//! use sessionproof_jsonl::Jsonl;
//!
//! let mut rig = Rig::start(Reference::new(Jsonl::new()))?;
//! rig.model().reply(Reply::new("Hello."));
//! rig.host().send("chat", "Hi")?;
//! rig.restart()?;
//! assert_eq!(rig.host().transcript("chat")?[1].text(), "Hello.");
//! # Ok::<(), sessionproof::Error>(())
//! ```
//!
//! A turn writes to a write-behind buffer, and nothing but its [`Checkpoints`] policy flushes that.
//! A compaction adds a summary to the log, and removes nothing from the transcript.
//! State and background work are flushed as they change. One instance uses a place at a time.
//!
//! | Feature | What the store must claim |
//! |---|---|
//! | `context` | `projections` |
//! | `state`, `binary-state` | `values`, `binary-values` |
//! | `background` | `values`, `alarms` and `atomic-commit` |
//! | `admission` | `listing` |

mod context;
mod instance;
mod layer;
mod pump;
mod record;
mod storage;
mod turn;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sessionproof::host::{Feature, Host, HostClaims, Runtime, Setup};
use sessionproof::{Backend, Capability, Result};

pub use layer::{Boundary, Checkpoints, Commit, Flush, Layer};

/// Each feature, with what it needs of the store.
const FEATURES: [(Feature, &[Capability]); 11] = [
    (Feature::NestedTools, &[]),
    (Feature::Sessionless, &[]),
    (Feature::Detached, &[]),
    (Feature::RemovablePolicy, &[]),
    (Feature::Context, &[Capability::Projections]),
    (Feature::State, &[Capability::Values]),
    (Feature::BinaryState, &[Capability::Values, Capability::BinaryValues]),
    (Feature::Background, &[Capability::Values, Capability::Alarms, Capability::AtomicCommit]),
    (Feature::Admission, &[Capability::Listing]),
    (Feature::Compaction, &[]),
    (Feature::Server, &[Capability::Server]),
];

/// The reference runtime.
#[derive(Clone)]
pub struct Reference {
    store: Arc<dyn Backend>,
    policy: Arc<dyn Layer>,
    layers: Vec<Arc<dyn Layer>>,
}

impl Reference {
    /// A runtime over this store, with the policy [`Checkpoints`].
    pub fn new(store: impl Backend + 'static) -> Self {
        Self { store: Arc::new(store), policy: Arc::new(Checkpoints), layers: Vec::new() }
    }

    /// Replaces the checkpoint policy: the last layer, and the one that
    /// [`Host::remove_checkpoints`] takes out.
    #[must_use]
    pub fn policy(mut self, policy: impl Layer + 'static) -> Self {
        self.policy = Arc::new(policy);
        self
    }

    /// Adds a layer after the earlier ones, and before the policy.
    #[must_use]
    pub fn layer(mut self, layer: impl Layer + 'static) -> Self {
        self.layers.push(Arc::new(layer));
        self
    }
}

impl Runtime for Reference {
    fn name(&self) -> String {
        format!("host-{}", self.store.name())
    }

    fn claims(&self) -> HostClaims {
        let store = self.store.claims();
        let met = FEATURES.into_iter().filter(|(_, needs)| needs.iter().all(|it| store.has(*it)));
        HostClaims::new(store.durability).with(met.map(|(feature, _)| feature))
    }

    fn store(&self) -> Option<Arc<dyn Backend>> {
        Some(Arc::clone(&self.store))
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        let store = setup.store().unwrap_or_else(|_| Arc::clone(&self.store));
        let storage = storage::Storage::open(store, &setup)?;
        let stack = layer::Stack::new(self.layers.clone(), Arc::clone(&self.policy), storage);
        Ok(Box::new(instance::Instance::new(setup, stack)))
    }
}

/// A panic in a layer or a store ends one call, not the instance.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/hosts.md")]
struct Guide;
