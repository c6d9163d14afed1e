//! The store under test, and the ways to reach it.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::baton::Baton;
use super::server::Server;
use super::{Depth, Frozen, Holdings, IdleProcesses, Reusable, Run, Settings, Stop, Verdict};
use crate::scenario::Scenario;
use crate::sync::Locked;
use crate::text::shortened;
use crate::wire::{LATER_START_UP, Launch, TracedAdapter, Tracing, Untraced};
use crate::{Adapter, Backend, Capability, Claims, Durability, Error, ErrorKind, Place, Result};

/// One release of a store.
pub(crate) struct Store {
    pub name: String,
    /// The claims that are tested: those declared, at the durability that the user asked for.
    pub claims: Claims,
    pub declared_durability: Durability,
    pub launch: Option<Launch>,
    /// Its adapter serves whichever store it is given, as a framework's binding does.
    pub is_bound: bool,
    /// The releases that came before this one, oldest first.
    pub earlier_releases: Vec<Arc<Store>>,
    /// The data that other earlier releases left.
    pub frozen: Vec<Frozen>,
    pub scenarios: Vec<Scenario>,
    /// Held by the rule that uses many processes.
    pub gathering: Baton,
    pub holdings: Holdings,
    rule_state: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    in_process: Option<Arc<dyn Backend>>,
    is_kept_out: AtomicBool,
    idle: IdleProcesses<Adapter>,
    /// For each way of tracing.
    idle_traced: [[IdleProcesses<TracedAdapter>; 2]; 2],
    timeout: Duration,
}

/// One way to connect to the store: in this process, or in a certain other one.
#[derive(Clone)]
pub(crate) enum Transport {
    InProcess(Arc<dyn Backend>),
    Process(Adapter),
}

impl Transport {
    /// For what only a store in another process can do.
    pub fn adapter(&self) -> Verdict<&Adapter> {
        match self {
            Self::Process(adapter) => Ok(adapter),
            Self::InProcess(_) => Err(Stop::Trouble("the store has no process of its own".into())),
        }
    }

    pub fn backend(&self) -> &dyn Backend {
        match self {
            Self::InProcess(backend) => &**backend,
            Self::Process(adapter) => adapter,
        }
    }
}

impl Reusable for Adapter {
    fn is_alive(&self) -> bool {
        Adapter::is_alive(self)
    }
}

impl Reusable for TracedAdapter {
    fn is_alive(&self) -> bool {
        self.adapter.is_alive()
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
        let mut store = Self::describing(&adapter, Some(launch), timeout);
        store.scenarios = adapter.scenarios().to_vec();
        store.is_bound = adapter.wants_a_probe();
        for name in adapter.unknown_capabilities() {
            store.holdings.note(format!("{name:?} is not a capability, and was not measured"));
        }
        store.idle.release(adapter);
        Ok(store)
    }

    fn describing(backend: &dyn Backend, launch: Option<Launch>, timeout: Duration) -> Self {
        let claims = backend.claims();
        Self {
            name: backend.name(),
            declared_durability: claims.durability,
            claims,
            launch,
            is_bound: false,
            earlier_releases: Vec::new(),
            frozen: Vec::new(),
            scenarios: Vec::new(),
            gathering: Baton::default(),
            holdings: Holdings::default(),
            rule_state: Mutex::default(),
            in_process: None,
            is_kept_out: AtomicBool::new(false),
            idle: IdleProcesses::default(),
            idle_traced: Default::default(),
            timeout,
        }
    }

