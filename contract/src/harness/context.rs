//! What one run of one rule is given.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::server::{PrivateServer, Server};
use super::watch::Watch;
use super::{Depth, DiskModel, Driver, History, Knowledge, Link, Reach, Scratch, Store, Verdict};
use crate::cleanup::Cleanup;
use crate::machine::SpaceWatch;
use crate::sync::Locked;
use crate::wire::{TracedAdapter, Untraced};
use crate::{Adapter, Capability, Claims, Place};

/// Names another folder, for a store that cannot work on tmpfs.
const FAST_FOLDER: &str = "SESSIONPROOF_CRASH_DIR";

/// The user's choices that rules look at.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub seed: u64,
    pub timeout: Duration,
    pub thorough: bool,
    pub quick: bool,
    pub corpora: Vec<PathBuf>,
    pub disk_model: DiskModel,
    /// Where a failed crash state is left for the user.
    pub crash_folders: Option<PathBuf>,
    /// Where each cause gets a folder.
    pub bug_reports: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            timeout: Duration::from_secs(30),
            thorough: false,
            quick: false,
            corpora: Vec::new(),
            disk_model: DiskModel::Posix,
            crash_folders: None,
            bug_reports: None,
        }
    }
}

/// One run of one rule, on any kind of subject.
pub(crate) struct Run {
    pub settings: Settings,
    pub rule_id: String,
    /// A known-failures file lists the rule, so no one will study its failure.
    pub expected_to_fail: bool,
    /// The causes for which such a file lists the rule, unless it lists it for any.
    pub known_causes: Vec<String>,
    pub watch: Arc<Watch>,
    pub space: Arc<SpaceWatch>,
    /// The distinct crash states that the rule has built and judged.
    pub crash_states: AtomicU64,
    /// What a pass covered, where that is worth telling.
    pub remark: Mutex<String>,
}

impl Run {
    pub fn new(settings: Settings, rule_id: String) -> Self {
        Self {
            settings,
            rule_id,
            expected_to_fail: false,
            known_causes: Vec::new(),
            watch: Arc::default(),
            space: Arc::default(),
            crash_states: AtomicU64::new(0),
            remark: Mutex::default(),
        }
    }

    /// Depends on the user's seed and the rule alone, so that a filtered run repeats a full one.
    pub fn rng(&self) -> fastrand::Rng {
        let mix = |seed: u64, byte: u8| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        fastrand::Rng::with_seed(self.rule_id.bytes().fold(self.settings.seed, mix))
    }

    /// How much to try.
    pub fn budget(&self, by_default: usize, thorough: usize) -> usize {
        if self.settings.thorough { thorough } else { by_default }
    }

    /// How many samples to take, which a quick run may cut down without changing what is tried.
    pub fn samples(&self, by_default: usize, thorough: usize) -> usize {
        self.budget(by_default, thorough).div_ceil(if self.settings.quick { 4 } else { 1 })
    }

    /// Whether a failure with this cause is expected.
    pub fn knows(&self, cause: &str) -> bool {
        self.expected_to_fail || self.known_causes.iter().any(|it| it == cause)
    }

    pub fn remark(&self, remark: String) {
        *self.remark.locked() = remark;
    }
}

/// One run of one rule on a store.
pub(crate) struct Context<'r> {
    pub run: &'r Run,
    pub store: &'r Arc<Store>,
    claims: Claims,
    usual: Mutex<Option<Reach>>,
    leased: Mutex<Vec<Adapter>>,
    traced: Mutex<Option<TracedAdapter>>,
    wants_source_lines: AtomicBool,
}

impl<'r> Context<'r> {
    pub fn new(run: &'r Run, store: &'r Arc<Store>) -> Self {
        Self {
            run,
            store,
            claims: store.claims.clone(),
            usual: Mutex::default(),
            leased: Mutex::default(),
            traced: Mutex::default(),
            wants_source_lines: AtomicBool::new(false),
        }
    }

