//! The rules that crash a store a second time, while it goes on from the first crash.

use std::time::Duration;

use sessionproof_faults::{CallKind, CrashState, Event};

use super::crashes::Cause;
use super::explain::{conclude, earlier_crash};
use super::judge::{Finding, Needs, judge, needs, rebuild};
use super::record::{Start, record, record_from};
use super::recorded::Recorded;
use super::sample::sample;
use super::workers::Working;
use super::workloads;
use crate::Capability;
use crate::harness::{Context, Verdict};

const MOST_FIRST_CRASHES: usize = 40;
const LOSSES_FOR_EACH: usize = 80;

/// Both crashes have one cause, and the second comes while the store repairs the first.
pub(super) fn recovery(cx: &Context, cause: Cause) -> Verdict {
    let _working = Working::start();
    let first = record(cx, &workloads::before_recovery(cx))?;
    first.scratch.clear()?;
    for state in wrecks(cx, cause, &first) {
        crash_again(cx, cause, cause.share(cx) / 4, &first, &state, |start, patience| {
            record_from(cx, start, &workloads::recovery(cx, "s1"), patience)
        })?;
    }
    cause.passed(cx);
    Ok(())
}

/// The process dies just before a sync, and the power fails while the next one builds on its work.
pub(super) fn power_after_crash(cx: &Context) -> Verdict {
    let _working = Working::start();
    let script = workloads::before_each_sync(cx);
    let first = record(cx, &script)?;
    first.scratch.clear()?;
    let is_sync = |event: &Event| matches!(event, Event::Call(it) if it.kind() == CallKind::Sync);
    let events = first.recording.events();
    let points = (0..=events.len()).filter(|at| events.get(*at).is_none_or(is_sync)).collect();
    for point in spread(points, MOST_FIRST_CRASHES) {
        let state = first.recording.after_process_crash(point);
        let stage = first.stage_of(&state);
        let session = script.session_at(stage.step);
        let mut sequels = vec![workloads::recovery(cx, &session)];
        // A store may make up for the sync when it reads, and forget to when it only writes. Where
        // a `create` would find the session by chance, it changes nothing and need sync nothing.
        if stage.known.model.exists(&session) || !cx.can(Capability::Lifecycle) {
            sequels.push(workloads::going_on(cx, &session));
        }
        for sequel in sequels {
            crash_again(
                cx,
                Cause::Power,
                LOSSES_FOR_EACH,
                &first,
                &state,
                |mut start, patience| {
                    start.known.model.unsettle();
                    let second = record_from(cx, start, &sequel, patience)?;
                    let recording = second.recording.following(&first.recording, point)?;
                    Ok(Recorded { recording, ..second })
                },
            )?;
        }
    }
    Cause::Power.passed(cx);
    Ok(())
}

/// `go_on` records the work on what the first crash left, retrying `busy` for the given time.
fn crash_again(
    cx: &Context,
    cause: Cause,
    quota: usize,
    first: &Recorded,
    state: &CrashState,
    go_on: impl Fn(Start, Duration) -> Verdict<Recorded>,
) -> Verdict {
    let attempt = |needs: Needs| -> Result<(), Finding> {
        let start = rebuild(cx, first, state, needs.original_path.then_some(&first.scratch))?;
        let second = go_on(start, needs.patience(cx))?;
        judge(cx, &second, || sample(&second, cause.power(cx), cx.run.rng().u64(..), quota))
    };
    if needs(cx).dead_writer {
        first.writer.kill();
    }
    let confirmed = attempt(needs(cx)).or_else(|finding| {
        // A store that follows an absolute path out of a copy leaves nothing there to measure.
        let unseen = finding.stop.is_not_measured();
        if !(finding.is_failure() || unseen) || finding.is_hang() {
            return Err(finding);
        }
        first.writer.kill();
        cx.renew_traced()?;
        attempt(Needs { original_path: true, dead_writer: true })
    });
    confirmed.map_err(|Finding { stop, crash }| {
        conclude(cx, Finding { stop: earlier_crash(stop, first, state), crash })
    })
}

/// States to recover from: some with a harmed write, and some without.
fn wrecks(cx: &Context, cause: Cause, first: &Recorded) -> Vec<CrashState> {
    let each = cx.run.budget(2, 10);
    // Not the user's seed, so that a list of known failures holds for every seed.
    let in_flight = sample(first, cause.power(cx), 0, 40)
        .states
        .filter(|it| first.stage_of(it).outcome.is_none());
    let (whole, harmed) = in_flight.partition(|state| state.unsynced().is_empty());
    spread(harmed, each).chain(spread(whole, each)).collect()
}

/// At most `count` of the items, at even distances.
fn spread<T>(items: Vec<T>, count: usize) -> impl Iterator<Item = T> {
    let stride = items.len().div_ceil(count).max(1);
    items.into_iter().skip(stride / 2).step_by(stride)
}
