//! The states that a call can leave a session in, given its answer.

use super::kinds::{edits, session_reads, sessionless};
use super::session::{Session, World, merge};
use super::{Mismatch, Model, commit, has_strict_lifecycle, reads};
use crate::layer::table::Op;
use crate::layer::{Call, Reply};
use crate::{Capability, Entry, ErrorKind, ForkPoint, Meta, Result, Write};

pub(super) type Outcomes = Result<Vec<World>, Mismatch>;

impl Model {
    /// Whether the contract says what this call does.
    pub fn specifies(&self, call: &Call) -> bool {
        let mut worlds = self.worlds(call.session().unwrap_or_default()).iter();
        match call.op() {
            Op::Commit { writes, .. } => {
                worlds.all(|it| commit::validity(it.session(), writes, &self.claims).is_some())
            }
            Op::Fork { source, point, .. } => {
                !self.worlds(source).iter().any(|it| is_adrift(it, point.as_ref()))
            }
            edits!() => worlds.filter_map(World::session).all(|it| it.specifies_the_edit(call)),
            Op::Create { .. } | Op::Delete { .. } | Op::Import { .. } => true,
            session_reads!() | sessionless!() => true,
        }
    }

    /// The states that agree with the answer, or the closest miss.
    pub(super) fn outcomes(
        &self,
        before: &[World],
        call: &Call,
        result: &Result<Reply>,
    ) -> Outcomes {
        let answer = result.as_ref().map_err(crate::Error::kind);
        // An interrupted batch leaves a state for each of its entries, and the length picks one.
        let fits = |world: &&World| match (call, answer, world.session()) {
            (Call::Entries { .. }, Ok(Reply::Entries(log)), Some(it)) => {
                it.entries.len() == log.len()
            }
            _ => true,
        };
        let before: Vec<_> = match before.iter().any(|it| it.session().is_some() && fits(&it)) {
            true => before.iter().filter(fits).collect(),
            false => before.iter().collect(),
        };
        any_of(before.iter().map(|world| self.outcomes_from(world, call, answer)))
    }

    fn outcomes_from(
        &self,
        world: &World,
        call: &Call,
        answer: Result<&Reply, ErrorKind>,
    ) -> Outcomes {
        match call.op() {
            Op::Delete { .. } if answer.is_ok() => Ok(vec![World::Missing]),
            _ if *world == World::Unspecified => Ok(vec![World::Unspecified]),
            Op::Commit { session, writes, expected_seq } => {
                self.commit(world, session, writes, *expected_seq, answer)
            }
            Op::Create { session } => create(world, session, answer),
            Op::Delete { .. } => match answer {
                Err(ErrorKind::NotFound) if self.may_be_absent(world) => Ok(vec![world.clone()]),
                _ => Err(Mismatch::expected("ok")),
            },
            Op::Fork { source, session, point } => {
                any_of((self.worlds(source).iter()).map(|from| {
                    self.fork((source, from), (session, world), point.as_ref(), answer)
                }))
            }
            Op::Import { entries, .. } if !is_a_log(entries) => {
                let refused = answer.is_err_and(ErrorKind::is_refusal);
                Ok(vec![if refused { world.clone() } else { World::Unspecified }])
            }
            Op::Import { entries, .. } => match answer {
                Ok(_) => Ok(imports(world, entries)),
                Err(_) => Err(Mismatch::expected("ok")),
            },
            edits!() => self.edit(world, call, answer),
            session_reads!() => {
                reads::judge(world, call, answer, &self.claims).map(|world| vec![world])
            }
            sessionless!() => unreachable!("it names no session"),
        }
    }