    /// A context for each release of the store, oldest first. The last is for this one.
    ///
    /// Each has its own claims and processes, and can connect to a place that another made.
    pub fn releases(&self) -> Vec<Context<'r>> {
        let releases = self.store.earlier_releases.iter().chain([self.store]);
        releases.map(|release| Context::new(self.run, release)).collect()
    }

    /// Another context for this store, which uses only these claims. It has processes of its own.
    pub fn with_claims(&self, claims: Claims) -> Self {
        let mut other = Self::new(self.run, self.store);
        other.claims = claims;
        other
    }

    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.claims().can(capability)
    }

    /// Whether data outlives a connection.
    pub fn is_durable(&self) -> bool {
        self.claims().durability > crate::Durability::None
    }

    /// The cheapest way to the store. It stays the same for the rule, unless its process ends.
    pub fn reach(&self) -> Verdict<Reach> {
        let mut usual = self.usual.locked();
        match &*usual {
            Some(Reach::Process(adapter)) if !adapter.is_alive() => {}
            Some(Reach::InProcess(_)) if self.store.is_kept_out_of_process() => {}
            Some(reach) => return Ok(reach.clone()),
            None => {}
        }
        Ok(usual.insert(started(self.store.lease())?).clone())
    }

    /// A process that no one else is using, though it may have served other rules.
    pub fn another_process(&self) -> Verdict<Adapter> {
        let adapter = started(self.store.lease_process())?;
        self.leased.locked().push(adapter.clone());
        Ok(adapter)
    }

    /// A process that has served nobody. It ends when it is dropped.
    pub fn new_process(&self) -> Verdict<Adapter> {
        started(self.store.start_process())
    }

    /// A process under the recorder. It stays the same for the rule, unless it ends.
    pub fn traced(&self) -> Verdict<TracedAdapter> {
        let mut traced = self.traced.locked();
        match &*traced {
            Some(usual) if usual.adapter.is_alive() => Ok(usual.clone()),
            _ => {
                let leased =
                    self.store.lease_traced(self.wants_source_lines.load(Ordering::Relaxed));
                Ok(traced.insert(started_traced(leased)?).clone())
            }
        }
    }

    /// From now on, the process under the recorder is one that tells the source line of each call.
    /// That slows it, so this is only for a rule that has already failed.
    pub fn ask_for_source_lines(&self) {
        self.wants_source_lines.store(true, Ordering::Relaxed);
        self.traced.locked().take().into_iter().for_each(|it| self.store.release_traced(it));
    }

    /// Replaces the process under the recorder with one that has served nobody.
    pub fn renew_traced(&self) -> Verdict {
        let new = self.store.start_traced(self.wants_source_lines.load(Ordering::Relaxed));
        let old = self.traced.locked().replace(started_traced(new)?);
        old.iter().for_each(|old| old.adapter.kill());
        Ok(())
    }

    /// A new process under the recorder, which can also be held at its reads and locks.
    pub fn traced_with_its_reads(&self) -> Verdict<TracedAdapter> {
        started_traced(self.store.start_seeing_reads())
    }

    /// The run's server. Do not keep it: a thread that hangs must not keep it running.
    pub fn server(&self) -> Verdict<Arc<Server>> {
        let missing = || super::Stop::Trouble("the run has no server".to_owned());
        self.store.holdings.server.given().ok_or_else(missing)
    }

    /// A place with a server of its own, which has not started. Its data goes with the place.
    pub fn scratch_with_a_server(&self) -> Verdict<(Arc<Scratch>, Arc<PrivateServer>)> {
        let server = Arc::new(self.server()?.another()?);
        let doomed = Arc::clone(&server);
        let erase = move |_: &Place| doomed.erase();
        let mut scratch =
            self.store.holdings.scratch(self.run, &std::env::temp_dir(), Depth::Shallow, erase)?;
        self.server()?.point_through(&mut scratch.place, &server.relay);
        scratch.server = Some(Arc::clone(&server));
        Ok((Arc::new(scratch), server))
    }

    pub fn scratch(&self) -> Verdict<Arc<Scratch>> {
        self.scratch_in(&std::env::temp_dir(), Depth::Deep)
    }

    /// A place in memory if there is a way, for rules that use thousands and need no real sync.
    pub fn fast_scratch(&self, depth: Depth) -> Verdict<Arc<Scratch>> {
        match std::env::var_os(FAST_FOLDER).filter(|folder| !folder.is_empty()) {
            Some(folder) => self.scratch_in(Path::new(&folder), depth),
            None => (self.run.space.memory_folder())
                .and_then(|folder| self.scratch_in(folder, depth).ok())
                .map_or_else(|| self.scratch_in(&std::env::temp_dir(), depth), Ok),
        }
    }

    /// Destroys a namespace that no scratch folder owns, when the result is dropped.
    pub fn destroy_later(&self, place: &Place) -> Cleanup {
        let (store, watch, place) =
            (Arc::clone(self.store), Arc::clone(&self.run.watch), place.clone());
        let cleanup = Cleanup::new(move || destroy(&store, &watch, &place));
        self.run.watch.adopt(&cleanup);
        cleanup
    }

    fn scratch_in(&self, parent: &Path, depth: Depth) -> Verdict<Arc<Scratch>> {
        let (store, watch) = (Arc::clone(self.store), Arc::clone(&self.run.watch));
        let destroy = move |place: &Place| destroy(&store, &watch, place);
        self.store.holdings.scratch(self.run, parent, depth, destroy).map(Arc::new)
    }

    /// A connection to a new place, with the model judging every call.
    pub fn driver(&self) -> Verdict<Driver<'_>> {
        self.driver_at(self.reach()?, self.scratch()?)
    }

    /// The same, in a [`fast_scratch`](Self::fast_scratch).
    pub fn fast_driver(&self) -> Verdict<Driver<'_>> {
        self.driver_at(self.reach()?, self.fast_scratch(Depth::Deep)?)
    }

    pub fn driver_at(&self, reach: Reach, scratch: Arc<Scratch>) -> Verdict<Driver<'_>> {
        let mut driver = self.unconnected_driver(reach, scratch);
        driver.link.connect()?;
        Ok(driver)
    }

    pub fn unconnected_driver(&self, reach: Reach, scratch: Arc<Scratch>) -> Driver<'_> {
        Driver::new(
            Link::new(self, reach, scratch, History::default()),
            Knowledge::new(self.claims()),
        )
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        let leased = std::mem::take(&mut *self.leased.locked()).into_iter().map(Reach::Process);
        leased.chain(self.usual.locked().take()).for_each(|reach| self.store.release(reach));
        self.traced
            .locked()
            .take()
            .into_iter()
            .for_each(|traced| self.store.release_traced(traced));
    }
}

fn started<T>(result: crate::Result<T>) -> Verdict<T> {
    result.map_err(|error| {
        History::default().broke_down("start the store in another process", &error)
    })
}

fn started_traced(result: Result<TracedAdapter, Untraced>) -> Verdict<TracedAdapter> {
    result.or_else(|cause| match cause {
        Untraced::NotMeasured(reason) => Err(reason.into()),
        Untraced::Broken(error) => started(Err(error)),
    })
}

fn destroy(store: &Store, watch: &Watch, place: &Place) {
    if !store.claims.has(Capability::Server) {
        return;
    }
    let destroy = || {
        store.lease().and_then(|reach| {
            let destroyed = match &reach {
                Reach::InProcess(backend) => {
                    watch.during("destroy", &History::default(), || backend.destroy(place))
                }
                Reach::Process(adapter) => crate::Backend::destroy(adapter, place),
            };
            store.release(reach);
            destroyed
        })
    };
    store.holdings.destroy(place, destroy);
}
