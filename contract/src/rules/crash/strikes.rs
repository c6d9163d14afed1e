//! The rules that make a workload's file calls fail: `fault.`.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use sessionproof_faults::{CrashState, Crashes, DiskModel, Event, Fault};

use super::examine::{examine, shrink};
use super::explain::conclude;
use super::judge::Finding;
use super::record::record;
use super::recorded::Recorded;
use super::sample::{Sample, sample};
use super::script::{Act, Script, Step, Strike};
use super::workers::{Working, try_each};
use super::workloads::Workload;
use crate::Durability;
use crate::harness::{Context, Stop, Verdict};
use crate::text::counted;

/// Each way to fail, and whether it lasts. A short write needs a lasting fault after it too: Node
/// drops the first error that follows one, and would finish the write on its next try.
const FAILURES: [(Fault, bool); 6] = [
    (Fault::ShortThenNoSpace, true),
    (Fault::Io, false),
    (Fault::NoSpace, true),
    (Fault::Io, true),
    (Fault::NoSpace, false),
    (Fault::ShortThenNoSpace, false),
];
/// However many calls a script has, this many of them get a second fault.
const SECOND_FAULTS: usize = 3;

pub(super) fn strike(cx: &Context, workload: &Workload) -> Verdict {
    let _working = Working::start();
    let (mut calls, struck_runs) = (0, AtomicUsize::new(0));
    for script in (workload.scripts)(cx) {
        let rounds = rounds(&record(cx, &script)?);
        calls += rounds[0].len();
        let budget = cx.run.budget(24, 400).max(rounds[0].len() + SECOND_FAULTS);
        let strikes: Vec<_> = rounds.into_iter().flatten().take(budget).collect();
        let scripts =
            strikes.iter().map(|(position, strike)| struck(cx, &script, *position, *strike));
        let tried = try_each(cx, strikes.len(), scripts, |cx, script| {
            let examined = examine(cx, &script, &|it| aftermath(cx, it));
            let recorded = examined.map_err(|finding| Box::new((script, finding)))?;
            struck_runs.fetch_add(usize::from(first_fault(&recorded).is_some()), Ordering::Relaxed);
            Ok(())
        });
        tried.map_err(|failed: Box<(Script, Finding)>| {
            conclude(cx, shrink(cx, &failed.0, &|it| aftermath(cx, it), failed.1))
        })?;
    }
    let faults = struck_runs.into_inner();
    if faults == 0 && calls > 0 {
        return Err(Stop::unexercised(
            "the store's file calls differ from run to run, and no fault struck",
        ));
    }
    cx.run.remark(format!("{} in {}", counted(faults, "fault"), counted(calls, "file call")));
    Ok(())
}

fn first_fault(recorded: &Recorded) -> Option<usize> {
    let is_injected =
        |event: &Event| matches!(event, Event::Call(call) if call.injected().is_some());
    recorded.recording.events().iter().position(is_injected)
}

/// Every fault for every call of the judged steps, with the step's position. Each round strikes each
/// call once. Calls take the faults in turn, so that one round over many calls has them all.
fn rounds(recorded: &Recorded) -> Vec<Vec<(usize, Strike)>> {
    let mut rounds = vec![Vec::new(); FAILURES.len() + 1];
    let mut turns = HashMap::new();
    for (stage, points) in recorded.spans().filter(|(stage, _)| stage.judged) {
        let calls = recorded.calls(points).filter(|call| call.number().is_some());
        for (index, call) in calls.clone().enumerate() {
            let strike = |(fault, lasting)| {
                let spared =
                    calls.clone().take(index).filter(|earlier| earlier.can_suffer(fault)).count();
                call.can_suffer(fault).then_some((stage.step, Strike { fault, spared, lasting }))
            };
            let mut strikes: Vec<_> = FAILURES.into_iter().filter_map(strike).collect();
            let turn: &mut usize = turns.entry(call.kind()).or_default();
            let first = turn.checked_rem(strikes.len()).unwrap_or(0);
            *turn += 1;
            strikes.rotate_left(first);
            // A short write alone is no failure, so it is never the only fault that a call gets.
            strike((Fault::Short, false)).into_iter().for_each(|short| strikes.insert(1, short));
            rounds.iter_mut().zip(strikes).for_each(|(round, strike)| round.push(strike));
        }
    }
    rounds
}

/// The script with the strike. The caller then goes on writing to the session, and reads it back.
fn struck(cx: &Context, script: &Script, position: usize, strike: Strike) -> Script {
    let mut script = script.clone();
    script.steps[position].strike = Some(strike);
    let session = script.session_at(position);
    let disconnect = script.steps.len() - 1;
    if position < disconnect {
        script = script.ending_after(position);
        let more =
            Step::lines(cx.claims(), &format!("create {session}; commit {session} later; flush"));
        let end = script.steps.len() - 1;
        script.steps.splice(end..end, more.into_iter().chain([Step::new(Act::Audit)]));
    }
    Script { unusual_only: false, ..script.judging(|step| step >= position) }
}

/// The states after a fault that the claims speak of.
fn aftermath<'r>(cx: &Context, recorded: &'r Recorded) -> Sample<'r> {
    let (recording, durability) = (&recorded.recording, cx.claims().durability);
    let fault = first_fault(recorded).unwrap_or(recording.end());
    // SQLite ignores a failed folder sync on purpose, and on ext4 it loses nothing by that.
    let excused = recording.calls().any(|call| call.injected().is_some() && call.is_folder_sync());
    let model = if excused { DiskModel::Ext4 } else { cx.run.settings.disk_model.simulated() };

    let answers: Vec<_> = recorded
        .spans()
        .filter(|(stage, points)| stage.outcome.is_some() && points.start > fault)
        .collect();
    let acknowledged = answers
        .iter()
        .filter(|(stage, _)| stage.outcome == Some("ok"))
        .map(|(_, points)| points.start);
    let before_disconnect = answers.iter().rev().nth(1).map(|(_, points)| points.start);
    let mut states = vec![recording.after_process_crash(recording.end())];
    if durability >= Durability::Process {
        states.extend(before_disconnect.map(|point| recording.after_process_crash(point)));
    }
    if durability >= Durability::Power {
        states.extend(
            acknowledged
                .rev()
                .chain([recording.end()])
                .map(|point| recording.after_power_loss(point, model)),
        );
    }
    let mut seen = HashSet::new();
    states.retain(|state| seen.insert(state.content_hash()));
    states.sort_by_key(CrashState::point);
    if cx.run.settings.thorough && durability >= Durability::Process {
        let power = (durability >= Durability::Power).then(|| Crashes::power(model));
        let later: Vec<_> = sample(recorded, power, cx.run.rng().u64(..), 16)
            .states
            .filter(|it| it.point() > fault)
            .collect();
        states.extend(
            fastrand::Rng::with_seed(cx.run.rng().u64(..) ^ fault as u64).choose_multiple(later, 8),
        );
    }
    states.into()
}
