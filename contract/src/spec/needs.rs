//! The claims without which a rule cannot run, by name.

use super::{Action, Step};
use crate::layer::Call;
use crate::{Capability, Durability, Writers};

/// The harness can trace the store's system calls.
pub(crate) const RECORDER: &str = "recorder";
/// The harness can start the store in a process of its own.
pub(crate) const NEW_PROCESS: &str = "new-process";
/// The store claims `server`, and the user gave a server to put a relay before.
pub(crate) const RELAY: &str = "relay";
/// The store claims `server`, and the harness can start and kill that server.
pub(crate) const OWN_SERVER: &str = "own-server";
/// The harness can hold a writer: at the relay, or else under the recorder.
pub(crate) const HOLDS: &str = "holds";
/// The user gave a corpus.
pub(crate) const CORPUS: &str = "corpus";
/// The user gave an earlier release, or its frozen data.
pub(crate) const EARLIER_RELEASE: &str = "earlier-release";
/// The scenario is the user's own application.
pub(crate) const OWN_SCENARIO: &str = "own-scenario";
/// The user asked for a thorough run.
pub(crate) const THOROUGH: &str = "thorough";

/// Whether a store can claim this.
pub(crate) fn is_claim(name: &str) -> bool {
    name.parse::<Capability>().is_ok()
        || name.parse::<Durability>().is_ok()
        || name == Writers::Many.name()
}

pub(super) fn is_known(name: &str) -> bool {
    is_claim(name)
        || name == OWN_SCENARIO
        || [RECORDER, NEW_PROCESS, RELAY, OWN_SERVER, HOLDS, CORPUS, EARLIER_RELEASE, THOROUGH]
            .contains(&name)
}

/// What a step needs by its nature, so that no call is made that the claims do not cover.
pub(crate) fn of_step(step: &Step) -> Vec<&'static str> {
    let restart = Durability::Restart.name();
    match step.outline() {
        Ok(Action::Reconnect) => vec![restart],
        Ok(Action::Restart) => vec![restart, NEW_PROCESS],
        Ok(Action::Kill) => vec![Durability::Process.name(), NEW_PROCESS],
        Ok(Action::Switch(_)) => vec![restart, Writers::Many.name()],
        Ok(Action::Owner(_)) => vec![Capability::Owners.name()],
        // Where the first commit creates a session, a plain `create` is left out.
        Ok(Action::Call(Call::Create { .. })) if step.expected.is_none() => Vec::new(),
        Ok(Action::Call(call)) => call.needs().into_iter().map(Capability::name).collect(),
        Err(_) => Vec::new(),
    }
}
