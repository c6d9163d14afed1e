//! Edits, metadata, pages and owners.

mod base;
mod history;
mod interrupted;
mod metadata;
mod owners;

use std::time::Duration;

use sessionproof::layer::Call;

use super::plant::{self, Draft};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let tables = [history::defects, metadata::defects, owners::defects, interrupted::defects];
    tables.iter().flat_map(|table| table()).collect()
}

fn defect(name: &'static str, rules: &'static [&'static str], description: &'static str) -> Draft {
    plant::defect(name, rules, description).based_on(("editable-journal", base::editable()))
}

/// Whether the call changes the entries that a log already has.
fn edits_the_log(call: &Call) -> bool {
    matches!(
        call,
        Call::Pop { .. } | Call::Rewind { .. } | Call::Update { .. } | Call::Compact { .. }
    )
}

/// The same call, to another session.
fn sent_to(call: &Call, other: &str) -> Call {
    let mut call = call.clone();
    if let Call::Pop { session }
    | Call::Rewind { session, .. }
    | Call::Update { session, .. }
    | Call::Compact { session, .. }
    | Call::Annotate { session, .. } = &mut call
    {
        other.clone_into(session);
    }
    call
}

/// The time between a read and the write that depends on it, in which a rival gets its turn.
fn work_a_while() {
    std::thread::sleep(Duration::from_millis(10));
}
