//! What a store did wrong after a file call failed. The same script must pass without that fault.

use sessionproof_faults::{Call, CallKind, Event};

use crate::engine::calls::{call_at, named, noun, site};
use crate::engine::recorded::Recorded;
use crate::report::Diagnosis;

const PROOF: &str = "The same history passes when that call succeeds.";

/// How the store went on from the fault, if it acknowledged the request all the same. Where
/// different calls failed, any of them may be innocent, so none is named.
pub(in crate::engine) fn diagnose(recorded: &Recorded) -> Option<Diagnosis> {
    let (events, first) = (recorded.recording.events(), recorded.first_fault()?);
    let calls: Vec<_> = (first..).map_while(|at| call_at(events, at)).collect();
    let Event::Mark(answer) = events.get(first + calls.len())? else { return None };
    // After a failure, a store may go on without removing the file that failed, or an empty lock.
    let tidies_up = |it: &Call| {
        let met = |kind| {
            recorded
                .recording
                .calls()
                .any(|other| (other.kind(), other.path()) == (kind, it.path()))
        };
        let is_a_lock = met(CallKind::Create) && !met(CallKind::Write);
        it.kind() == CallKind::Unlink
            && calls[0].kind() != CallKind::Unlink
            && (it.path() == calls[0].path() || is_a_lock)
    };
    let has_failed = |it: &Call| it.injected().is_some() && !tidies_up(it);
    let last = calls.iter().rposition(|call| has_failed(call))?;
    let (call, name) = (calls[last], named(calls[last]));
    let is_same = |it: &Call| (it.kind(), it.path()) == (call.kind(), call.path());
    let is_alone = recorded.recording.calls().all(|it| !has_failed(it) || is_same(it));
    // To go on when a draft or a lock cannot be removed is right.
    let made_it = |it: &Call| it.kind() != CallKind::Unlink && it.path() == call.path();
    let is_clean_up = call.kind() == CallKind::Unlink && recorded.calls(0..first).any(made_it);
    if !recorded.stages[*answer as usize].is_acknowledged() || !is_alone || is_clean_up {
        return None;
    }
    // Once it is renamed or made anew, the name is another file's.
    let keeps_the_name = |it: &&&Call| {
        it.path() != call.path()
            || is_same(it)
            || !matches!(it.kind(), CallKind::Rename | CallKind::Create)
    };
    let again = calls[last + 1..].iter().take_while(keeps_the_name).find(|it| is_same(it));
    let diagnosis = match (call.error(), again) {
        (Some(_), None) if call.kind() == CallKind::Read => {
            let title = "A read that failed is taken for the end of the data, or for no data.";
            Diagnosis::new("read-error-ignored", title, format!("pass on the error of {name}."))
        }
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
    Some(diagnosis.at(call.location(), site(call)).proved_by(PROOF))
}
