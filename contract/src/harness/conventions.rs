//! Going on where a store follows another convention than the steps assume.
//!
//! A store may declare such a convention. If it does not, one rule fails for it, and the others
//! adapt all the same, so that the difference hides no real fault.

use std::sync::OnceLock;

use super::{Context, Driver, Link, Verdict};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::spec::{Action, Step};
use crate::{Capability, Entry, Error, ErrorKind, Result, Write};

/// What a store was seen to do.
#[derive(Default)]
struct Seen {
    keeps_values: OnceLock<bool>,
    renames_forks: OnceLock<bool>,
}

impl Context<'_> {
    /// Whether a commit of several writes reaches the store as that many commits.
    pub fn splits_commits(&self) -> bool {
        // A receipt has one time for the whole commit.
        self.claims().has(Capability::OneWrite) && !self.claims().has(Capability::Seq)
    }

    /// A trial that fails in any other way shows no convention. Other rules report that failure.
    fn follows(
        &self,
        claim: Capability,
        seen: &OnceLock<bool>,
        trial: fn(&mut Driver) -> Verdict<bool>,
    ) -> bool {
        self.claims().has(claim)
            || seen.get().copied().unwrap_or_else(|| {
                // Outside the cell's lock, so that a trial that hangs holds up no other rule.
                let shown = self.fast_driver().and_then(|mut driver| trial(&mut driver));
                *seen.get_or_init(|| shown.unwrap_or(false))
            })
    }
}

impl Driver<'_> {
    /// Makes a call as it is written, and records it, without judging the answer.
    pub fn try_unadapted(&mut self, line: &str) -> Verdict<Result<Reply>> {
        let step = super::driver::parse(line)?;
        let Ok(Action::Call(call)) = step.resolve(&mut self.known.memory, &self.known.model) else {
            return Err(super::Stop::Trouble(format!("`{line}` is not a call")));
        };
        let result = self.link.call(line, &call)?;
        self.link.history.step(line, crate::history::Outcome::of(&result));
        Ok(result)
    }

    /// Whether the store answers `unsupported` to the deletion of a value.
    pub fn refuses_to_delete_values(&mut self) -> Verdict<bool> {
        self.steps("create s1\ncommit s1 e1 set(ui k 1)")?;
        let result = self.try_unadapted("commit s1 unset(ui k)")?;
        Ok(result.is_err_and(|error| error.kind() == ErrorKind::Unsupported))
    }

    /// Whether a fork has as many entries as its source, and none with the same id.
    pub fn renames_the_entries_of_a_fork(&mut self) -> Verdict<bool> {
        if !self.can(Capability::Fork) {
            return Ok(false);
        }
        self.steps("create s1\ncommit s1 e1 e2")?;
        let _ = self.try_unadapted("fork s1 s2")?;
        let is_new = |entry: &Entry| !["e1", "e2"].contains(&&*entry.id);
        let read = self.try_unadapted("entries s2")?;
        Ok(matches!(read, Ok(Reply::Entries(log)) if log.len() == 2 && log.iter().all(is_new)))
    }

    /// The step with the ids that its session's entries have now.
    pub(super) fn with_current_ids(&mut self, step: &Step) -> Option<Step> {
        let session = step.subject()?;
        if self.known.model.awaits_ids(&session) && self.link.is_connected() {
            // If this read is wrong, so is the next that is judged.
            let read = Call::Entries { session: session.clone() };
            let result = self.link.try_call("entries", &read);
            let _ = self.known.model.observe(&read, &result, Tolerance::Strict);
        }
        Some(step.with_ids(self.known.model.new_ids(&session)?))
    }

    /// Fits a call, or the model's view of it, to the store's conventions.
    pub fn adapt(&mut self, call: &mut Call) {
        let (cx, seen) = (self.link.cx, self.link.cx.store.state::<Seen>());
        let deletes = |write: &Write| matches!(write, Write::DeleteValue { .. });
        match call {
            Call::Commit { writes, .. }
                if writes.iter().any(deletes)
                    && cx.follows(Capability::PermanentValues, &seen.keeps_values, |it| {
                        it.refuses_to_delete_values()
                    }) =>
            {
                writes.retain(|write| !deletes(write));
                cx.run.remark("no value was deleted, since the store cannot".to_owned());
            }
            Call::Fork { .. }
                if cx.follows(Capability::ForkNewIds, &seen.renames_forks, |it| {
                    it.renames_the_entries_of_a_fork()
                }) =>
            {
                self.known.model.let_forks_rename();
            }
            _ => return,
        }
        self.known.departed = true;
    }
}

impl Link<'_> {
    /// Makes a commit in the way that the store's claims call for.
    pub(super) fn commit(&mut self, text: &str, session: &str, call: &Call) -> Result<Reply> {
        if let [first, rest @ ..] = &one_by_one(call, self.cx).unwrap_or_default()[..] {
            let reply = self.commit(text, session, first)?;
            let next = |_, call| self.try_exactly(text, call).map_err(after_earlier_writes);
            return rest.iter().try_fold(reply, next);
        }
        match self.try_exactly(text, call) {
            // The store may have forgotten a session that had no entries yet.
            Err(error)
                if error.kind() == ErrorKind::NotFound && self.cx.can(Capability::LazySessions) =>
            {
                self.try_exactly(text, &Call::Create { session: session.to_owned() })?;
                self.try_exactly(text, call)
            }
            result => result,
        }
    }
}

/// Under `one-write`, a commit of several writes as that many commits.
fn one_by_one(call: &Call, cx: &Context) -> Option<Vec<Call>> {
    let Call::Commit { session, writes, expected_seq: None } = call else { return None };
    let single = |write: &Write| Call::Commit {
        session: session.clone(),
        writes: vec![write.clone()],
        expected_seq: None,
    };
    (cx.splits_commits() && writes.len() > 1).then(|| writes.iter().map(single).collect())
}

/// The error of such a commit, when some of its writes were accepted before.
fn after_earlier_writes(error: Error) -> Error {
    match error.kind() {
        // The model knows that these may leave a prefix.
        ErrorKind::Invalid | ErrorKind::AlreadyExists | ErrorKind::Unsupported | ErrorKind::Io => {
            error
        }
        _ => Error::io(error),
    }
}
