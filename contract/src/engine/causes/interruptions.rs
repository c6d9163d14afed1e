//! Why a crash does harm that no sync would prevent.

use sessionproof_faults::{Call, CallKind, CrashState, Crashes, Event, Fate, Fault};

use crate::engine::calls::{brief, call_at, is_mark, named, site};
use crate::engine::plan::FailingCall;
use crate::engine::recorded::Recorded;
use crate::engine::trials::Trials;
use crate::harness::Verdict;
use crate::report::Diagnosis;

/// How many crash points are searched, each way, for one that does no harm.
const REACH: usize = 40;
const NOT_ATOMIC: &str = "not-atomic";

pub(in crate::engine) fn diagnose(
    trials: &mut Trials,
    state: &CrashState,
) -> Verdict<Option<Diagnosis>> {
    let harmed = state.unsynced().iter().filter(|it| it.fate != Fate::Kept);
    let around = harmed.clone().flat_map(|it| [it.event, it.event + 1]);
    for point in [state.point()].into_iter().chain(around) {
        if trials.is_fatal(point)? {
            return window(trials, point);
        }
    }
    let mut half_done = harmed.filter(|it| it.fate != Fate::Lost);
    Ok(half_done.next().and_then(|it| torn(&trials.recorded, it.event)))
}

/// Why a request that failed did harm, if it just stopped where a crash does harm too. `control` is
/// the recording without the failing call, which was for the step at `position`.
pub(in crate::engine) fn left_behind(
    control: &mut Trials,
    position: usize,
    failing: FailingCall,
) -> Verdict<Option<Diagnosis>> {
    let recording = control.recorded.recording.clone();
    let spans = control.recorded.spans().filter(|(stage, _)| stage.step == position);
    let calls = spans
        .flat_map(|(_, points)| points)
        .filter_map(|point| Some((point, call_at(recording.events(), point)?)));
    let mut exposed = calls.filter(|(_, it)| it.number().is_some() && it.can_suffer(failing.error));
    let Some((point, call)) = exposed.nth(failing.spared) else { return Ok(None) };
    drop(exposed);
    let is_short = matches!(failing.error, Fault::Short | Fault::ShortThenNoSpace);
    let states = recording.states(Crashes::process().starting_at(point));
    let alike = states.take_while(|it| it.point() == point).take(if is_short { 8 } else { 1 });
    // A store may take back the write that it could not sync.
    let wrote = call_at(recording.events(), point - 1)
        .is_some_and(|it| it.kind() == CallKind::Write && it.path() == call.path());
    let undone =
        (call.kind() == CallKind::Sync && wrote).then(|| recording.after_process_crash(point - 1));
    let harmful = control.failing(alike.chain(undone))?;
    harmful.first().map_or(Ok(None), |it| diagnose(control, &it.state))
}

/// Finds the events that open and close the run of fatal crash points around this one.
fn window(trials: &mut Trials, point: usize) -> Verdict<Option<Diagnosis>> {
    let recording = trials.recorded.recording.clone();
    let (events, end) = (recording.events(), recording.end());
    let start = events.iter().position(is_mark).unwrap_or(end) + 1;
    let Some(opener) = harmless_edge(trials, point, (start..point).rev().collect())? else {
        return Ok(None);
    };
    let Some(after) = harmless_edge(trials, point, (point + 1..=end).collect())? else {
        return Ok(None);
    };
    let Some(closer) = call_at(events, after - 1) else { return Ok(None) };
    Ok(match call_at(events, opener) {
        Some(first) => {
            let (from, to) = (named(first), named(closer));
            let to = if to == from { "the next such call" } else { &to };
            let proof = format!(
                "A crash does harm between {from} and {to}, and none just before or after."
            );
            between_calls(first, &events[opener..after], closer, &events[after..])
                // A turn makes many requests, and the harm may only show between two of them.
                .filter(|it| it.id != NOT_ATOMIC || !trials.recorded.is_of_a_scenario())
                .map(|it| it.at(first.location(), site(first)).proved_by(proof))
        }
        None if trials.is_fatal(end)? => None,
        None => after_an_answer(&trials.recorded, opener, after - 1),
    })
}

