//! The claims without which a rule cannot run, by name.

use super::{Action, Step};
use crate::layer::Call;
use crate::{Capability, Data, Durability, Write, Writers};

/// The harness can trace the store's system calls.
pub(crate) const RECORDER: &str = "recorder";
/// The harness can start the store in a process of its own.
pub(crate) const NEW_PROCESS: &str = "new-process";
/// The user gave a corpus.
pub(crate) const CORPUS: &str = "corpus";
/// The user asked for a thorough run.
pub(crate) const THOROUGH: &str = "thorough";

/// Whether a store can claim this.
pub(crate) fn is_claim(name: &str) -> bool {
    name.parse::<Capability>().is_ok()
        || name.parse::<Durability>().is_ok()
        || name == Writers::Many.name()
}

pub(super) fn is_known(name: &str) -> bool {
    is_claim(name) || [RECORDER, NEW_PROCESS, CORPUS, THOROUGH].contains(&name)
}

/// What a step needs by its nature, so that no call is made that the claims do not cover.
pub(crate) fn of_step(step: &Step) -> Vec<&'static str> {
    let restart = Durability::Restart.name();
    match step.outline() {
        Ok(Action::Reconnect) => vec![restart],
        Ok(Action::Restart) => vec![restart, NEW_PROCESS],
        Ok(Action::Kill) => vec![Durability::Process.name(), NEW_PROCESS],
        Ok(Action::Switch(_)) => vec![restart, Writers::Many.name()],
        // Where the first commit creates a session, a plain `create` is left out.
        Ok(Action::Call(Call::Create { .. })) if step.expected.is_none() => Vec::new(),
        Ok(Action::Call(call)) => of_call(&call).into_iter().map(Capability::name).collect(),
        Err(_) => Vec::new(),
    }
}

fn of_call(call: &Call) -> Vec<Capability> {
    vec![match call {
        Call::Commit { writes, expected_seq, .. } => {
            let conditional = expected_seq.map(|_| Capability::ConditionalCommit);
            return writes.iter().filter_map(of_write).chain(conditional).collect();
        }
        Call::Entries { .. } | Call::Disconnect {} => return Vec::new(),
        Call::Create { .. } | Call::Open { .. } => Capability::Lifecycle,
        Call::List {} => Capability::Listing,
        Call::Delete { .. } => Capability::Delete,
        Call::Fork { point: None, .. } => Capability::Fork,
        Call::Fork { .. } => Capability::ForkAt,
        Call::Export { .. } | Call::Import { .. } => Capability::Transfer,
        Call::Locate { .. } => Capability::LogFile,
        Call::Value { .. } | Call::Values { .. } => Capability::Values,
        Call::Elements { .. } => Capability::Lists,
        Call::Usage { .. } | Call::Totals { .. } => Capability::Usage,
        Call::Projection { .. } => Capability::Projections,
        Call::Alarm { .. } => Capability::Alarms,
        Call::Entry { .. } | Call::Scan { .. } | Call::Branch { .. } => Capability::Scans,
        Call::Flush {} => Capability::Flush,
    }]
}

fn of_write(write: &Write) -> Option<Capability> {
    Some(match write {
        Write::Entry(_) => return None,
        Write::SetValue { data: Data::Bytes(_), .. } => Capability::BinaryValues,
        Write::SetValue { .. } | Write::DeleteValue { .. } => Capability::Values,
        Write::AppendElement { .. } | Write::DeleteList { .. } => Capability::Lists,
        Write::Usage(_) => Capability::Usage,
        Write::Projection(_) => Capability::Projections,
        Write::Alarm { .. } => Capability::Alarms,
    })
}
