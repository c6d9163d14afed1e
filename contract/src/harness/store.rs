//! The store under test, and the ways to reach it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::rules::Experience;
use crate::sync::Locked;
use crate::wire::{LATER_START_UP, Launch, TracedAdapter, Untraced};
use crate::{Adapter, Backend, Claims, Durability, Error, Result};

pub(crate) struct Store {
    pub name: String,
    /// The claims that are tested: those declared, at the durability that the user asked for.
    pub claims: Claims,
    pub declared_durability: Durability,
    pub launch: Option<Launch>,
    /// Remarks for the closing summary.
    pub notes: Mutex<BTreeSet<String>>,
    pub crashes: Experience,
    /// Held by the rule that is gathering many processes.
    pub gathering: Mutex<()>,
    in_process: Option<Arc<dyn Backend>>,
    /// Starting an adapter can take a second, so each serves one rule after another.
    idle: Mutex<Vec<Adapter>>,
    idle_traced: Mutex<Vec<TracedAdapter>>,
    timeout: Duration,
}

/// One way to connect to the store: in this process, or in a certain other one.
#[derive(Clone)]
pub(crate) enum Reach {
    InProcess(Arc<dyn Backend>),
    Process(Adapter),
}

impl Reach {
    pub fn backend(&self) -> &dyn Backend {
        match self {
            Self::InProcess(backend) => &**backend,
            Self::Process(adapter) => adapter,
        }
    }
}

impl Store {
    pub fn in_process(
        backend: Arc<dyn Backend>,
        launch: Option<Launch>,
        timeout: Duration,
    ) -> Self {
        let mut store = Self::describing(&*backend, launch, timeout);
        store.in_process = Some(backend);
        store
    }

    pub fn behind(launch: Launch, timeout: Duration) -> Result<Self> {
        let adapter = Adapter::launch(&launch, timeout, timeout)?;
        let store = Self::describing(&adapter, Some(launch), timeout);
        let unknown = adapter.unknown_capabilities().into_iter();
        store.notes.locked().extend(
            unknown.map(|name| format!("{name:?} is not a capability, and was not measured")),
        );
        store.release(Reach::Process(adapter));
        Ok(store)
    }

    fn describing(backend: &dyn Backend, launch: Option<Launch>, timeout: Duration) -> Self {
        let claims = backend.claims();
        Self {
            name: backend.name(),
            declared_durability: claims.durability,
            claims,
            launch,
            notes: Mutex::default(),
            crashes: Experience::default(),
            gathering: Mutex::default(),
            in_process: None,
            idle: Mutex::default(),
            idle_traced: Mutex::default(),
            timeout,
        }
    }

    /// The cheapest reach, for the caller alone until it is released.
    pub fn lease(&self) -> Result<Reach> {
        match &self.in_process {
            Some(backend) => Ok(Reach::InProcess(Arc::clone(backend))),
            None => self.lease_process().map(Reach::Process),
        }
    }

    pub fn lease_process(&self) -> Result<Adapter> {
        let idle = std::iter::from_fn(|| self.idle.locked().pop()).find(Adapter::is_alive);
        idle.map_or_else(|| self.start_process(), Ok)
    }

    /// A process that has served nobody.
    pub fn start_process(&self) -> Result<Adapter> {
        Adapter::launch(self.command()?, self.start_up(), self.timeout)
    }

    pub fn lease_traced(&self) -> Result<TracedAdapter, Untraced> {
        let idle =
            std::iter::from_fn(|| self.idle_traced.locked().pop()).find(|it| it.adapter.is_alive());
        idle.map_or_else(|| self.start_traced(), Ok)
    }

    pub fn start_traced(&self) -> Result<TracedAdapter, Untraced> {
        TracedAdapter::launch(
            self.command().map_err(Untraced::Broken)?,
            self.start_up(),
            self.timeout,
        )
    }

    pub fn release_traced(&self, traced: TracedAdapter) {
        self.idle_traced.locked().push(traced);
    }

    fn command(&self) -> Result<&Launch> {
        self.launch.as_ref().ok_or_else(|| Error::io("the store has no command to start it with"))
    }

    fn start_up(&self) -> Duration {
        self.timeout.max(LATER_START_UP)
    }

    pub fn release(&self, reach: Reach) {
        if let Reach::Process(adapter) = reach
            && adapter.is_alive()
        {
            self.idle.locked().push(adapter);
        }
    }

    /// Ends the idle processes, even if an abandoned thread still holds the store.
    pub fn close(&self) {
        drop(std::mem::take(&mut *self.idle.locked()));
        drop(std::mem::take(&mut *self.idle_traced.locked()));
    }
}
