//! Every state that a store could be in, and how each answer narrows them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::kinds::{session_reads, writes};
use super::rows::Mismatch;
use super::session::{self, World, merge};
use crate::layer::table::Op;
use crate::layer::{Call, Reply};
use crate::{Capability, Claims, Durability, Entry, Error, ErrorKind, Place, Result};

/// Which errors a step may end in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tolerance {
    /// Only those that the contract prescribes.
    Strict,
    /// Any, since the input is awkward. What it returns must still be right.
    AnyError,
    /// Any but `not_found` from a read, which a caller takes for an empty session.
    AfterAFault,
}

impl Tolerance {
    /// What it comes to for this answer.
    fn of(self, call: &Call, result: &Result<Reply>) -> Self {
        let finds_nothing = result.as_ref().is_err_and(|it| it.kind() == ErrorKind::NotFound);
        match self {
            _ if result.as_ref().is_err_and(|it| it.wrong_answer().is_some()) => Self::Strict,
            Self::AfterAFault if finds_nothing && !call.is_write() => Self::Strict,
            Self::AfterAFault => Self::AnyError,
            other => other,
        }
    }
}

/// What one session id could hold.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    /// The states that a read could show now. Never empty.
    pub(super) live: Vec<World>,
    /// States that a failed write could have left. A live read may hide one that recovery reveals.
    pub(super) doubted: Vec<World>,
    /// Earlier states that a crash could go back to, because later writes await acknowledgement.
    pub(super) unacknowledged: Vec<World>,
    /// A write to it succeeded, or may have.
    pub(super) written: bool,
}

impl Default for Slot {
    fn default() -> Self {
        Self {
            live: vec![World::Missing],
            doubted: Vec::new(),
            unacknowledged: Vec::new(),
            written: false,
        }
    }
}

/// Every state that a store could be in, given all it has answered.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(super) claims: Claims,
    pub(super) owner: String,
    /// The sessions of `owner`.
    pub(super) slots: BTreeMap<String, Slot>,
    pub(super) other_owners: BTreeMap<String, BTreeMap<String, Slot>>,
    pub(super) expects_crashes: bool,
    pub(super) forks_rename: bool,
    /// What the latest empty commit said the session's next number is, if nothing came since.
    pub(super) promised: Option<(String, u64)>,
    /// The sessions that had an empty commit since the last write to any. One counter may serve them all.
    pub(super) undisturbed: BTreeSet<String>,
}

impl Model {
    pub fn new(claims: Claims) -> Self {
        Self {
            claims,
            owner: Place::DEFAULT_OWNER.to_owned(),
            slots: BTreeMap::new(),
            other_owners: BTreeMap::new(),
            expects_crashes: false,
            forks_rename: false,
            promised: None,
            undisturbed: BTreeSet::new(),
        }
    }

    /// Another release of the store takes over its data.
    pub fn adopt(&mut self, claims: &Claims) {
        self.claims.clone_from(claims);
    }

    /// Keeps the states that a crash could go back to, which costs memory for each write.
    pub fn expect_crashes(&mut self) {
        self.expects_crashes = true;
    }

    /// Judges an answer, and moves on. After a mismatch the model is as it was.
    pub fn observe(
        &mut self,
        call: &Call,
        result: &Result<Reply>,
        tolerance: Tolerance,
    ) -> Result<(), Mismatch> {
        let tolerance = tolerance.of(call, result);
        if let Some(session) = call.session() {
            let tolerance = if self.trespasses(call) { Tolerance::AnyError } else { tolerance };
            return self.observe_session(session, call, result, tolerance);
        }
        let reply = match result {
            Ok(reply) => reply,
            Err(_) if tolerance == Tolerance::AnyError => return Ok(()),
            Err(_) => return Err(Mismatch::expected("ok")),
        };
        match call.op() {
            Op::List {} => return self.observe_list(reply),
            Op::ListPage { page } => return self.observe_page(page, reply),
            Op::Flush {} if self.claims.durability < Durability::Process => {}
            Op::Flush {} | Op::Disconnect {} => {
                self.slots.values_mut().for_each(|slot| slot.unacknowledged.clear());
            }
            session_reads!() | writes!() => unreachable!("it names a session"),
        }
        Ok(())
    }