/// The first of these points that does no harm. They lead away from a fatal one. Past [`REACH`], the
/// rest of a long request is bisected.
fn harmless_edge(
    trials: &mut Trials,
    fatal: usize,
    mut points: Vec<usize>,
) -> Verdict<Option<usize>> {
    for point in points.iter().take(REACH) {
        if !trials.is_fatal(*point)? {
            return Ok(Some(*point));
        }
    }
    let request = trials.recorded.spans().map(|(_, it)| it).find(|it| it.contains(&fatal));
    points.retain(|point| request.as_ref().is_some_and(|it| it.contains(point)));
    let (mut low, mut high) = (REACH, points.len());
    while low < high {
        let middle = low.midpoint(high);
        if trials.is_fatal(points[middle])? { low = middle + 1 } else { high = middle }
    }
    Ok(points.get(low).copied())
}

fn between_calls(
    first: &Call,
    within: &[Event],
    last: &Call,
    later: &[Event],
) -> Option<Diagnosis> {
    use CallKind::{Create, Link, Mkdir, Rename, Truncate, Unlink, Write};
    let path = first.target().unwrap_or(first.path());
    let removes = |call: &Call| matches!(call.kind(), Rename | Unlink) && call.path() == path;
    let mut rest_of_request = (0..later.len()).map_while(|at| call_at(later, at));
    let is_temporary = removes(last) || rest_of_request.any(removes);
    let is_same_file = last.target().unwrap_or(last.path()) == path;
    Some(match (first.kind(), last.kind()) {
        (Create | Mkdir | Link, _) if is_temporary => {
            let title = "A temporary file or a lock that a crash leaves behind breaks the store.";
            let fix = format!("on recovery, ignore or take over {}.", brief(path));
            Diagnosis::new("leftover-file", title, fix)
        }
        _ if within.iter().any(is_mark) => return None,
        (Create, Write) if is_same_file => {
            in_place("A new file has its final name before it has its contents.", first)
        }
        (Truncate, Write) if is_same_file => in_place(REWRITTEN, first),
        (Unlink, Rename | Link | Write) if is_same_file => {
            let title = "A file is removed before its replacement is in place.";
            let fix = format!("rename the new file over {}, without removing it.", brief(path));
            Diagnosis::new("removed-before-replaced", title, fix)
        }
        _ => {
            let title = "A request takes several file calls, and can be left half done.";
            let fix = "let one call make the whole change visible, or undo the rest on recovery.";
            Diagnosis::new(NOT_ATOMIC, title, fix)
        }
    })
}

/// The harm begins with an answer, and ends with the call at `closer`.
fn after_an_answer(recorded: &Recorded, answer: usize, closer: usize) -> Option<Diagnosis> {
    let events = recorded.recording.events();
    let write = call_at(events, closer).filter(|it| it.kind() == CallKind::Write)?;
    let stage_at = |point| recorded.spans().find(|(_, points)| points.contains(&point));
    let ((answered, _), (_, request)) = (stage_at(answer + 1)?, stage_at(answer)?);
    let (closing, _) = stage_at(closer)?;
    let is_late = write.was_outrun_by_a_reply()
        || closing.outcome.is_some()
        || closing.request.is_disconnect()
        || recorded.calls(request).all(|it| it.kind() != CallKind::Write);
    (answered.is_acknowledged() && is_late).then(|| {
        let title = "A request is acknowledged before its data is written.";
        let proof = format!("A crash does harm from the answer until {}.", named(write));
        let fix = "write the data, and wait for that, before answering.";
        Diagnosis::new("acknowledged-before-write", title, fix).proved_by(proof)
    })
}

/// The store survives a crash before and after this event, and not one within it.
fn torn(recorded: &Recorded, event: usize) -> Option<Diagnosis> {
    let call = call_at(recorded.recording.events(), event)?;
    let content = |point| recorded.recording.after_process_crash(point).read(call.path());
    let overwrites = call.kind() == CallKind::Write
        && content(event).zip(content(event + 1)).is_some_and(|(old, new)| !new.starts_with(&old));
    let proof = format!("A crash does harm within {}, and none just before or after.", named(call));
    let diagnosis = if overwrites {
        in_place(REWRITTEN, call).at(call.location(), site(call))
    } else {
        // The fault is in the code that reads, so the line that writes is not its location.
        let title = "The store does not recover from a write that is left half done.";
        let fix = "on recovery, find a record that is incomplete or holds zeros, and remove it.";
        Diagnosis::new("torn-write", title, fix)
    };
    Some(diagnosis.proved_by(proof))
}

const REWRITTEN: &str = "A file is rewritten in place.";

fn in_place(title: &str, call: &Call) -> Diagnosis {
    let fix = format!("write a draft, and rename it to {}.", brief(call.path()));
    Diagnosis::new("written-in-place", title, fix)
}