    /// Gives the store its server, and drops the optional claims that a first connection lacks.
    /// An error means that the adapter cannot serve the store that it was given.
    pub fn use_server(
        &mut self,
        server: Option<Arc<Server>>,
        settings: &Settings,
    ) -> Result<(), String> {
        self.holdings.use_server(server);
        let Ok(Transport::Process(adapter)) = self.lease() else { return Ok(()) };
        let (run, doomed) = (Run::new(settings.clone(), String::new()), adapter.clone());
        let destroy = move |place: &Place| drop(doomed.destroy(place));
        if self.is_bound
            && let Ok(scratch) =
                self.holdings.scratch(&run, &std::env::temp_dir(), Depth::Shallow, destroy)
        {
            let mut place = scratch.place.clone();
            place.owner =
                self.claims.has(Capability::Owners).then(|| Place::DEFAULT_OWNER.to_owned());
            let lacking = match adapter.lacking(&place) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    return Err(format!(
                        "the adapter cannot serve its store: {}",
                        shortened(error.message(), 600)
                    ));
                }
                // The first rule meets the same error, and reports it.
                answer => answer.unwrap_or_default(),
            };
            self.claims = self.claims.clone().without(lacking);
        }
        self.idle.release(adapter);
        Ok(())
    }

    /// What rules have learnt of this release. There is one value of each type, for the whole run.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut states = self.rule_state.locked();
        let state = states.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(state).downcast().expect("each value is kept under its own type")
    }

    /// Stops running the store in this process, where a signal would end the whole run.
    pub fn keep_out_of_process(&self) {
        self.is_kept_out.store(self.launch.is_some(), Ordering::Relaxed);
    }

    pub fn is_kept_out_of_process(&self) -> bool {
        self.is_kept_out.load(Ordering::Relaxed)
    }

    /// The cheapest transport, for the caller alone until it is released.
    pub fn lease(&self) -> Result<Transport> {
        match self.in_process.as_ref().filter(|_| !self.is_kept_out_of_process()) {
            Some(backend) => Ok(Transport::InProcess(Arc::clone(backend))),
            None => self.lease_process().map(Transport::Process),
        }
    }

    pub fn lease_process(&self) -> Result<Adapter> {
        self.idle.lease(|| self.start_process())
    }

    /// A process that has served nobody.
    pub fn start_process(&self) -> Result<Adapter> {
        Adapter::launch(self.command()?, self.start_up(), self.timeout)
    }

    pub fn lease_traced(&self, tracing: Tracing) -> Result<TracedAdapter, Untraced> {
        self.idle_under(tracing).lease(|| self.start_traced(tracing))
    }

    pub fn start_traced(&self, tracing: Tracing) -> Result<TracedAdapter, Untraced> {
        let launch = self.command().map_err(Untraced::Broken)?;
        TracedAdapter::launch(launch, tracing, self.start_up(), self.timeout)
    }

    pub fn release_traced(&self, traced: TracedAdapter) {
        traced.adapter.forget_stderr();
        self.idle_under(traced.tracing).release(traced);
    }

    fn idle_under(&self, tracing: Tracing) -> &IdleProcesses<TracedAdapter> {
        &self.idle_traced[usize::from(tracing.sees_reads)][usize::from(tracing.tells_lines)]
    }

    fn command(&self) -> Result<&Launch> {
        self.launch.as_ref().ok_or_else(|| Error::io("the store has no command to start it with"))
    }

    fn start_up(&self) -> Duration {
        self.timeout.max(LATER_START_UP)
    }

    pub fn release(&self, transport: Transport) {
        if let Transport::Process(adapter) = transport {
            adapter.forget_stderr();
            self.idle.release(adapter);
        }
    }

    /// Ends the idle processes that are under the recorder.
    pub fn end_traced(&self) {
        self.idle_traced.iter().flatten().for_each(IdleProcesses::end_all);
    }

    /// Ends the processes of every release, sweeps the scratch folders, and gives the remarks.
    pub fn close(&self) -> Vec<String> {
        self.idle.end_all();
        self.end_traced();
        self.launch.iter().for_each(Launch::end_all);
        let mut notes = Vec::new();
        for (release, number) in self.earlier_releases.iter().zip(1..) {
            notes
                .extend(release.close().iter().map(|it| format!("earlier release {number}: {it}")));
        }
        [self.holdings.finish(), notes].concat()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;
    use std::sync::Arc;

    use super::Store;
    use crate::Durability;
    use crate::harness::{Context, Run, Settings};
    use crate::wire::Launch;

    /// An adapter that only shakes hands, under a name that holds its process id.
    fn release(durability: &str) -> Launch {
        let script = r#"read line; printf '{"id":1,"result":{"protocol":1,"name":"%s","durability":"%s","writers":"one","capabilities":["new"]}}\n' $$ $0; cat"#;
        (&*Command::new("sh").args(["-c", script, durability])).into()
    }

    fn is_running(process: &str) -> bool {
        Command::new("sh").args(["-c", "kill -0 $0", process]).output().unwrap().status.success()
    }

    #[test]
    fn each_release_has_its_own_claims_and_processes_until_the_store_is_closed() {
        let run = Run::new(Settings::default(), "any".to_owned());
        let mut store = Store::behind(release("power"), run.settings.timeout).unwrap();
        let earlier =
            |level| Arc::new(Store::behind(release(level), run.settings.timeout).unwrap());
        store.earlier_releases = ["restart", "process"].map(earlier).into();

        let store = Arc::new(store);
        let releases = Context::new(&run, &store).releases();
        let claimed: Vec<_> = releases.iter().map(|cx| cx.claims().durability).collect();
        assert_eq!(claimed, [Durability::Restart, Durability::Process, Durability::Power]);
        let processes: Vec<_> =
            releases.iter().map(|cx| cx.transport().unwrap().backend().name()).collect();
        assert!(releases.iter().zip(&processes).all(|(cx, process)| cx.store.name == *process));
        drop(releases);
        assert!(processes.iter().all(|process| is_running(process)));
        assert!(store.close()[2].starts_with("earlier release 2: \"new\" is not a capability"));
        assert!(!processes.iter().any(|process| is_running(process)));
    }
}
