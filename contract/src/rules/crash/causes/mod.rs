//! What a recording shows about why its crash states fail. Each cause rests on a comparison: the
//! same recording with one more sync, the crash a call earlier or later, or the call not failing.

pub(super) mod failed_calls;
pub(super) mod interruptions;
pub(super) mod syncs;

use sessionproof_faults::{Call, Event};

/// A call as a sentence names it, such as "the rename at store.py:33".
fn named(call: &Call) -> String {
    match call.location() {
        Some(location) => format!("the {} at {location}", noun(call)),
        None => format!("the {} of {}", noun(call), super::explain::brief(call.path())),
    }
}

fn noun(call: &Call) -> &'static str {
    use sessionproof_faults::CallKind::{
        Create, Link, Mkdir, Rename, Sync, Truncate, Unlink, Write,
    };
    match call.kind() {
        Write => "write",
        Sync => "sync",
        Create | Mkdir => "creation",
        Rename => "rename",
        Truncate => "truncation",
        Unlink => "removal",
        Link => "link",
        _ => "change",
    }
}

fn call_at(events: &[Event], index: usize) -> Option<&Call> {
    if let Event::Call(call) = events.get(index)? { Some(call) } else { None }
}

fn is_mark(event: &Event) -> bool {
    matches!(event, Event::Mark(_))
}
