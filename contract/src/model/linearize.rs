//! The checker: is there an order of these operations that agrees with real time, and that the model
//! accepts? It works on one session at a time, or on those that a fork ties together, and remembers
//! the states that it has visited.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::oracle::{Model, Tolerance};
use super::rows::Mismatch;
use crate::layer::{Call, Reply};
use crate::{Capability, Entry, Result, Write};

/// The search gives up after this many states.
const MOST_STATES: usize = 200_000;

/// A call, its answer, and its place in time.
#[derive(Clone, Debug)]
pub(crate) struct TimedCall {
    pub call: Call,
    pub result: Result<Reply>,
    pub tolerance: Tolerance,
    pub began: u64,
    pub ended: u64,
}

pub(crate) enum Violation {
    /// The operation at this position is wrong in the order that came closest.
    At(usize, Mismatch),
    /// The read at this position shows some entries of an atomic commit, and not the others.
    PartOfACommit(usize, Mismatch),
    Undecided,
}

/// Gives the model after the operations. The last `closing` of them are reads by a new connection,
/// made when all others have ended.
pub(crate) fn check(
    model: &Model,
    operations: &[TimedCall],
    closing: usize,
) -> Result<Model, Violation> {
    let (mut model, raced) = (model.clone(), operations.len() - closing);
    let groups = groups(operations);
    if groups.len() > 1 {
        model.forget_next_numbers();
    }
    for sessions in groups {
        let is_own =
            |at: &usize| operations[*at].call.session().is_some_and(|it| sessions.contains(it));
        let (reads, others): (Vec<_>, Vec<_>) = (0..operations.len())
            .filter(is_own)
            .partition(|at| *at < raced && !operations[*at].call.is_write());
        let search = |reads: &[usize]| {
            Search::new(operations, raced, [&others, reads].concat(), &model).run(&model)
        };
        model = search(&reads).or_else(|violation| {
            // What the writes left is graver than what a reader saw, and one read is clearer than all.
            search(&[])?;
            reads.iter().try_for_each(|read| search(&[*read]).map(drop)).and(Err(violation))
        })?;
    }
    for (at, read) in operations.iter().enumerate().skip(raced) {
        if read.call.session().is_none() {
            let judged = model.observe(&read.call, &read.result, read.tolerance);
            judged.map_err(|mismatch| Violation::At(at, mismatch))?;
        }
    }
    Ok(model)
}

/// The sessions, with each fork and its source in one group.
fn groups(operations: &[TimedCall]) -> Vec<BTreeSet<&str>> {
    let mut groups: Vec<BTreeSet<&str>> = Vec::new();
    for TimedCall { call, .. } in operations {
        let mut group: BTreeSet<_> = call.sessions().collect();
        let tied: Vec<_> = groups.extract_if(.., |it| !it.is_disjoint(&group)).collect();
        group.extend(tied.into_iter().flatten());
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

impl TimedCall {
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        let writes = if let Call::Commit { writes, .. } = &self.call { &writes[..] } else { &[] };
        writes.iter().filter_map(|it| if let Write::Entry(entry) = it { Some(entry) } else { None })
    }

    /// The ids that a read of the whole log gave.
    fn log(&self) -> Option<Vec<&str>> {
        let Call::Entries { .. } = self.call else { return None };
        let log = if let Ok(Reply::Entries(log)) = &self.result { &log[..] } else { &[] };
        Some(log.iter().map(|entry| entry.id.as_str()).collect())
    }

    fn is_unknown(&self) -> bool {
        self.call.is_write() && self.result.as_ref().is_err_and(|it| !it.kind().is_refusal())
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.began < other.ended && other.began < self.ended
    }

    /// The commit as one for each of its writes.
    fn split(&self) -> Vec<Self> {
        let Call::Commit { session, writes, .. } = &self.call else { return vec![self.clone()] };
        let piece = |(at, write): (usize, &Write)| {
            let mut result = self.result.clone();
            if let Ok(Reply::Committed(Some(receipt))) = &mut result {
                receipt.seqs = receipt.seqs.get(at).copied().into_iter().collect();
                receipt.first = receipt.seqs.first().copied().unwrap_or(receipt.first);
            }
            let (session, writes) = (session.clone(), vec![write.clone()]);
            Self { call: Call::Commit { session, writes, expected_seq: None }, result, ..*self }
        };
        writes.iter().enumerate().map(piece).collect()
    }
}

/// An operation, or one write of a commit, which takes effect at one instant.
struct Atom {
    /// The position of its operation.
    origin: usize,
    operation: TimedCall,
    /// For a read: the entries of commits under way that it need not show yet, and does not.
    unseen: HashSet<String>,
    splits_a_commit: bool,
}

struct Search<'a> {
    atoms: Vec<Atom>,
    raced: usize,
    /// The closing log of each session that is only added to. Every earlier log is a prefix of it.
    logs: HashMap<&'a str, Vec<&'a str>>,
    sessions: BTreeSet<&'a str>,
    visited: HashMap<Vec<bool>, Vec<Model>>,
    states: usize,
    deepest: Option<(Vec<bool>, Model)>,
}