    /// The call was made, and the store died before it answered.
    pub fn interrupted(&mut self, call: &Call) {
        let judged = self.observe(call, &Err(Error::io("interrupted")), Tolerance::AnyError);
        debug_assert!(judged.is_ok(), "any error is tolerated");
    }

    /// The store was closed and opened again.
    pub fn reconnected(&mut self) {
        self.promised = None;
        for slot in self.slots.values_mut() {
            // Nothing is left unacknowledged, unless the disconnect failed.
            merge(&mut slot.live, std::mem::take(&mut slot.unacknowledged));
            merge(&mut slot.live, slot.doubted.clone());
        }
    }

    /// The store died and was opened again. What it shows from here on is settled.
    pub fn recovered(&mut self) {
        self.reconnected();
        self.slots.values_mut().for_each(|slot| slot.doubted.clear());
    }

    /// The process that died may not have synced what it left, so a read settles nothing after all.
    pub fn unsettle(&mut self) {
        self.slots.values_mut().for_each(|slot| slot.doubted.clone_from(&slot.live));
    }

    /// Stops judging a session, such as one whose file was damaged on purpose.
    pub fn forget(&mut self, session: &str) {
        let slot = Slot { live: vec![World::Unspecified], written: true, ..Slot::default() };
        self.slots.insert(session.to_owned(), slot);
    }

    pub(super) fn claims(&self) -> &Claims {
        &self.claims
    }

    /// Writes to other sessions come between, and one counter may serve them all.
    pub(super) fn forget_next_numbers(&mut self) {
        self.promised = None;
        self.undisturbed.clear();
    }

    pub(super) fn agrees_on(&self, other: &Self, sessions: &BTreeSet<&str>) -> bool {
        (&self.promised, &self.undisturbed) == (&other.promised, &other.undisturbed)
            && sessions.iter().all(|id| self.slots.get(*id) == other.slots.get(*id))
    }

    /// Drops the states whose log does not lead to this one, and says whether any is left.
    pub(super) fn keep_prefixes_of(&mut self, session: &str, log: &[&str]) -> bool {
        let leads_to_it = |it: &session::Session| {
            it.entries.len() <= log.len() && it.entries.iter().zip(log).all(|(it, id)| it.id == *id)
        };
        self.slots.get_mut(session).is_none_or(|slot| {
            slot.live.retain(|world| world.session().is_none_or(leads_to_it));
            !slot.live.is_empty()
        })
    }

    /// Takes entries out of the log that are stored, and not visible yet.
    pub(super) fn hide(&mut self, session: &str, ids: &HashSet<String>) {
        for world in self.slots.get_mut(session).into_iter().flat_map(|slot| &mut slot.live) {
            if let (World::Present(it), false) = (world, ids.is_empty()) {
                std::sync::Arc::make_mut(it).entries.retain(|entry| !ids.contains(&entry.id));
            }
        }
    }

    /// The ids that were ever written to.
    pub fn sessions(&self) -> impl Iterator<Item = &str> {
        let judged = |slot: &Slot| !slot.live.contains(&World::Unspecified);
        self.slots.iter().filter(move |(_, slot)| judged(slot)).map(|(id, _)| id.as_str())
    }

    /// The number of states that the session could be in.
    pub fn states_of(&self, session: &str) -> usize {
        self.worlds(session).len()
    }

    /// Whether the session exists in every state it could be in.
    pub fn exists(&self, session: &str) -> bool {
        self.worlds(session).iter().all(|world| world.session().is_some())
    }

    /// The latest entry that the session certainly has.
    pub fn last_entry(&self, session: &str) -> Option<&Entry> {
        self.certain_entries(session).next_back()
    }

