//! A recorded turn, and the judging of what a crash could leave of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use sessionproof_faults::{CrashState, Event, Fate, Recording, Unsynced};

use crate::agent::flaw::{Flaw, Found, Occasion};
use crate::agent::greeting::uuid;
use crate::agent::ledger::{Item, Standing};
use crate::agent::program::Entry;
use crate::agent::script::{A_MOMENT, Calls};
use crate::agent::session_files::{SessionFile, SessionPaths};
use crate::agent::stage::{Scene, Stage, Turn};
use crate::agent::trial::Trials;
use crate::engine::{is_cut, is_missed, label, missing_sync, unsynced};
use crate::harness::{Stop, Verdict};
use crate::history::{FaultKind, Outcome};
use crate::report::Diagnosis;

const POWER_LOSS: Occasion = Occasion("-after-power-loss", "After a power loss");

pub(super) struct RecordedTurn {
    pub recording: Recording,
    /// One for each mark, the last for the end of the turn.
    scenes: Vec<Scene>,
    paths: SessionPaths,
}

impl RecordedTurn {
    pub fn new(recording: Recording, scenes: Vec<Scene>, files: &[SessionFile]) -> Self {
        let mut paths = SessionPaths::new(files, &scenes[0].ledger);
        recording.calls().for_each(|call| _ = paths.follow(call));
        Self { recording, scenes, paths }
    }

    /// Records a turn with a tool. A mark follows each moment from which more is due.
    pub fn record(trials: &mut Trials, entry: Entry) -> Verdict<Self> {
        let files = &trials.base()?.files;
        let mut stage = if entry == Entry::Start { trials.empty() } else { trials.resumed() }?;
        let mut turn = stage.begin_recorded(entry)?;
        let (recorder, mut scenes) = (turn.recorder()?, vec![cut_short(&stage, &turn)]);
        let mut mark = |scene| {
            recorder.mark(scenes.len() as u64);
            scenes.push(scene);
        };
        if stage.agent.has_a_tool() {
            let call = stage.call(&mut turn, Calls::HELD)?[0];
            stage.expect_start(&mut turn, call)?;
            // That a program does not wait for its write is for `host.call-durable` to find.
            stage.settle(&mut turn, A_MOMENT);
            mark(cut_short(&stage, &turn));
            stage.release(call);
            let exchange = stage.expect_request(&mut turn)?;
            stage.settle(&mut turn, A_MOMENT);
            mark(cut_short(&stage, &turn));
            turn.pending = Some(exchange);
        }
        let ended = stage.finish(&mut turn);
        if !ended.is_acknowledged {
            return Err(match recorder.refused() {
                Some(call) => sessionproof_faults::NotMeasured::Refused(call).into(),
                None => {
                    Stop::unexercised(format!("under the recorder, the program {}", ended.how()))
                }
            });
        }
        mark(stage.scene());
        trials.keep(stage.found);
        Ok(Self::new(recorder.finish()?, scenes, files))
    }

    pub fn touches_the_session(&self, event: usize) -> bool {
        matches!(self.recording.events().get(event), Some(Event::Call(call)) if self.paths.are_touched_by(call))
    }

    /// The changes to the session that the crash undid, wholly or in part.
    pub fn harm(&self, state: &CrashState) -> Vec<Unsynced> {
        let harmed = state.unsynced().iter().filter(|it| it.fate != Fate::Kept);
        harmed.filter(|it| self.touches_the_session(it.event)).copied().collect()
    }

