//! The rules that crash a store a second time, while it goes on from the first crash.

use sessionproof_faults::{CallKind, CrashState, Event};

use super::crashes::Cause;
use super::examine::Choice;
use super::explain::earlier_crash;
use super::investigate::{investigate, investigate_recording};
use super::judge::{Finding, Precautions, check_quickly, judge, precautions, rebuild};
use super::record::{Attempt, Starter, record, record_from};
use super::recorded::Recorded;
use super::sample::{sample, spread};
use super::script::Script;
use super::storage::storage;
use super::workers::Working;
use super::workloads;
use crate::Capability;
use crate::harness::{Context, Verdict};

const MOST_FIRST_CRASHES: usize = 40;
const FIRST_STATES: usize = 40;
const LOSSES_FOR_EACH: usize = 80;

/// Crashes the store again, in the same way, while it recovers from the first crash.
pub(super) fn recovery(cx: &Context, cause: Cause) -> Verdict {
    let _working = Working::start();
    let script = workloads::before_recovery(cx);
    let first = record(cx, &script)?;
    storage(cx).erase(&first.scratch)?;
    for state in states_to_recover_from(cx, cause, &first) {
        crash_again(
            cx,
            cause,
            cause.share(cx) / 4,
            (&script, &first),
            &state,
            |start, attempt| record_from(cx, start, &workloads::recovery(cx, "s1"), attempt),
        )?;
    }
    cause.passed(cx);
    Ok(())
}

/// The process dies just before a sync, and the power fails while the next one builds on its work.
pub(super) fn power_after_crash(cx: &Context) -> Verdict {
    let _working = Working::start();
    let script = workloads::before_each_sync(cx);
    let first = record(cx, &script)?;
    storage(cx).erase(&first.scratch)?;
    let is_sync = |event: &Event| matches!(event, Event::Call(it) if it.kind() == CallKind::Sync);
    let events = first.recording.events();
    let points = (0..=events.len()).filter(|at| events.get(*at).is_none_or(is_sync)).collect();
    for point in spread(points, MOST_FIRST_CRASHES) {
        let state = first.recording.after_process_crash(point);
        let stage = first.stage_of(&state);
        let session = script.session_at(stage.step);
        let mut follow_ups = vec![workloads::recovery(cx, &session)];
        // A store may make the missing sync when it reads, and forget it when it only writes. This is
        // not tried if the session may or may not exist: a `create` that finds it need sync nothing.
        if stage.known.model.exists(&session) || !cx.can(Capability::Lifecycle) {
            follow_ups.push(workloads::going_on(cx, &session));
        }
        for follow_up in follow_ups {
            crash_again(
                cx,
                Cause::Power,
                LOSSES_FOR_EACH,
                (&script, &first),
                &state,
                |start, attempt| {
                    let unsettled = || {
                        let mut start = start()?;
                        start.known.model.unsettle();
                        Ok(start)
                    };
                    let second = record_from(cx, &unsettled, &follow_up, attempt)?;
                    let recording = second.recording.following(&first.recording, point)?;
                    Ok(Recorded { recording, ..second })
                },
            )?;
        }
    }
    Cause::Power.passed(cx);
    Ok(())
}

/// `go_on` records the work on what the first crash left.
fn crash_again(
    cx: &Context,
    cause: Cause,
    quota: usize,
    (script, first): (&Script, &Recorded),
    state: &CrashState,
    go_on: impl Fn(&Starter, Attempt) -> Verdict<Recorded>,
) -> Verdict {
    let choice: &Choice = &|it| sample(it, cause.power(cx), cx.run.rng().u64(..), quota);
    let record = |precautions: Precautions, is_last| {
        let start =
            || rebuild(cx, first, state, precautions.original_path.then_some(&first.scratch));
        go_on(&start, Attempt { patience: precautions.patience(cx), is_last })
    };
    let attempt = |precautions: Precautions, is_last| -> Result<(), Finding> {
        let second = record(precautions, is_last)?;
        judge(cx, &second, || choice(&second))
    };
    // Another rule may add a precaution meanwhile, and a repeat that it cures is no chance.
    let taken = precautions(cx);
    if taken.dead_writer {
        (first.kill_writer)();
    }
    let confirmed = attempt(taken, false).or_else(|finding| {
        // A store that follows an absolute path out of a copy leaves nothing there to measure.
        let unseen = finding.stop.is_not_measured();
        if !(finding.is_failure() || unseen) || finding.is_hang() || finding.is_intermittent() {
            return Err(finding);
        }
        let is_chance = !unseen && !finding.is_busy() && attempt(taken, false).is_ok();
        (first.kill_writer)();
        storage(cx).renew_writer(cx)?;
        attempt(Precautions { original_path: true, dead_writer: true }, true)?;
        storage(cx).erase(&first.scratch)?;
        if is_chance {
            Err(Finding { stop: finding.stop.intermittent(), ..finding })
        } else {
            Ok(())
        }
    });
    confirmed.map_err(|Finding { stop, crash }| {
        let finding = Finding { stop, crash };
        if !finding.is_costly() && check_quickly(cx, first, state, precautions(cx)).is_err() {
            // The first crash was enough.
            let all: &Choice = &|it| sample(it, cause.power(cx), 0, FIRST_STATES);
            return investigate(cx, finding, std::slice::from_ref(script), all, all);
        }
        let stop = investigate_recording(cx, finding, || record(precautions(cx), false), choice);
        earlier_crash(stop, first, state)
    })
}

/// Crashes in the middle of a request: some with a torn or lost write, and some without.
fn states_to_recover_from(cx: &Context, cause: Cause, first: &Recorded) -> Vec<CrashState> {
    let each = cx.run.samples(2, 10);
    // Not the user's seed, so that a list of known failures holds for every seed.
    let in_flight = sample(first, cause.power(cx), 0, FIRST_STATES)
        .states
        .filter(|it| first.stage_of(it).outcome.is_none());
    let (whole, harmed) = in_flight.partition(|state| state.unsynced().is_empty());
    spread(harmed, each).chain(spread(whole, each)).collect()
}
