//! Judging crash states. They are first opened by a process that stays up, which is fast. A state
//! that fails is then opened at the original path, and by a new process as after a real restart.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof_faults::CrashState;

use super::executor::Executor;
use super::recorded::{Recorded, Stage};
use super::sample::Sample;
use super::start::{Precautions, Start};
use super::storage::storage;
use super::{explain, workers};
use crate::ErrorKind;
use crate::harness::{Context, Stop, Transport, Verdict};
use crate::layer::Call;
use crate::sync::Locked;

/// One for each of the [`Precautions`], one for a lock that was slow to come free, and a last one.
const MOST_PASSES: usize = 4;
const CONFIRMED: &str = "A new process at the original path confirmed this kind of failure.";

/// The contents of every state of a store that was judged, so that each counts once.
#[derive(Default)]
struct Judged(Mutex<HashSet<u128>>);

/// The ids of the failures on a store's crash states that a new process has repeated.
#[derive(Default)]
struct Confirmed(Mutex<HashSet<String>>);

/// Judges the states. A failure counts only if it comes again at the original path, and if a new
/// process has repeated it, or one with the same signature.
pub(crate) fn judge<'r>(
    cx: &Context,
    recorded: &'r Recorded,
    states: impl Fn() -> Sample<'r>,
) -> Verdict {
    for _ in 0..MOST_PASSES {
        let precautions = Precautions::of(cx);
        let Err(stop) = judge_quickly(cx, recorded, states(), precautions) else { return Ok(()) };
        let Some(state) = stop.failure().and_then(|it| it.crash.clone()) else { return Err(stop) };
        let left_the_copy =
            !precautions.original_path && !storage(cx).is_empty(&recorded.scratch)?;
        let repeats = !stop.is_hang() && check_quickly(cx, recorded, &state, precautions).is_err();
        confirm(cx, recorded, &state, repeats.then_some(&stop))?;
        let without_writer = Precautions { dead_writer: true, ..precautions };
        if !repeats && !left_the_copy {
            // Only a short wait for a lock is the harness's own doing.
            if stop.error() != Some(ErrorKind::Busy) || precautions.dead_writer {
                return Err(stop.intermittent());
            }
        } else if !precautions.dead_writer
            && check_quickly(cx, recorded, &state, without_writer).is_ok()
        {
            Precautions::add(cx, |it| it.dead_writer = true);
        } else {
            Precautions::add(cx, |it| it.original_path = true);
        }
    }
    Err(Stop::unexercised(
        "crash states fail in a process that has opened others, but not in a new one",
    ))
}

/// Judges a state where it was recorded. `suspected` is how it has failed twice in a copy.
fn confirm(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    suspected: Option<&Stop>,
) -> Verdict {
    let (confirmed, timeout) = (cx.store.state::<Confirmed>(), cx.run.settings.timeout);
    // An error may come of a lock that names the recorded process, so its line must be the same too.
    let id = |stop: &Stop| {
        let it = stop.failure().filter(|it| it.breakdown.is_none() && !stop.is_costly())?;
        let place = it.evidence.raised_at.as_deref().or((!stop.ends_in_an_error()).then_some(""))?;
        Some(format!("{} {place}", it.id()))
    };
    let is_known = |stop: &Stop| id(stop).is_some_and(|id| confirmed.0.locked().contains(&id));
    if suspected.is_some_and(is_known)
        && let Err(stop) = check(cx, recorded, state, &cx.transport()?, true, timeout)
        && is_known(&stop)
    {
        return Err(stop.explained(CONFIRMED));
    }
    (recorded.kill_writer)();
    check(cx, recorded, state, &Transport::Process(cx.new_process()?), true, timeout).map_err(
        |stop| {
            confirmed.0.locked().extend(id(&stop));
            stop.explained(CONFIRMED)
        },
    )
}

/// Judges the states in a process that stays up. A failure is not yet confirmed.
fn judge_quickly(
    cx: &Context,
    recorded: &Recorded,
    sample: Sample,
    precautions: Precautions,
) -> Verdict {
    prepare(cx, recorded, precautions)?;
    let shareable = if precautions.original_path { 0 } else { sample.count };
    workers::try_each(cx, shareable, sample.states, |cx, state| {
        if cx.store.state::<Judged>().0.locked().insert(state.content_hash()) {
            cx.run.crash_states.fetch_add(1, Ordering::Relaxed);
        }
        check_quickly(cx, recorded, &state, precautions)
    })
}

/// Comes before any quick check of a recording's states.
pub(super) fn prepare(cx: &Context, recorded: &Recorded, precautions: Precautions) -> Verdict {
    if precautions.dead_writer {
        (recorded.kill_writer)();
    }
    // A store that follows an absolute path must not find the uncrashed files there.
    storage(cx).erase(&recorded.scratch)
}

/// Whether the store recovers from the state, where it was recorded. No failure is confirmed.
pub(crate) fn passes_in_place(cx: &Context, recorded: &Recorded, state: &CrashState) -> bool {
    check_quickly(cx, recorded, state, Precautions { original_path: true, ..Precautions::of(cx) })
        .is_ok()
}

/// Each state gets a path of its own if it can, or a cache that is keyed by path could hide a loss.
pub(super) fn check_quickly(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    precautions: Precautions,
) -> Verdict {
    check(
        cx,
        recorded,
        state,
        &cx.transport()?,
        precautions.original_path,
        precautions.patience(cx),
    )
}

fn check(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    transport: &Transport,
    in_place: bool,
    patience: Duration,
) -> Verdict {
    let attempt = |retry: &str| {
        let mut executor = Executor::from(
            Start::after(cx, recorded, state, in_place)?.driver(cx, transport.clone()),
        );
        executor.driver.link.patience = patience;
        executor.run(match &recorded.stage_of(state).known.scenario {
            Some(it) => format!("connect; {}", vec!["turn"; it.turns_left()].join("; reconnect; ")),
            None => format!("connect; audit; {retry}; {}", carry_on(recorded.sessions())),
        })
    };
    // A repeat of the interrupted step may remove a leftover that would break other work, so the
    // state is judged both with that repeat and without it.
    let verdict = attempt("")
        .and_then(|()| retry(recorded.stage_of(state)).map_or(Ok(()), |it| attempt(&it)));
    verdict.map_err(|stop| {
        explain::crash(stop, recorded, state).amend(|it| it.crash = Some(Arc::new(state.clone())))
    })
}

/// The step that a caller would send again after a crash.
fn retry(stage: &Stage) -> Option<String> {
    match stage.request.call().filter(|_| stage.outcome.is_none())? {
        Call::Fork { .. } | Call::Delete { .. } => Some(stage.text.clone()),
        // Shorter than the first, to show a leftover file that is not truncated.
        Call::Import { session, .. } => Some(format!("import {session} again")),
        _ => None,
    }
}

/// The steps that show that each session can be written to, and that all outlasts another reopen.
pub(crate) fn carry_on<'s>(sessions: impl IntoIterator<Item = &'s str>) -> String {
    let writes: String =
        sessions.into_iter().map(|id| format!("create {id}; commit {id} next;")).collect();
    writes + "reconnect; audit"
}
