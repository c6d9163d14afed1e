//! The rules that make a workload's file calls fail: `fault.`.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use sessionproof_faults::{CallKind, CrashState, Crashes, DiskModel, Event, Fault};

use super::examine::{Choice, examine};
use super::investigate::investigate;
use super::judge::Finding;
use super::record::record;
use super::recorded::Recorded;
use super::sample::{Sample, sample, spread};
use super::script::{Act, Script, Step, Strike};
use super::workers::{Working, try_each};
use super::workloads::Workload;
use crate::harness::{Context, Stop, Verdict};
use crate::text::counted;
use crate::{Durability, Writers};

/// Each fault, and whether it goes on until the request is answered. A short write is also tried
/// with lasting errors after it, because Node ignores the first error and tries the write again.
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
    strike_each(cx, (workload.scripts)(cx))
}

pub(super) fn strike_each(cx: &Context, scripts: Vec<Script>) -> Verdict {
    let _working = Working::start();
    let (mut calls, struck_runs) = (0, AtomicUsize::new(0));
    for script in scripts {
        let mut rounds = rounds(&record(cx, &script)?);
        calls += rounds[0].len();
        let quota = cx.run.samples(24, 400);
        if script.is_long {
            rounds = vec![spread(rounds.swap_remove(0), quota / 2).collect()];
        }
        let first_round = rounds[0].len();
        let strikes = rounds.into_iter().flatten().take(quota.max(first_round + SECOND_FAULTS));
        // A store that survives crashes is reopened after every fault anyway, from a crash state.
        let reopens_all = cx.run.settings.thorough || cx.claims().durability < Durability::Process;
        let mut scripts = Vec::new();
        for (index, (position, strike)) in strikes.enumerate() {
            let struck = struck(&script, position, strike);
            if position + 1 == script.steps.len() {
                scripts.push(struck);
                continue;
            }
            if reopens_all || index < first_round {
                scripts.push(reopened_at_once(cx, struck.clone(), position));
            }
            scripts.push(going_on(cx, struck, position));
        }
        let tried = try_each(cx, scripts.len(), scripts.iter().enumerate(), |cx, (at, script)| {
            let examined = examine(cx, script, &|it| aftermath(cx, it));
            let recorded = examined.map_err(|finding| (at, finding))?;
            struck_runs.fetch_add(usize::from(first_fault(&recorded).is_some()), Ordering::Relaxed);
            Ok(())
        });
        tried.map_err(|(at, finding): (usize, Finding)| {
            let choice: &Choice = &|it| aftermath(cx, it);
            investigate(cx, finding, &scripts[at..], choice, choice)
        })?;
    }
    let faults = struck_runs.into_inner();
    if faults == 0 {
        return Err(Stop::unexercised(match calls {
            0 => "the store makes no file call here that could fail",
            _ => "the store's file calls differ from run to run, and no fault struck",
        }));
    }
    cx.run.remark(format!("{} in {}", counted(faults, "fault"), counted(calls, "file call")));
    Ok(())
}

fn first_fault(recorded: &Recorded) -> Option<usize> {
    let is_injected =
        |event: &Event| matches!(event, Event::Call(call) if call.injected().is_some());
    recorded.recording.events().iter().position(is_injected)
}

/// Every fault for every file call of the judged steps, with the step's position. In each round,
/// every call fails once. Successive calls start at different faults, so one round tries them all.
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
            // Only a sync that fails once shows a store that trusts its retry.
            if call.kind() == CallKind::Sync {
                strikes.sort_by_key(|(_, strike)| strike.lasting);
                strikes.get_mut(1..).into_iter().for_each(<[_]>::reverse);
            }
            // A short write alone is no failure, so it is never the only fault that a call gets.
            strike((Fault::Short, false)).into_iter().for_each(|short| strikes.insert(1, short));
            rounds.iter_mut().zip(strikes).for_each(|(round, strike)| round.push(strike));
        }
    }
    rounds
}

/// The script with the strike, and with no work after that step.
fn struck(script: &Script, position: usize, strike: Strike) -> Script {
    let mut script = script.clone();
    script.steps[position].strike = Some(strike);
    if position + 1 < script.steps.len() {
        script = script.ending_after(position);
    }
    Script { unusual_only: false, ..script.judging(|step| step >= position) }
}

/// After the fault the caller writes to the session again, and reads it back.
fn going_on(cx: &Context, mut script: Script, position: usize) -> Script {
    let session = script.session_at(position);
    let more =
        Step::lines(cx.claims(), &format!("create {session}; commit {session} later; flush"));
    let end = script.steps.len() - 1;
    script.steps.splice(end..end, more.into_iter().chain([Step::new(Act::Audit)]));
    script
}

/// After the fault the store is opened again, before a later commit can repair any damage. Where
/// there may be many writers, the connection that met the fault stays open meanwhile.
fn reopened_at_once(cx: &Context, mut script: Script, position: usize) -> Script {
    if cx.claims().writers == Writers::Many {
        script.steps.pop();
        script.steps.extend(Step::lines(cx.claims(), "flush"));
        script.second_writer = Some(script.session_at(position));
    }
    script
}

/// The crash states that are judged after a fault. Which they are depends on the claimed durability.
fn aftermath<'r>(cx: &Context, recorded: &'r Recorded) -> Sample<'r> {
    let (recording, durability) = (&recorded.recording, cx.claims().durability);
    let fault = first_fault(recorded).unwrap_or(0);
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
    let first_answer = answers.first().map(|(_, points)| points.start);
    // With the store still connected, the end of the recording is a crash like any other.
    let mut states = Vec::new();
    if !recorded.ends_connected || durability >= Durability::Process {
        states.push(recording.after_process_crash(recording.end()));
    }
    if durability >= Durability::Process {
        let points = before_disconnect.into_iter().chain(first_answer);
        states.extend(points.map(|point| recording.after_process_crash(point)));
    }
    if durability >= Durability::Power {
        let points = acknowledged.rev().chain([recording.end()]).chain(first_answer);
        states.extend(points.map(|point| recording.after_power_loss(point, model)));
        // A store that reports the error may go on to sync the file later, as sound stores do. One
        // that acknowledges this very request has trusted a retry.
        if let Some((_, points)) = answers.first().filter(|(stage, _)| stage.outcome == Some("ok"))
        {
            let dropping = recording.with_failed_syncs_dropping_pages();
            states.push(dropping.after_power_loss(points.start, model));
        }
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