    /// The entries that the session has in every state that it could be in.
    pub fn certain_entries(&self, session: &str) -> impl DoubleEndedIterator<Item = &Entry> {
        let worlds = self.worlds(session);
        let everywhere = move |entry: &&Entry| {
            worlds[1..]
                .iter()
                .all(|world| world.session().is_some_and(|it| it.entry(&entry.id).is_some()))
        };
        let first = worlds.first().and_then(World::session);
        first.into_iter().flat_map(|it| &it.entries).map(|entry| &**entry).filter(everywhere)
    }

    /// The ids of the session's log, in one of the states that it could be in.
    pub fn entry_ids(&self, session: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
        let session = self.worlds(session).first().and_then(World::session);
        session.into_iter().flat_map(|it| &it.entries).map(|entry| entry.id.as_str())
    }

    /// The number of the entry or usage row with this id.
    pub fn seq_of(&self, session: &str, id: &str) -> Option<u64> {
        let session = self.worlds(session).first()?.session()?;
        let row = || session.usage.iter().find(|row| row.id == id)?.seq;
        session.entry(id).map_or_else(row, |entry| entry.seq)
    }

    pub(super) fn worlds(&self, session: &str) -> &[World] {
        self.slots.get(session).map_or(&[World::Missing], |slot| &slot.live)
    }

    fn observe_session(
        &mut self,
        id: &str,
        call: &Call,
        result: &Result<Reply>,
        tolerance: Tolerance,
    ) -> Result<(), Mismatch> {
        let unknown = matches!(result, Err(error) if !error.kind().is_refusal());
        let tolerated = result.is_err() && tolerance == Tolerance::AnyError;
        let before = self.worlds(id).to_vec();
        let mut after = if tolerated && !(unknown && call.is_write()) {
            before.clone()
        } else if tolerated {
            self.partial_outcomes(&before, call)
        } else {
            self.outcomes(&before, call, result)?
        };
        let in_part = self.may_refuse_in_part(call, result);
        if in_part {
            merge(&mut after, self.accepted_prefixes(&before, call));
        }
        // The harness creates such a session for a commit, which may then fail.
        let lazy = self.claims.has(Capability::LazySessions) && matches!(call, Call::Commit { .. });
        if lazy && after.contains(&World::Missing) {
            merge(&mut after, [session::Session::default().into()]);
        }
        if !call.is_write() {
            if let Some(slot) = self.slots.get_mut(id) {
                slot.live = after;
            }
            return Ok(());
        }
        self.promised = match result {
            Ok(Reply::Committed(Some(receipt))) if receipt.seqs.is_empty() => {
                Some((id.to_owned(), receipt.first))
            }
            _ => None,
        };
        if self.promised.is_some() {
            self.undisturbed.insert(id.to_owned());
        } else if result.is_ok() || unknown || in_part {
            self.undisturbed.clear();
        }
        let changed =
            result.is_ok() && after.iter().all(|new| before.iter().all(|old| !new.same_data(old)));
        let defers =
            self.claims.has(Capability::Flush) || self.claims.durability < Durability::Process;
        let undone = (changed && defers && self.expects_crashes)
            .then(|| self.partial_outcomes(&before, call));
        let slot = self.slots.entry(id.to_owned()).or_default();
        slot.written |= result.is_ok() || unknown || in_part;
        if unknown || in_part {
            merge(&mut slot.doubted, after.clone());
        } else if let Some(undone) = undone {
            merge(&mut slot.unacknowledged, std::mem::take(&mut slot.doubted));
            merge(&mut slot.unacknowledged, undone);
        } else if changed || (result.is_ok() && !defers && matches!(call, Call::Delete { .. })) {
            slot.doubted.clear();
        } else if result.is_ok() && !defers && matches!(call, Call::Create { .. }) {
            slot.doubted.retain(|world| *world != World::Missing);
        }
        slot.live = after;
        Ok(())
    }
}