    /// The states that a write can leave when it is not known how far it got.
    pub(super) fn partial_outcomes(&self, before: &[World], call: &Call) -> Vec<World> {
        let atomic = self.claims.has(Capability::AtomicCommit);
        let prefixes = |whole: Session| {
            let cuts = if atomic { 0..0 } else { 0..whole.entries.len() };
            let cut =
                |length| Session { entries: whole.entries[..length].to_vec(), ..whole.clone() };
            cuts.map(cut).chain([whole.clone()]).map(World::from).collect::<Vec<_>>()
        };
        let mut after = before.to_vec();
        for world in before.iter().filter(|world| **world != World::Unspecified) {
            let more = match call.op() {
                Op::Commit { writes, .. } => match self.base(world) {
                    Some(base) => match commit::validity(Some(&base), writes, &self.claims) {
                        Some(true) => {
                            let mut states = vec![base.clone()];
                            for part in writes.chunks(if atomic { writes.len().max(1) } else { 1 })
                            {
                                states.push(states[states.len() - 1].with(part, None).into());
                            }
                            states.into_iter().map(World::Present).collect()
                        }
                        Some(false) => Vec::new(),
                        None => vec![World::Unspecified],
                    },
                    None => Vec::new(),
                },
                Op::Create { .. } if *world == World::Missing => vec![Session::default().into()],
                Op::Delete { .. } => vec![World::Missing],
                Op::Fork { source, point, .. } if self.may_be_absent(world) => {
                    (self.worlds(source).iter())
                        .flat_map(|from| match (from, self.base(from)) {
                            (World::Unspecified, _) => vec![World::Unspecified],
                            _ if is_adrift(from, point.as_ref()) => vec![World::Unspecified],
                            (_, base) => base
                                .and_then(|it| self.forked(&it, source, point.as_ref()))
                                .map(prefixes)
                                .unwrap_or_default(),
                        })
                        .collect()
                }
                Op::Import { entries, .. } if *world == World::Missing => {
                    prefixes(Session::imported(entries, None))
                }
                Op::Import { entries, .. } => imports(world, entries),
                edits!() => self.partial_edits(world, call),
                Op::Create { .. } | Op::Fork { .. } | session_reads!() | sessionless!() => {
                    Vec::new()
                }
            };
            merge(&mut after, more);
        }
        after
    }

    /// Without `atomic-commit`, a commit may be a loop, which stops at the write that it refuses.
    pub fn may_refuse_in_part(&self, call: &Call, result: &Result<Reply>) -> bool {
        !self.claims.has(Capability::AtomicCommit)
            && matches!(call, Call::Commit { writes, .. } if writes.len() > 1)
            && result.as_ref().is_err_and(|error| {
                matches!(
                    error.kind(),
                    ErrorKind::Invalid | ErrorKind::AlreadyExists | ErrorKind::Unsupported
                )
            })
    }

    /// The states in which a refused commit has left its first writes.
    pub(super) fn accepted_prefixes(&self, before: &[World], call: &Call) -> Vec<World> {
        let Call::Commit { writes, .. } = call else { return Vec::new() };
        let known = before.iter().filter(|world| **world != World::Unspecified);
        let prefixes = known.filter_map(|world| self.base(world)).flat_map(|base| {
            let valid = |length: &usize| {
                commit::validity(Some(&base), &writes[..*length], &self.claims) == Some(true)
            };
            let lengths = (1..writes.len()).take_while(valid);
            lengths.map(|length| base.with(&writes[..length], None).into()).collect::<Vec<_>>()
        });
        prefixes.collect()
    }

    fn forked(&self, from: &Session, source: &str, point: Option<&ForkPoint>) -> Option<Session> {
        let fork = from.forked(source, point)?;
        Some(if self.forks_rename { fork.renamed_by_the_store() } else { fork })
    }

    /// Without `lifecycle`, a store need not tell a session with no entries from a missing one.
    pub(super) fn may_be_absent(&self, world: &World) -> bool {
        world
            .session()
            .is_none_or(|it| it.entries.is_empty() && !has_strict_lifecycle(&self.claims))
    }

    /// The session that a commit builds on; without `lifecycle`, a commit creates it.
    pub(super) fn base(&self, world: &World) -> Option<std::sync::Arc<Session>> {
        match world {
            World::Present(session) => Some(session.clone()),
            _ => (!has_strict_lifecycle(&self.claims)).then(Default::default),
        }
    }

    fn commit(
        &self,
        world: &World,
        id: &str,
        writes: &[Write],
        expected_seq: Option<u64>,
        answer: Result<&Reply, ErrorKind>,
    ) -> Outcomes {
        let Some(base) = self.base(world) else {
            // Which error is a convention.
            return answer
                .map_or(Ok(vec![world.clone()]), |_| Err(Mismatch::expected("not_found")));
        };
        let Some(valid) = commit::validity(Some(&base), writes, &self.claims) else {
            let refused = answer.is_err_and(ErrorKind::is_refusal);
            return Ok(vec![if refused { world.clone() } else { World::Unspecified }]);
        };
        let is_known = base.next_seq_is_exact && self.undisturbed.contains(id);
        let current = expected_seq.is_none_or(|seq| is_known && seq == base.next_seq);
        let stale = expected_seq.is_some_and(|seq| seq < base.next_seq);
        let reply = match answer {
            Err(ErrorKind::Conflict) if !current => return Ok(vec![world.clone()]),
            // Whether a removed entry's id is free again is a convention.
            Err(ErrorKind::Invalid | ErrorKind::AlreadyExists) if reuses_an_id(&base, writes) => {
                return Ok(vec![world.clone()]);
            }
            _ if !valid => return refusal(world, answer, &[ErrorKind::Invalid]),
            _ if stale => return refusal(world, answer, &[ErrorKind::Conflict]),
            Err(_) => return Err(Mismatch::expected("ok")),
            Ok(reply) => reply,
        };
        if !self.claims.has(Capability::Seq) {
            return Ok(vec![base.with(writes, None).into()]);
        }
        let Reply::Committed(Some(receipt)) = reply else {
            return Err(Mismatch::expected("a receipt, since the store claims `seq`"));
        };
        let promised = self.promised.as_ref().filter(|(session, _)| session == id).map(|it| it.1);
        let next = base.with(writes, Some(receipt));
        commit::check_receipt(receipt, writes.len(), promised, (&base, &next), &self.claims)?;
        Ok(vec![next.into()])
    }

