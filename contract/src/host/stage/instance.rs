//! Starting, stopping and crashing the instances of one place.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use sessionproof_faults::{CrashState, Crashes, DiskModel, Event, NotMeasured, Recording};

use super::controls::{Controls, Snapshot};
use super::mailbox::Mailbox;
use super::state::{Instance, uncontrolled};
use super::{Patience, Stage};
use crate::Durability;
use crate::harness::{Stop, Verdict};
use crate::history::{FaultKind, Request};
use crate::host::Setup;
use crate::host::candidate::Lease;
use crate::layer::Call;
use crate::probes::{Probe, ProbedStore};

impl Stage<'_> {
    /// What a crash now would leave.
    pub fn snapshot(&self) -> Verdict<Snapshot> {
        Ok(self.instance()?.controls.snapshot())
    }

    /// What a crash could have left since an earlier snapshot of this instance, each with when.
    pub fn crashes_since(&self, earlier: &Snapshot) -> Verdict<Vec<(Snapshot, String)>> {
        match (earlier, self.snapshot()?) {
            (Snapshot::Writes(earlier), Snapshot::Writes(writes)) => {
                let count = writes.len() - earlier.len();
                let crash = |made| {
                    let kept = writes[..earlier.len() + made].to_vec();
                    (Snapshot::Writes(kept), format!("after write {made} of {count}"))
                };
                Ok((1..=count).map(crash).collect())
            }
            (Snapshot::Disk(earlier), Snapshot::Disk(recording)) => {
                let start = match earlier {
                    Err(NotMeasured::NoActivity) => 0,
                    earlier => earlier.as_ref().map_err(Clone::clone)?.end(),
                };
                Ok(self.disk_states(&recording?, start))
            }
            _ => Err(uncontrolled()),
        }
    }

    /// The state after each file call from `start` on, and a sample of torn and lost writes.
    fn disk_states(&self, recording: &Recording, start: usize) -> Vec<(Snapshot, String)> {
        let (run, mut rng) = (self.cx.run, self.cx.run.rng());
        let crashes = self.simulated_disk().map_or_else(Crashes::process, Crashes::power);
        let crashes = crashes.seed(rng.u64(..)).starting_at(start);
        let harmed = rng.choose_multiple(recording.states(crashes), run.budget(12, 200));
        let points = start + 1..=recording.end();
        let whole = points.clone().map(|point| recording.after_process_crash(point));
        let worst = (self.simulated_disk().into_iter())
            .flat_map(|disk| points.clone().map(move |it| recording.after_power_loss(it, disk)));
        let mut seen = HashSet::from([recording.after_process_crash(start).content_hash()]);
        let calls_until = |point: usize| {
            recording.events()[start..point]
                .iter()
                .filter(|it| matches!(it, Event::Call(_)))
                .count()
        };
        (whole.chain(worst).chain(harmed))
            .filter(|state| seen.insert(state.content_hash()))
            .map(|state| {
                let (made, count) = (calls_until(state.point()), calls_until(recording.end()));
                (Snapshot::State(Box::new(state)), format!("after file call {made} of {count}"))
            })
            .collect()
    }

    /// How often this instance has read through a log.
    pub fn log_reads(&self) -> Verdict<usize> {
        let Controls::Probe { store, .. } = &self.instance()?.controls else {
            return Err(uncontrolled());
        };
        Ok(store.log_reads())
    }

    /// Stops the instance in good order, and starts another on the same storage.
    pub fn restart(&mut self) -> Verdict {
        self.restart_after(|_, _| Ok(()))
    }

    /// The same, with something done to the folder while no instance runs.
    pub fn restart_after(&mut self, meddle: impl FnOnce(&Self, &Path) -> Verdict) -> Verdict {
        let lease = self.lease()?;
        self.call("stop", |host| host.stop())?;
        let earlier =
            if let Snapshot::Writes(writes) = self.snapshot()? { writes } else { Vec::new() };
        self.retire()?;
        meddle(self, &self.scratch.place.dir)?;
        self.history.note("a new instance starts on the same storage");
        self.start_in(lease, earlier)
    }

    /// Replaces the instance without warning, if its claims and the controls allow that.
    pub fn evict(&mut self) -> Verdict {
        let candidate = &self.cx.candidate;
        if candidate.claims.durability < Durability::Process
            || candidate.lack_of_controls().is_some()
        {
            return self.restart();
        }
        self.crash_to(self.snapshot()?, "at this point")
    }

    /// Goes on as if the host had died at the snapshot. `when` completes "a crash …".
    pub fn crash_to(&mut self, snapshot: Snapshot, when: &str) -> Verdict {
        self.relies_on_recording = true;
        // Leased first, so that it is another process.
        let lease = self.lease()?;
        self.wind_down()?;
        self.retire()?;
        self.check_activity()?;
        let (crash, earlier) = match snapshot {
            Snapshot::Writes(writes) => {
                self.scratch = self.cx.scratch()?;
                self.replay(&lease, writes.clone())?;
                ("a crash".to_owned(), writes)
            }
            Snapshot::Disk(recording) => {
                (self.build_crash_state(&self.worst_state(&recording?))?, Vec::new())
            }
            Snapshot::State(state) => (self.build_crash_state(&state)?, Vec::new()),
            Snapshot::None => return Err(uncontrolled()),
        };
        self.cx.run.crash_states.fetch_add(1, Ordering::Relaxed);
        self.history.fault(
            FaultKind::Crash,
            format!("a new instance starts on what {crash} {when} leaves"),
        );
        self.start_in(lease, earlier)
    }

    pub(super) fn start(&mut self) -> Verdict {
        self.start_in(self.lease()?, Vec::new())
    }

    /// Ends the scene. A verdict that rests on an unfaithful recording does not stand.
    pub(super) fn close(mut self, verdict: Verdict) -> Verdict {
        let broke_down = verdict.as_ref().is_err_and(|stop| stop.breakdown().is_some());
        let stopped = if broke_down { Ok(()) } else { self.wind_down() };
        let recorded = self.retire().and_then(|()| self.check_activity());
        match stopped {
            _ if broke_down => verdict,
            // A host that does not stop has failed, whatever else could not be measured.
            Err(hung) if !matches!(verdict, Err(Stop::Fail(_))) => Err(hung),
            _ => recorded.and(verdict),
        }
    }

    fn lease(&self) -> Verdict<Lease> {
        self.cx
            .candidate
            .lease()
            .map_err(|error| self.history.broke_down("start the adapter", Request::Other, &error))
    }

    fn start_in(&mut self, lease: Lease, earlier: Vec<Call>) -> Verdict {
        let (candidate, place) = (&self.cx.candidate, self.scratch.place.clone());
        let recorder = lease.adapter.as_ref().and_then(|adapter| adapter.recorder.clone());
        let store = lease.runtime.store().map(|store| ProbedStore::new(store, Probe::default()));
        let controls = match (store.clone(), recorder) {
            (Some(store), _) => Controls::Probe { store, earlier: earlier.into() },
            (None, Some(recorder)) if candidate.lack_of_controls().is_none() => {
                recorder.begin(&place.dir).map_err(Stop::from)?;
                Controls::Recorder {
                    recorder,
                    power: candidate.claims.durability == Durability::Power,
                }
            }
            _ => Controls::None,
        };
        let mailbox = Arc::new(Mailbox::new(self.sender.clone(), controls.clone()));
        let mut setup = Setup::new(place, mailbox.clone(), mailbox, self.clock.clone());
        setup.cap = self.cap;
        let setup = store.into_iter().fold(setup, |setup, it| setup.with_store(Arc::new(it)));
        let runtime = Arc::clone(&lease.runtime);
        self.instance = Some(Instance { host: None, controls, lease });
        let start = self.spawn("start".to_owned(), move || runtime.start(setup));
        let host = self.succeed_as(start, "")?;
        self.instance =
            self.instance.take().map(|instance| Instance { host: Some(host.into()), ..instance });
        Ok(())
    }

    /// Fails every open call, and stops the instance. How that ends is no rule's concern.
    fn wind_down(&mut self) -> Verdict {
        self.traps.clear();
        let shown = std::mem::take(&mut self.history);
        self.fail_calls_until_idle();
        self.history = shown;
        if self.instance.as_ref().is_some_and(|instance| instance.host.is_some())
            && self.running.is_empty()
        {
            let stop = self.on_host("stop".to_owned(), |host| host.stop())?;
            self.wait("`stop` to return", |stage| stage.has_ended(&stop))?;
        }
        Ok(())
    }

    fn fail_calls_until_idle(&mut self) {
        const MOST_CALLS: usize = 16;
        for _ in 0..MOST_CALLS {
            self.arrivals.clear();
            self.wait_a_while(Patience::Long, |stage| {
                stage.running.is_empty() || stage.has_arrival()
            });
            if !self.has_arrival() {
                break;
            }
        }
    }

    /// Cuts the instance off from its storage, and checks the recording.
    fn retire(&mut self) -> Verdict {
        let Some(Instance { host, controls, lease }) = self.instance.take() else { return Ok(()) };
        self.traps.clear();
        self.arrivals.clear();
        if !std::mem::take(&mut self.running).is_empty() {
            lease.adapter.iter().for_each(|it| drop(it.give_up("its instance did not stop")));
        }
        // What the old instance still does must not be taken for the next one's doing.
        (self.sender, self.events) = mpsc::channel();
        let cut_off = controls.clone();
        // A host's destructor may hang like any other of its code.
        let dropped = self.spawn("drop the host".to_owned(), move || {
            if let Controls::Probe { store, .. } = cut_off {
                store.cut_off();
            }
            drop(host);
            Ok(())
        });
        let dropped = self.wait("the instance to be dropped", |stage| stage.has_ended(&dropped));
        let recording = if let Controls::Recorder { recorder, .. } = controls {
            Some(recorder.finish())
        } else {
            None
        };
        self.cx.candidate.release(lease);
        match recording {
            Some(Err(NotMeasured::NoActivity)) => {}
            Some(Err(cause)) if self.relies_on_recording => return Err(cause.into()),
            _ => self.saw_activity = true,
        }
        dropped
    }

    fn check_activity(&self) -> Verdict {
        let is_blind = self.relies_on_recording && !self.saw_activity;
        if is_blind { Err(NotMeasured::NoActivity.into()) } else { Ok(()) }
    }

    /// The disk that power is cut on, if the host claims to survive that.
    fn simulated_disk(&self) -> Option<DiskModel> {
        let claims_power = self.cx.candidate.claims.durability == Durability::Power;
        claims_power.then(|| self.cx.run.settings.disk_model.simulated())
    }

    /// The least that a crash at the end of the recording leaves.
    fn worst_state(&self, recording: &Recording) -> CrashState {
        match self.simulated_disk() {
            Some(disk) => recording.after_power_loss(recording.end(), disk),
            None => recording.after_process_crash(recording.end()),
        }
    }

    /// Puts the crash state at the same path, which a host may have stored. Names the crash.
    fn build_crash_state(&self, state: &CrashState) -> Verdict<String> {
        state.build(&self.scratch.place.dir)?;
        Ok(match state.power_loss() {
            Some(_) => format!("a power loss ({} disk)", self.cx.run.settings.disk_model),
            None => "a crash".to_owned(),
        })
    }

    /// Makes the writes again, on the current place.
    fn replay(&mut self, lease: &Lease, writes: Vec<Call>) -> Verdict {
        let (store, place) =
            (lease.runtime.store().ok_or_else(uncontrolled)?, self.scratch.place.clone());
        let replay = self.spawn("copy the acknowledged writes".to_owned(), move || {
            let mut repo = store.connect(&place)?;
            writes.iter().try_for_each(|write| write.apply(&mut *repo).map(drop))?;
            repo.disconnect()
        });
        self.wait("the store to take the acknowledged writes again", |stage| {
            stage.has_ended(&replay)
        })?;
        replay.result()?.0.map_err(|error| {
            Stop::unexercised(format!("the store did not take its own writes again: {error}"))
        })
    }
}