impl<'a> Search<'a> {
    fn new(operations: &'a [TimedCall], raced: usize, chosen: Vec<usize>, model: &Model) -> Self {
        let own = || chosen.iter().map(|at| (*at, &operations[*at]));
        let mut logs: HashMap<_, _> = (own().filter(|(at, _)| *at >= raced))
            .filter_map(|(_, read)| read.call.session().zip(read.log()))
            .collect();
        for (_, TimedCall { call, .. }) in own().filter(|(_, it)| it.call.is_write()) {
            if !matches!(call, Call::Commit { .. } | Call::Create { .. }) {
                logs.remove(call.session().unwrap_or_default());
            }
        }
        let sessions = own().filter_map(|(_, it)| it.call.session()).collect();
        let (visited, deepest) = Default::default();
        let mut search =
            Self { atoms: Vec::new(), raced, logs, sessions, visited, states: 0, deepest };
        let all: Vec<_> = own().map(|(_, operation)| operation).collect();
        let race_end = operations[..raced].iter().map(|it| it.ended).max().unwrap_or(0);
        for (origin, operation) in own() {
            search.add(
                origin,
                operation,
                &all,
                race_end,
                model.claims().has(Capability::AtomicCommit),
            );
        }
        search
    }

    fn add(
        &mut self,
        origin: usize,
        operation: &TimedCall,
        all: &[&TimedCall],
        race_end: u64,
        is_atomic: bool,
    ) {
        let log = operation.call.session().and_then(|session| self.logs.get(session));
        let place = |entry: &Entry| log?.iter().position(|id| *id == entry.id);
        let places: Vec<_> = operation.entries().filter_map(place).collect();
        // Two transactions may draw their rows' numbers by turns.
        let is_interleaved = places.windows(2).any(|it| it[0] + 1 < it[1]);
        let (mut unseen, mut splits_a_commit) = (HashSet::new(), false);
        if let Some(shown) = operation.log().filter(|_| log.is_some()) {
            let earlier =
                all.iter().filter(|it| it.ended < operation.began).filter_map(|it| it.log());
            let due: HashSet<_> = earlier.flatten().chain(shown.iter().copied()).collect();
            for commit in all.iter().filter(|it| it.overlaps(operation)) {
                let ids: Vec<_> = commit.entries().map(|entry| &entry.id).collect();
                let seen =
                    ids.iter().rposition(|id| due.contains(id.as_str())).map_or(0, |at| at + 1);
                let count = ids.iter().filter(|id| shown.contains(&id.as_str())).count();
                splits_a_commit |= is_atomic && (1..ids.len()).contains(&count);
                unseen.extend(
                    ids.into_iter().skip(seen).filter(|_| !is_atomic || seen == 0).cloned(),
                );
            }
        }
        for mut piece in if is_interleaved { operation.split() } else { vec![operation.clone()] } {
            // A write whose outcome is unknown may take effect late. If it has left no entry, it is
            // only tried last.
            if piece.is_unknown() {
                let has_left_none =
                    log.is_some() && places.is_empty() && piece.entries().count() > 0;
                piece.began = if has_left_none { race_end + 1 } else { piece.began };
                piece.ended = race_end + 1;
            }
            if origin >= self.raced {
                (piece.began, piece.ended) =
                    (race_end + 2 + origin as u64, race_end + 2 + origin as u64);
            }
            let unseen = unseen.clone();
            self.atoms.push(Atom { origin, operation: piece, unseen, splits_a_commit });
        }
    }