    /// Resumes twice on the state.
    pub fn judge(&self, trials: &Trials, state: &CrashState) -> Verdict<Vec<Found>> {
        let last = &self.scenes[self.scenes.len() - 1];
        let scene =
            self.scenes.get(state.marks().next_back().unwrap_or(0) as usize).unwrap_or(last);
        trials.sandbox.clear_all_but_the_folder()?;
        state.build(trials.sandbox.folder())?;
        trials.run.crash_states.fetch_add(1, Ordering::Relaxed);
        let mut stage =
            trials.stage(&Scene { ledger: last.ledger.as_of(&scene.ledger), ..scene.clone() })?;
        let (kind, occasion, what) = match state.power_loss() {
            Some(model) => {
                (FaultKind::PowerLoss, POWER_LOSS, format!("power failed (disk model {model})"))
            }
            None if is_cut(state) => (FaultKind::Crash, Occasion::TORN_TAIL, "killed".to_owned()),
            None => (FaultKind::Crash, Occasion::KILL, "killed".to_owned()),
        };
        let occasion = if state.unsynced().is_empty() { Occasion::KILL } else { occasion };
        stage.strike(kind, occasion, format!("{what}{}", self.moment(state)));
        carry_on(&mut stage, &mut trials.run.rng())?;
        let mut harm = self.harm(state);
        if harm.is_empty() {
            harm = state.unsynced().to_vec();
        }
        let (lines, crash) = (unsynced(self.recording.events(), &harm), Arc::new(state.clone()));
        for found in &mut stage.found {
            found.explanation.extend(lines.iter().flat_map(|line| ["\n", line]));
            found.crash = Some(Arc::clone(&crash));
        }
        Ok(stage.found)
    }

    fn moment(&self, state: &CrashState) -> String {
        let (events, point) = (self.recording.events(), state.point());
        match point.checked_sub(1).map(|at| &events[at]) {
            _ if is_cut(state) => format!(" during: {}", label(&events[point])),
            Some(Event::Call(call)) if point < events.len() => format!(" after: {}", label(call)),
            _ => " at that moment".to_owned(),
        }
    }

    /// The sync that a failing state lacks, if the same crash does no harm with the session's syncs.
    pub fn missing_sync(&self, trials: &Trials, state: &CrashState) -> Verdict<Option<Diagnosis>> {
        let Some(model) = state.power_loss() else { return Ok(None) };
        let mut gaps = self.recording.sync_gaps(model, |mark| mark > 0);
        gaps.retain(|gap| self.touches_the_session(gap.change));
        let missed = gaps.iter().filter(|gap| is_missed(gap, state));
        let Some(diagnosis) = missed
            .min_by_key(|gap| gap.is_name)
            .and_then(|gap| missing_sync(self.recording.events(), gap))
        else {
            return Ok(None);
        };
        let mended = self.recording.with_syncs(gaps).after_power_loss(state.point(), model);
        let is_cured = self.judge(trials, &mended)?.iter().all(|it| !depends_on_the_disk(it.flaw));
        let proof = "With each change to the session synced in time, this crash does no harm.";
        Ok(is_cured.then(|| diagnosis.proved_by(proof)))
    }
}

/// The others are about what recovery does with an open call.
pub(super) fn depends_on_the_disk(flaw: Flaw) -> bool {
    !matches!(flaw, Flaw::ToldNeverRan | Flaw::RanTwice)
}

/// The scene if the turn went no further.
fn cut_short(stage: &Stage, turn: &Turn) -> Scene {
    let scene = stage.scene();
    scene.history.step(&turn.text(), Outcome::CutShort);
    scene
}

/// Where nothing is due, there may be no session to resume. A new one must then start.
fn carry_on(stage: &mut Stage, rng: &mut fastrand::Rng) -> Verdict {
    if stage.ledger.items.iter().any(Item::is_due) {
        stage.resume_twice()?;
        let first = stage.ledger.items.iter().find(|it| it.is_due());
        if let Some(call) = first.filter(|it| it.standing == Standing::Owed) {
            let reason =
                format!("The command of {} had had its effect, so a session was due.", call.label);
            for found in stage.found.iter_mut().filter(|it| it.flaw == Flaw::Blocked) {
                found.explanation = format!("{reason}\n{}", found.explanation);
            }
        }
        return Ok(());
    }
    let mut ended = stage.plain_turn(Entry::Resume)?;
    if !ended.reached_the_model && ended.status.is_some() {
        stage.session = uuid(rng);
        stage.sandbox.furnish(&stage.agent.program, &stage.session)?;
        ended = stage.plain_turn(Entry::Start)?;
    }
    if stage.demand(&ended) { stage.resume(1) } else { Ok(()) }
}
