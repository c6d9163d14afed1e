//! Executing a whole plan, and making sure of a wrong answer under the recorder.

use sessionproof_faults::NotMeasured;

use super::causes::swallowed;
use super::executor::Executor;
use super::explain;
use super::plan::{Origin, Plan, Sampling};
use super::recorded::Recorded;
use super::start::Precautions;
use super::storage::storage;
use crate::ErrorKind;
use crate::harness::{Context, Verdict};

/// Executes the plan, and gives its recording. After a wrong answer, it runs again in a new process.
pub(crate) fn execute(cx: &Context, plan: &Plan) -> Verdict<Option<Recorded>> {
    if !plan.is_recorded() {
        return execute_once(cx, plan);
    }
    let was_harmed = storage(cx).has_suffered_faults(cx, plan.records_reads)?;
    let taken = Precautions::of(cx);
    let first = match attempt(cx, plan, taken, false) {
        Err(stop) if stop.is_failure() && !stop.is_hang() => stop,
        // A store that follows an absolute path out of a copy leaves nothing there to measure.
        Err(stop) if stop.is_not_measured() && matches!(plan.origin, Origin::Crash(_)) => stop,
        other => return other,
    };
    // What a crash left may hold the path, or the id of the process, that the first attempt had.
    let is_chance = !matches!(plan.origin, Origin::Crash(_))
        || (first.is_failure()
            && first.error() != Some(ErrorKind::Busy)
            && attempt(cx, plan, taken, false).is_ok());
    if let Origin::Crash(crashed) = &plan.origin {
        (crashed.recorded.kill_writer)();
    }
    storage(cx).renew_writer(cx, plan.records_reads)?;
    let recorded = attempt(cx, plan, Precautions::ALL, true)?;
    if is_chance && !was_harmed {
        return Err(first.intermittent());
    } else if is_chance {
        // A process may stay broken after a failed call, so this is no fault of the store.
        cx.store.holdings.note(format!(
            "{} went wrong once in a process that had been given I/O errors in another folder, and not in a new process",
            cx.run.rule_id
        ));
    }
    Ok(recorded)
}

/// The same, but a wrong answer is not confirmed.
pub(super) fn execute_once(cx: &Context, plan: &Plan) -> Verdict<Option<Recorded>> {
    attempt(cx, plan, Precautions::of(cx), false)
}

fn attempt(
    cx: &Context,
    plan: &Plan,
    precautions: Precautions,
    is_last: bool,
) -> Verdict<Option<Recorded>> {
    let mut executor = Executor::with_precautions(cx, plan, precautions)?;
    let played = executor.play(&plan.steps);
    let (recorded, refused_call) = (executor.take_the_recording(), executor.refused_call);
    drop(executor);
    let Err(stop) = played else {
        return match (recorded, plan.sampling) {
            (None, _) | (Some(Err(_)), Sampling::None) => Ok(None),
            (Some(recorded), _) => finished(plan, recorded?).map(Some),
        };
    };
    // Wrong rows are never the result of a refused call, and an error may be.
    if let Some(call) = refused_call.filter(|_| is_last && stop.ends_in_an_error()) {
        let mut untraced = Executor::with_precautions(cx, plan, precautions)?;
        untraced.is_traced = false;
        if untraced.play(&plan.steps).is_ok() {
            return Err(NotMeasured::Refused(call).into());
        }
    }
    Err(match recorded {
        Some(Err(cause @ (NotMeasured::OtherDevice(_) | NotMeasured::Obstructed(_)))) => {
            cause.into()
        }
        Some(Ok(recorded)) => explain::wrong_answer(stop, &recorded)
            .amend(|failure| failure.suspicion = swallowed::diagnose(&recorded)),
        _ => stop,
    })
}

fn finished(plan: &Plan, mut recorded: Recorded) -> Verdict<Recorded> {
    if plan.unusual_only {
        recorded.judge_only_unusual_steps(&mut Default::default());
    }
    if let Origin::Crash(first) = &plan.origin
        && first.is_unsynced
    {
        recorded.recording =
            recorded.recording.following(&first.recorded.recording, first.state.point())?;
    }
    Ok(recorded)
}
