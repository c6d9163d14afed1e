//! What one run of one rule is given.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::server::{PrivateServer, Server};
use super::watch::Watch;
use super::{Depth, Run, Scratch, Store, Transport, Verdict};
use crate::cleanup::Cleanup;
use crate::history::{History, Request};
use crate::sync::Locked;
use crate::wire::{TracedAdapter, Tracing, Untraced};
use crate::{Adapter, Capability, Claims, Place};

/// Names another folder, for a store that cannot work on tmpfs.
const FAST_FOLDER: &str = "SESSIONPROOF_CRASH_DIR";

/// One run of one rule on a store.
pub(crate) struct Context<'r> {
    pub run: &'r Run,
    pub store: &'r Arc<Store>,
    claims: Claims,
    usual: Mutex<Option<Transport>>,
    leased: Mutex<Vec<Adapter>>,
    gathered: Mutex<Vec<Adapter>>,
    baton: Mutex<Option<Cleanup>>,
    traced: Mutex<Option<TracedAdapter>>,
    holdable: Mutex<Option<TracedAdapter>>,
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
            gathered: Mutex::default(),
            baton: Mutex::default(),
            traced: Mutex::default(),
            holdable: Mutex::default(),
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
    pub fn transport(&self) -> Verdict<Transport> {
        let mut usual = self.usual.locked();
        match &*usual {
            Some(Transport::Process(adapter)) if !adapter.is_alive() => {}
            Some(Transport::InProcess(_)) if self.store.is_kept_out_of_process() => {}
            Some(transport) => return Ok(transport.clone()),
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
    pub fn traced(&self, sees_reads: bool) -> Verdict<TracedAdapter> {
        let (tracing, mut traced) = (self.tracing(sees_reads), self.traced.locked());
        match traced.take() {
            Some(usual) if usual.adapter.is_alive() && usual.tracing == tracing => {
                Ok(traced.insert(usual).clone())
            }
            other => {
                other.into_iter().for_each(|it| self.store.release_traced(it));
                Ok(traced.insert(started_traced(self.store.lease_traced(tracing))?).clone())
            }
        }
    }

    /// From now on, the process under the recorder is one that tells the source line of each call.
    /// That slows it, so this is only for a rule that has already failed.
    pub fn ask_for_source_lines(&self) {
        self.wants_source_lines.store(true, Ordering::Relaxed);
    }

    /// Replaces the process under the recorder with one that has served nobody.
    pub fn renew_traced(&self, sees_reads: bool) -> Verdict {
        let new = started_traced(self.store.start_traced(self.tracing(sees_reads)))?;
        let old = self.traced.locked().replace(new);
        old.iter().for_each(|old| old.adapter.kill());
        Ok(())
    }

    /// Another process under the recorder, which can be held at its reads and locks too.
    pub fn holdable(&self) -> Verdict<TracedAdapter> {
        let mut holdable = self.holdable.locked();
        if let Some(usual) = holdable.as_ref().filter(|it| it.adapter.is_alive()) {
            return Ok(usual.clone());
        }
        let leased = self.store.lease_traced(Tracing { sees_reads: true, tells_lines: false });
        Ok(holdable.insert(started_traced(leased)?).clone())
    }

    /// So many processes that no one else is using. They stay the same for the rule.
    ///
    /// One rule at a time has more than one, and the next finds them idle. They start two at once, so
    /// that an adapter that takes seconds to start does so within the limit.
    pub fn several_processes(&self, count: usize) -> Verdict<Vec<Adapter>> {
        let mut gathered = self.gathered.locked();
        gathered.retain(Adapter::is_alive);
        if gathered.len() < count {
            if count > 1
                && let Some(baton) = self.store.gathering.take(self.run)?
            {
                *self.baton.locked() = Some(baton);
            }
            let more = crate::pool::try_map(gathered.len()..count, 2, |_| self.another_process())?;
            gathered.extend(more);
        }
        Ok(gathered[..count].to_vec())
    }

    fn tracing(&self, sees_reads: bool) -> Tracing {
        Tracing { sees_reads, tells_lines: self.wants_source_lines.load(Ordering::Relaxed) }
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
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        let leased = std::mem::take(&mut *self.leased.locked()).into_iter().map(Transport::Process);
        leased
            .chain(self.usual.locked().take())
            .for_each(|transport| self.store.release(transport));
        let traced = [&self.traced, &self.holdable].map(|it| it.locked().take());
        traced.into_iter().flatten().for_each(|traced| self.store.release_traced(traced));
    }
}

fn started<T>(result: crate::Result<T>) -> Verdict<T> {
    result.map_err(|error| {
        History::default().broke_down("start the store in another process", Request::Other, &error)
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
        store.lease().and_then(|transport| {
            let destroyed = match &transport {
                Transport::InProcess(backend) => {
                    watch.during("destroy", None, &History::default(), || backend.destroy(place))
                }
                Transport::Process(adapter) => crate::Backend::destroy(adapter, place),
            };
            store.release(transport);
            destroyed
        })
    };
    store.holdings.destroy(place, destroy);
}
