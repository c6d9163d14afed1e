//! A host with everything around it.

use std::sync::Arc;

use super::{ManualClock, Probe, ScriptedModel, ScriptedTools};
use crate::harness::{Depth, Scratch};
use crate::host::{Host, Runtime, Setup};
use crate::layer::Call;
use crate::probes::ProbedStore;
use crate::{Error, Place, Result};

/// A running host in a temporary place, which is removed when this is dropped.
pub struct Rig {
    instance: Instance,
    runtime: Arc<dyn Runtime>,
    setup: Setup,
    clock: Arc<ManualClock>,
    model: Arc<ScriptedModel>,
    tools: Arc<ScriptedTools>,
    store: Probe<Call>,
    _scratch: Scratch,
}

/// The host is none between two lives.
#[derive(Default)]
struct Instance {
    host: Option<Arc<dyn Host>>,
    store: Option<ProbedStore>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        // First, so that the host can save nothing as it is dropped.
        self.store.iter().for_each(ProbedStore::cut_off);
    }
}

impl Rig {
    /// Starts the host on an empty place.
    ///
    /// # Errors
    /// If the place cannot be made, or the host does not start.
    pub fn start(runtime: impl Runtime + 'static) -> Result<Self> {
        Self::start_with(runtime, |_| {})
    }

    /// As [`start`](Self::start), with a change to the setup of every instance, such as a cap.
    pub fn start_with(
        runtime: impl Runtime + 'static,
        adjust: impl FnOnce(&mut Setup),
    ) -> Result<Self> {
        let runtime: Arc<dyn Runtime> = Arc::new(runtime);
        let owner = Arc::clone(&runtime);
        let scratch = Scratch::new(&std::env::temp_dir(), Depth::Deep, move |place| {
            drop(owner.destroy(place))
        })
        .map_err(|cause| Error::io(format!("cannot make a temporary place: {cause}")))?;
        let clock = Arc::new(ManualClock::default());
        let model = Arc::new(ScriptedModel::new(Arc::clone(&clock)));
        let tools = Arc::new(ScriptedTools::new(Arc::clone(&clock)));
        let mut setup =
            Setup::new(scratch.place.clone(), model.clone(), tools.clone(), clock.clone());
        adjust(&mut setup);
        let (instance, store) = Default::default();
        let mut rig =
            Self { instance, runtime, setup, clock, model, tools, store, _scratch: scratch };
        rig.restart()?;
        Ok(rig)
    }

    /// The current instance, which another thread may use too.
    ///
    /// # Panics
    /// If the last [`restart`](Self::restart) failed.
    pub fn host(&self) -> Arc<dyn Host> {
        self.instance.host.clone().expect("the host did not restart")
    }

    /// The host's clock.
    pub fn clock(&self) -> &ManualClock {
        &self.clock
    }

    /// The host's model.
    pub fn model(&self) -> &ScriptedModel {
        &self.model
    }

    /// The host's tools.
    pub fn tools(&self) -> &ScriptedTools {
        &self.tools
    }

    /// The calls that reach [`Runtime::store`], from every instance.
    pub fn store(&self) -> &Probe<Call> {
        &self.store
    }

    /// Where the data is, for a look at the real store.
    pub fn place(&self) -> &Place {
        &self.setup.place
    }

    /// Evicts the instance and starts another on the same place. The old one is not told to stop,
    /// and loses its connections to the store: what it had not written is gone. A host that names
    /// no store is only dropped.
    ///
    /// # Errors
    /// If the new instance does not start.
    pub fn restart(&mut self) -> Result<()> {
        self.instance = Instance::default();
        let mut setup = self.setup.clone();
        if let Some(store) = self.runtime.store() {
            let probed = self.instance.store.insert(ProbedStore::new(store, self.store.clone()));
            setup = setup.with_store(Arc::new(probed.clone()));
        }
        self.instance.host = Some(self.runtime.start(setup)?.into());
        Ok(())
    }

    /// Moves the clock to the session's alarm, and fires it. Tells whether one was set.
    ///
    /// # Errors
    /// Those of the host.
    pub fn fire_alarm(&self, session: &str) -> Result<bool> {
        let Some(time) = self.host().alarm(session)? else { return Ok(false) };
        self.clock.advance_to(time);
        self.host().fire_alarm(session).map(|()| true)
    }

    /// Fires the session's alarm until none is set, and gives the number of passes.
    ///
    /// # Errors
    /// Those of the host, or if an alarm is still set after `most` passes.
    pub fn drain_alarms(&self, session: &str, most: usize) -> Result<usize> {
        for passes in 0..most {
            if !self.fire_alarm(session)? {
                return Ok(passes);
            }
        }
        match self.host().alarm(session)? {
            None => Ok(most),
            Some(_) => Err(Error::io(format!("the alarm is still set after {most} passes"))),
        }
    }
}