    fn run(mut self, model: &Model) -> Result<Model, Violation> {
        if let Some(model) = self.from(&mut vec![false; self.atoms.len()], model) {
            return Ok(model);
        }
        let Some((mut done, mut model)) = self.deepest.take().filter(|_| self.states < MOST_STATES)
        else {
            return Err(Violation::Undecided);
        };
        // Goes on from the deepest state, up to the answer that shows what is wrong.
        while let Some(&next) = self.candidates(&done).first() {
            let Atom { origin, operation, splits_a_commit, .. } = &self.atoms[next];
            match self.step(&model, &done, next) {
                Ok(_) if operation.is_unknown() && self.place(next).is_none() => {}
                Ok(after) => model = after,
                Err(mismatch) if *splits_a_commit => {
                    return Err(Violation::PartOfACommit(*origin, mismatch));
                }
                Err(mismatch) => return Err(Violation::At(*origin, mismatch)),
            }
            done[next] = true;
        }
        Ok(model)
    }

    fn from(&mut self, done: &mut Vec<bool>, model: &Model) -> Option<Model> {
        let count = |done: &[bool]| done.iter().filter(|it| **it).count();
        let known = self.visited.entry(done.clone()).or_default();
        if self.states >= MOST_STATES || known.iter().any(|it| it.agrees_on(model, &self.sessions))
        {
            return None;
        }
        known.push(model.clone());
        self.states += 1;
        if self.deepest.as_ref().is_none_or(|(deepest, _)| count(deepest) < count(done)) {
            self.deepest = Some((done.clone(), model.clone()));
        }
        if !done.contains(&false) {
            return Some(model.clone());
        }
        self.candidates(done).into_iter().find_map(|next| {
            let mut after = self.step(model, done, next).ok()?;
            let call = &self.atoms[next].operation.call;
            if let Some((session, log)) = call.session().and_then(|it| self.logs.get_key_value(it))
                && call.is_write()
            {
                after.keep_prefixes_of(session, log).then_some(())?;
            }
            done[next] = true;
            let found = self.from(done, &after);
            done[next] = false;
            found
        })
    }

    /// The atoms that may come next, the likeliest first.
    fn candidates(&self, done: &[bool]) -> Vec<usize> {
        let pending = || (0..done.len()).filter(|at| !done[*at]);
        let times = |at: usize| (self.atoms[at].operation.began, self.atoms[at].operation.ended);
        let first_end = pending().map(|at| times(at).1).min().unwrap_or(0);
        // The writes of one commit keep their order, and so do atoms that have no time of their own.
        let waits = |at: usize| {
            let has_no_time = |at: usize| times(at).0 == times(at).1;
            pending().take_while(|it| *it < at).any(|earlier| {
                self.atoms[earlier].origin == self.atoms[at].origin
                    || (has_no_time(at) && times(earlier) == times(at))
            })
        };
        let mut next: Vec<_> =
            pending().filter(|at| times(*at).0 <= first_end && !waits(*at)).collect();
        next.sort_by_cached_key(|at| {
            (
                self.atoms[*at].operation.call.is_write(),
                self.place(*at).unwrap_or(usize::MAX),
                times(*at).1,
            )
        });
        next
    }

    /// Where the closing log has the first entry of this atom.
    fn place(&self, at: usize) -> Option<usize> {
        let operation = &self.atoms[at].operation;
        let (log, entry) = (self.logs.get(operation.call.session()?)?, operation.entries().next()?);
        log.iter().position(|id| *id == entry.id)
    }

