//! What a store did wrong after a file call failed. The same script must pass without that fault.

use sessionproof_faults::{Call, CallKind, Crashes, Event, Fault};

use super::{call_at, interruptions, named, noun};
use crate::harness::Verdict;
use crate::report::Diagnosis;
use crate::rules::crash::recorded::Stage;
use crate::rules::crash::script::Strike;
use crate::rules::crash::trials::Trials;

const PROOF: &str = "The same history passes when that call succeeds.";

/// How the store went on from the fault, if it acknowledged the request all the same.
pub(in crate::rules::crash) fn glossed_over(
    events: &[Event],
    stages: &[Stage],
) -> Option<Diagnosis> {
    let is_struck = |call: &Call| call.injected().is_some();
    let first = (0..events.len()).find(|at| call_at(events, *at).is_some_and(is_struck))?;
    let calls: Vec<_> = (first..).map_while(|at| call_at(events, at)).collect();
    let Event::Mark(answer) = events.get(first + calls.len())? else { return None };
    if stages[*answer as usize].outcome != Some("ok") {
        return None;
    }
    let last = calls.iter().rposition(|call| is_struck(call))?;
    let (call, name) = (calls[last], named(calls[last]));
    let again =
        calls[last + 1..].iter().find(|it| (it.kind(), it.path()) == (call.kind(), call.path()));
    let diagnosis = match (call.error(), again) {
        (Some(_), None) => {
            let title = format!("A request is acknowledged although its {} failed.", noun(call));
            Diagnosis::new("error-ignored", title, format!("pass on the error of {name}."))
        }
        (Some(_), Some(_)) if call.kind() == CallKind::Sync => {
            let title = "A failed sync is tried again, and its success is trusted.";
            let fix = format!("pass on the error of {name}, or write the data again.");
            Diagnosis::new("sync-retried", title, fix)
        }
        (None, None) => {
            let title = "A write that stored only some of its bytes is taken for complete.";
            Diagnosis::new("short-write", title, format!("check the count that {name} returns."))
        }
        (None, Some(again)) if again.bytes().starts_with(call.bytes()) => {
            let title = "After a short write, the bytes that were stored are written again.";
            Diagnosis::new("short-write", title, format!("go on from where {name} stopped."))
        }
        _ => return None,
    };
    Some(diagnosis.at(call.location()).proved_by(PROOF))
}

/// Why a request that failed did harm, if it just stopped where a crash does harm too. `control` is
/// the recording without the strike, which was for the step at `position`.
pub(in crate::rules::crash) fn left_behind(
    control: &mut Trials,
    position: usize,
    strike: Strike,
) -> Verdict<Option<Diagnosis>> {
    let recording = control.recorded.recording.clone();
    let spans = control.recorded.spans().filter(|(stage, _)| stage.step == position);
    let calls = spans
        .flat_map(|(_, points)| points)
        .filter_map(|point| Some((point, call_at(recording.events(), point)?)));
    let mut exposed = calls.filter(|(_, it)| it.number().is_some() && it.can_suffer(strike.fault));
    let Some((point, _)) = exposed.nth(strike.spared) else { return Ok(None) };
    drop(exposed);
    let is_short = matches!(strike.fault, Fault::Short | Fault::ShortThenNoSpace);
    let states = recording.states(Crashes::process().starting_at(point));
    let alike = states.take_while(|it| it.point() == point).take(if is_short { 8 } else { 1 });
    let failing = control.failing(alike)?;
    failing.first().map_or(Ok(None), |it| interruptions::diagnose(control, &it.state))
}
