//! The host under test, and the ways to reach it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::wire::HostAdapter;
use super::{Feature, HostClaims, Runtime, rules};
use crate::harness::{History, Run, Verdict, Watch};
use crate::report::{Skip, SkipReason};
use crate::suite::Subject;
use crate::sync::Locked;
use crate::wire::{LATER_START_UP, Launch};
use crate::{Durability, Error, Place, Result, Rule};

/// The rule holds or fails the host's writes. One that needs `process` does, or takes crash states.
pub(super) const CONTROLS: &str = "controls";
/// The rule looks at the calls that the host makes to its store.
pub(super) const PROBE: &str = "probe";

pub(crate) struct Candidate {
    name: String,
    /// The claims that are tested: those declared, at the durability that the user asked for.
    pub(super) claims: HostClaims,
    declared_durability: Durability,
    home: Home,
    /// Starting an adapter can take a second, so each serves one rule after another.
    idle: Mutex<Vec<HostAdapter>>,
    notes: Mutex<BTreeSet<String>>,
}

enum Home {
    ThisProcess(Arc<dyn Runtime>),
    Adapter { launch: Launch, start_up: Duration },
}

/// Where one instance runs.
#[derive(Clone)]
pub(super) struct Seat {
    pub runtime: Arc<dyn Runtime>,
    pub adapter: Option<HostAdapter>,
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
        candidate.notes.locked().extend(adapter.unknown_capabilities().map(note));
        candidate.idle.locked().push(adapter);
        Ok(candidate)
    }

    fn describing(runtime: &dyn Runtime, home: Home) -> Self {
        let (name, claims) = (runtime.name(), runtime.claims());
        let (idle, notes) = Default::default();
        Self { name, declared_durability: claims.durability, claims, home, idle, notes }
    }

    pub fn tested_at(mut self, level: Option<Durability>) -> Self {
        self.claims.durability = level.unwrap_or(self.declared_durability);
        self
    }

    /// For the caller alone, until it is released.
    pub(super) fn lease(&self) -> Result<Seat> {
        match &self.home {
            Home::ThisProcess(runtime) => Ok(Seat { runtime: Arc::clone(runtime), adapter: None }),
            Home::Adapter { launch, start_up } => {
                let idle =
                    std::iter::from_fn(|| self.idle.locked().pop()).find(HostAdapter::is_alive);
                let adapter = idle.map_or_else(|| start(launch, *start_up), Ok)?;
                Ok(Seat { runtime: Arc::new(adapter.clone()), adapter: Some(adapter) })
            }
        }
    }

    pub(super) fn release(&self, seat: Seat) {
        self.idle.locked().extend(seat.adapter.filter(HostAdapter::is_alive));
    }

    pub(super) fn destroy(&self, place: &Place, watch: &Watch) {
        if !self.claims.has(Feature::Server) {
            return;
        }
        let destroyed = self.lease().and_then(|seat| {
            let destroyed =
                watch.during("destroy", &History::default(), || seat.runtime.destroy(place));
            self.release(seat);
            destroyed
        });
        if let Err(kind) = destroyed.as_ref().map_err(Error::kind) {
            let note = format!("`destroy` failed ({kind}), so namespaces named `sp_…` may be left");
            self.notes.locked().insert(note);
        }
    }

    fn is_probed(&self) -> bool {
        matches!(&self.home, Home::ThisProcess(runtime) if runtime.store().is_some())
    }

    /// Why the harness can neither hold nor fail the host's writes, nor take a crash state.
    pub(super) fn lack_of_controls(&self) -> Option<Skip> {
        let out_of_reach = |text| SkipReason::OutOfReach.because(text);
        match &self.home {
            _ if self.is_probed() => None,
            _ if self.claims.has(Feature::Server) => {
                Some(out_of_reach("the data lives on a server, out of the recorder's sight"))
            }
            Home::ThisProcess(_) => Some(out_of_reach(
                "the host names no store, and no command serves it in another process",
            )),
            Home::Adapter { .. } => sessionproof_faults::available().err().map(Skip::from),
        }
    }

    fn unclaimed(&self, need: &str) -> Option<String> {
        if let Ok(feature) = need.parse() {
            (!self.claims.has(feature)).then(|| format!("needs the claim `{need}`"))
        } else {
            let level: Durability = need.parse().ok()?;
            (self.claims.durability < level).then(|| format!("needs durability `{level}`"))
        }
    }

    fn obstacle(&self, rule: &Rule) -> Option<Skip> {
        if rule.has_need(PROBE) && !self.is_probed() {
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

impl Subject for Candidate {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn covers(&self, rule: &Rule) -> bool {
        rule.is_for_hosts()
    }

    fn claims(&self) -> Vec<String> {
        let levels = Durability::ALL.iter().filter(|level| **level <= self.declared_durability);
        // `server` only says where the data is.
        let features = self.claims.features().filter(|it| *it != Feature::Server);
        levels.map(Durability::to_string).chain(features.map(|it| it.to_string())).collect()
    }

    fn measures(&self, rule: &Rule, claim: &str) -> bool {
        let Ok(level) = claim.parse::<Durability>() else { return rule.has_need(claim) };
        // A probe takes the store's word that what it acknowledged is on the disk.
        let is_tested =
            level <= self.claims.durability && !(level == Durability::Power && self.is_probed());
        is_tested && rule.has_need(level.min(Durability::Process).name()) && !rule.has_need(PROBE)
    }

    fn durability(&self) -> Option<(Durability, Durability)> {
        None
    }

    fn skip_reason(&self, rule: &Rule) -> Option<Skip> {
        let unclaimed = rule.needs.iter().find_map(|need| self.unclaimed(need));
        unclaimed.map(|it| SkipReason::Unclaimed.because(it)).or_else(|| self.obstacle(rule))
    }

    fn check(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict {
        rules::check(&super::stage::Context::new(run, self), rule)
    }

    fn finish(&self) -> Vec<String> {
        drop(std::mem::take(&mut *self.idle.locked()));
        let trust = "crash states hold what the store acknowledged; the store rules measure whether it keeps that";
        let trust = self.is_probed().then(|| trust.to_owned());
        trust.into_iter().chain(self.notes.locked().iter().cloned()).collect()
    }
}