    fn step(&self, model: &Model, done: &[bool], next: usize) -> Result<Model, Mismatch> {
        let Atom { origin, operation, unseen, splits_a_commit } = &self.atoms[next];
        let TimedCall { call, result, tolerance, .. } = operation;
        let mut after = model.clone();
        let is_closing = |atom: &Atom| atom.origin >= self.raced;
        if *origin >= self.raced
            && !self.atoms.iter().zip(done).any(|(it, done)| *done && is_closing(it))
        {
            after.reconnected();
        }
        if call.is_write() || *origin >= self.raced {
            return after.observe(call, result, *tolerance).map(|()| after);
        }
        // A reader may also see a write as far as it has got, which is what a crash would leave.
        let judge = |mut view: Model| {
            view.hide(call.session().unwrap_or_default(), unseen);
            view.observe(call, result, *tolerance)
        };
        let mismatch = match (judge(model.clone()), splits_a_commit) {
            (Ok(()), false) => return Ok(after),
            (Ok(()), true) => return Err(Mismatch::expected("all of each commit or none")),
            (Err(mismatch), true) => return Err(mismatch),
            (Err(mismatch), false) => mismatch,
        };
        let is_atomic = model.claims().has(Capability::AtomicCommit);
        let pending =
            self.atoms.iter().zip(done).filter(|(_, done)| !**done).map(|(it, _)| &it.operation);
        let mut under_way = pending.filter(|it| {
            it.is_unknown() || (it.call.is_write() && it.overlaps(operation) && !is_atomic)
        });
        let is_explained = under_way.any(|write| {
            let mut view = model.clone();
            view.interrupted(&write.call);
            !write.result.as_ref().is_err_and(|it| it.kind().is_refusal()) && judge(view).is_ok()
        });
        if is_explained { Ok(after) } else { Err(mismatch) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Claims, Durability, Error};

    fn log(ids: &str) -> Vec<Entry> {
        ids.split_whitespace().map(|id| Entry::new(id, None, "message", "{}")).collect()
    }

    fn commit(ids: &str, began: u64, ended: u64) -> TimedCall {
        let writes = log(ids).into_iter().map(Write::Entry).collect();
        let call = Call::Commit { session: "s".into(), writes, expected_seq: None };
        TimedCall {
            call,
            result: Ok(Reply::Committed(None)),
            tolerance: Tolerance::AnyError,
            began,
            ended,
        }
    }

    fn failed(commit: TimedCall) -> TimedCall {
        TimedCall { result: Err(Error::io("no answer")), ..commit }
    }

    fn read(ids: &str, began: u64, ended: u64) -> TimedCall {
        let (call, result) = (Call::Entries { session: "s".into() }, Ok(Reply::Entries(log(ids))));
        TimedCall { call, result, tolerance: Tolerance::Strict, began, ended }
    }

    /// The position of the operation that is blamed.
    fn blamed(is_atomic: bool, raced: &[TimedCall], in_the_end: &str) -> Option<usize> {
        let claims =
            Claims::new(Durability::Restart).with(is_atomic.then_some(Capability::AtomicCommit));
        let all = [raced, &[read(in_the_end, u64::MAX, u64::MAX)]].concat();
        match check(&Model::new(claims), &all, 1).err()? {
            Violation::At(at, _) | Violation::PartOfACommit(at, _) => Some(at),
            Violation::Undecided => panic!("undecided"),
        }
    }

    #[test]
    fn only_calls_that_overlap_may_change_places() {
        assert_eq!(blamed(true, &[commit("a", 1, 3), commit("b", 2, 4)], "b a"), None);
        assert_eq!(blamed(true, &[commit("a", 1, 2), commit("b", 3, 4)], "b a"), Some(2));
        assert_eq!(blamed(true, &[commit("a", 1, 3), commit("b", 2, 4)], "b"), Some(2));
    }

    #[test]
    fn a_read_sees_what_was_acknowledged_or_read_before_it() {
        assert_eq!(blamed(true, &[commit("a", 1, 4), read("", 2, 3)], "a"), None);
        assert_eq!(blamed(true, &[commit("a", 1, 2), read("", 3, 4)], "a"), Some(1));
        assert!(blamed(true, &[commit("a", 1, 6), read("a", 2, 3), read("", 4, 5)], "a").is_some());
    }

    #[test]
    fn a_commit_under_way_may_take_its_place_before_it_shows() {
        assert_eq!(
            blamed(true, &[commit("a", 1, 6), commit("b", 2, 3), read("b", 4, 5)], "a b"),
            None
        );
    }

    #[test]
    fn half_a_commit_may_show_only_without_atomic_commit() {
        for in_the_end in ["a b c", "a c b"] {
            let raced = [commit("a b", 1, 6), read("a", 2, 3), commit("c", 4, 5)];
            assert_eq!(blamed(false, &raced, in_the_end), None);
            assert_eq!(blamed(true, &raced, in_the_end), Some(1));
        }
    }

    #[test]
    fn a_failed_commit_may_land_late_or_never() {
        let raced = [failed(commit("a", 1, 2)), commit("b", 3, 4)];
        assert!(["b", "a b", "b a"].iter().all(|it| blamed(true, &raced, it).is_none()));
        assert_eq!(blamed(true, &raced, "a"), Some(2));
    }

    #[test]
    fn a_long_race_of_eight_clients_is_decided_either_way() {
        let id = |number: u64| format!("e{number}");
        let one = |number| commit(&id(number), number, number + 8);
        let raced: Vec<_> =
            (0..96).map(|it| if it % 3 == 0 { failed(one(it)) } else { one(it) }).collect();
        let kept = |lost| {
            Vec::from_iter((0..96).filter(|it| it % 6 != 0 && *it != lost).map(id)).join(" ")
        };
        assert_eq!(blamed(false, &raced, &kept(0)), None);
        assert_eq!(blamed(false, &raced, &kept(50)), Some(96));
    }
}