    fn fork(
        &self,
        (source, from): (&str, &World),
        (id, onto): (&str, &World),
        point: Option<&ForkPoint>,
        answer: Result<&Reply, ErrorKind>,
    ) -> Outcomes {
        if *from == World::Unspecified || (is_adrift(from, point) && self.may_be_absent(onto)) {
            return Ok(vec![World::Unspecified]);
        }
        let base = self.base(from);
        let fork = base.as_ref().and_then(|base| self.forked(base, source, point));
        match (answer, fork) {
            (Err(kind), _) if kind.is_refusal() && *onto != World::Missing => {
                Ok(vec![onto.clone()])
            }
            _ if !self.may_be_absent(onto) => {
                Err(Mismatch::expected("a refusal, since the id is taken"))
            }
            (Err(ErrorKind::NotFound), _) if self.may_be_absent(from) => Ok(vec![onto.clone()]),
            (_, None) if base.is_none() => refusal(onto, answer, &[ErrorKind::NotFound]),
            (_, None) => refusal(onto, answer, &[ErrorKind::Invalid, ErrorKind::NotFound]),
            (Err(_), Some(_)) => Err(Mismatch::expected("ok")),
            (Ok(reply), Some(fork)) => {
                reads::check_meta(&Meta::new(id, fork.forked_from.clone()), reply)?;
                Ok(vec![fork.into()])
            }
        }
    }
}

/// Whether a fork at this point would follow a parent that is unspecified.
pub(super) fn is_adrift(source: &World, point: Option<&ForkPoint>) -> bool {
    source.session().zip(point).is_some_and(|(session, point)| session.is_adrift(&point.at))
}

fn reuses_an_id(session: &Session, writes: &[Write]) -> bool {
    writes.iter().any(|it| matches!(it, Write::Entry(entry) if session.removed.contains(&entry.id)))
}

fn create(world: &World, id: &str, answer: Result<&Reply, ErrorKind>) -> Outcomes {
    let forked_from = world.session().and_then(|session| session.forked_from.clone());
    if let Ok(reply) = answer {
        reads::check_meta(&Meta::new(id, forked_from), reply)?;
    }
    match (world, answer) {
        // Reopening an existing session is a convention; leaving it alone is not.
        (World::Present(_), _) => Ok(vec![world.clone()]),
        (_, Ok(_)) => Ok(vec![Session::default().into()]),
        (_, Err(_)) => Err(Mismatch::expected("ok")),
    }
}

/// Whether the ids are distinct, and each parent comes before its child.
pub(super) fn is_a_log(entries: &[Entry]) -> bool {
    let mut ids = std::collections::HashSet::new();
    entries
        .iter()
        .all(|it| it.parent.as_ref().is_none_or(|id| ids.contains(id)) && ids.insert(&it.id))
}

/// Whether the target of an import keeps its lineage and metadata is unspecified.
fn imports(world: &World, entries: &[Entry]) -> Vec<World> {
    let lineage = world.session().and_then(|session| session.forked_from.clone());
    let kept = lineage.map(|source| Session::imported(entries, Some(source)));
    let blank = Session::default();
    let imported = kept.into_iter().chain([Session::imported(entries, None)]);
    imported.map(|it| it.inheriting(world.session().unwrap_or(&blank)).into()).collect()
}

fn refusal(world: &World, answer: Result<&Reply, ErrorKind>, allowed: &[ErrorKind]) -> Outcomes {
    if answer.is_err_and(|kind| allowed.contains(&kind)) {
        return Ok(vec![world.clone()]);
    }
    Err(Mismatch::Expected(allowed.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(" or ")))
}

fn any_of(candidates: impl Iterator<Item = Outcomes>) -> Outcomes {
    let mut worlds = Vec::new();
    let mut misses = Vec::new();
    for candidate in candidates {
        match candidate {
            Ok(more) => merge(&mut worlds, more),
            Err(miss) => misses.push(miss),
        }
    }
    match misses.into_iter().min_by_key(Mismatch::distance) {
        Some(closest) if worlds.is_empty() => Err(closest),
        _ => Ok(worlds),
    }
}
