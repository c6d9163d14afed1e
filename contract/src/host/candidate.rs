//! The host under test, and the ways to reach it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::wire::HostAdapter;
use super::{Feature, HostClaims, Runtime};
use crate::harness::{Holdings, IdleProcesses, Reusable, Watch, data_is_elsewhere};
use crate::history::History;
use crate::report::{Skip, SkipReason};
use crate::wire::{LATER_START_UP, Launch};
use crate::{Durability, Place, Result, Rule};

/// The rule holds or fails the host's writes. One that needs `process` does, or takes crash states.
pub(super) const CONTROLS: &str = "controls";
/// The rule looks at the calls that the host makes to its store.
pub(crate) const PROBE: &str = "probe";
/// The rule damages the files in the host's folder.
pub(crate) const FILES: &str = "files";

pub(crate) struct Candidate {
    pub name: String,
    /// The claims that are tested: those declared, at the durability that the user asked for.
    pub claims: HostClaims,
    pub declared_durability: Durability,
    pub holdings: Holdings,
    /// Whether a host under the recorder keeps data outside its folder, once that is known.
    pub(super) keeps_data_outside: OnceLock<bool>,
    home: Home,
    idle: IdleProcesses<HostAdapter>,
}

enum Home {
    ThisProcess(Arc<dyn Runtime>),
    Adapter { launch: Launch, start_up: Duration },
}

/// Where one instance runs: in this process, or in an adapter that it has to itself.
#[derive(Clone)]
pub(super) struct Lease {
    pub runtime: Arc<dyn Runtime>,
    pub adapter: Option<HostAdapter>,
}

impl Reusable for HostAdapter {
    fn is_alive(&self) -> bool {
        HostAdapter::is_alive(self)
    }
}

impl Candidate {
    /// A host with a store stays in this process, behind a probe. Any other needs the recorder.
    pub fn of(runtime: Arc<dyn Runtime>, launch: Option<Launch>, timeout: Duration) -> Self {
        let home = match launch.filter(|_| runtime.store().is_none()) {
            Some(launch) => Home::Adapter { launch, start_up: timeout.max(LATER_START_UP) },
            None => Home::ThisProcess(Arc::clone(&runtime)),
        };
        Self::describing(&*runtime, home)
    }

    pub fn behind(launch: Launch, timeout: Duration) -> Result<Self> {
        let adapter = start(&launch, timeout)?;
        let home = Home::Adapter { launch, start_up: timeout.max(LATER_START_UP) };
        let candidate = Self::describing(&adapter, home);
        let note = |name| format!("{name:?} is not a host's capability, and was not measured");
        adapter.unknown_capabilities().map(note).for_each(|it| candidate.holdings.note(it));
        candidate.idle.release(adapter);
        Ok(candidate)
    }

    fn describing(runtime: &dyn Runtime, home: Home) -> Self {
        let (name, claims) = (runtime.name(), runtime.claims());
        let declared_durability = claims.durability;
        let (idle, holdings, keeps_data_outside) = Default::default();
        Self { name, claims, declared_durability, holdings, keeps_data_outside, home, idle }
    }

    pub fn tested_at(mut self, level: Option<Durability>) -> Self {
        self.claims.durability = level.unwrap_or(self.declared_durability);
        self
    }

    /// For the caller alone, until it is released.
    pub(super) fn lease(&self) -> Result<Lease> {
        match &self.home {
            Home::ThisProcess(runtime) => Ok(Lease { runtime: Arc::clone(runtime), adapter: None }),
            Home::Adapter { launch, start_up } => {
                let adapter = self.idle.lease(|| start(launch, *start_up))?;
                Ok(Lease { runtime: Arc::new(adapter.clone()), adapter: Some(adapter) })
            }
        }
    }

    pub(super) fn release(&self, lease: Lease) {
        lease.adapter.into_iter().for_each(|adapter| self.idle.release(adapter));
    }

    pub(super) fn destroy(&self, place: &Place, watch: &Watch) {
        if !self.claims.has(Feature::Server) {
            return;
        }
        let destroy = || {
            self.lease().and_then(|lease| {
                let destroyed = watch
                    .during("destroy", None, &History::default(), || lease.runtime.destroy(place));
                self.release(lease);
                destroyed
            })
        };
        self.holdings.destroy(place, destroy);
    }

    /// Ends its processes, sweeps the scratch folders, and gives the remarks.
    pub fn close(&self) -> Vec<String> {
        self.idle.end_all();
        if let Home::Adapter { launch, .. } = &self.home {
            launch.end_all();
        }
        let trust = "crash states hold what the store acknowledged; the store rules measure whether it keeps that";
        let trust = self.is_probed().then(|| trust.to_owned());
        trust.into_iter().chain(self.holdings.finish()).collect()
    }

    /// Whether it runs in this process, with a probe around its store.
    pub fn is_probed(&self) -> bool {
        matches!(&self.home, Home::ThisProcess(runtime) if runtime.store().is_some())
    }

    /// Why the harness can neither hold nor fail the host's writes, nor take a crash state.
    pub(super) fn lack_of_controls(&self) -> Option<Skip> {
        let out_of_reach = |text| SkipReason::OutOfReach.because(text);
        match &self.home {
            _ if self.is_probed() => None,
            _ if self.keeps_data_outside.get() == Some(&true) => Some(data_is_elsewhere()),
            _ if self.claims.has(Feature::Server) => {
                Some(out_of_reach("the data lives on a server, out of the recorder's sight"))
            }
            Home::ThisProcess(_) => Some(out_of_reach(
                "the host names no store, and no command serves it in another process",
            )),
            Home::Adapter { .. } => sessionproof_faults::available().err().map(Skip::from),
        }
    }

    /// What keeps the harness from judging a rule that the claims allow.
    pub fn obstacle(&self, rule: &Rule) -> Option<Skip> {
        let unless = rule.unless.as_ref().and_then(|it| it.parse::<Feature>().ok());
        if let Some(waiver) = unless.filter(|it| self.claims.has(*it)) {
            Some(SkipReason::Unclaimed.because(format!("the host claims `{waiver}`")))
        } else if rule.has_need(FILES) && self.claims.has(Feature::Server) {
            Some(SkipReason::OutOfReach.because("the data lives on a server, not in the folder"))
        } else if rule.has_need(PROBE) && !self.is_probed() {
            let text = "the recorder sees no reads or commits; only a probe around a Rust host's store does";
            Some(SkipReason::OutOfReach.because(text))
        } else if rule.has_need(CONTROLS) || rule.has_need(Durability::Process.name()) {
            self.lack_of_controls()
        } else {
            None
        }
    }
}

fn start(launch: &Launch, start_up: Duration) -> Result<HostAdapter> {
    HostAdapter::launch(launch, sessionproof_faults::available().is_ok(), start_up)
}
