//! What a commit checks, leaves behind and numbers, and the order that requests apply in.

use std::fs;

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Error, Result, Write};

use super::base::{Connection, Db, Origin, Session};
use super::log::is_of_unknown_type;
use super::plant::{Draft, commit, defect, is_entry};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    [batches(), checks(), numbers(), queues()].into_iter().flatten().collect()
}

fn batches() -> Vec<Defect> {
    vec![
        defect(
            "layer-drops-projections",
            &["commit.mixed", "projections.stored"],
            "a layer forwards a commit without its projections",
        )
        .after_commit(|session| session.keep(|it| !matches!(it, Write::Projection(_)))),
        defect(
            "deletions-come-last",
            &["commit.in-order"],
            "a commit's deletions of values are applied after its other writes",
        )
        .before(|_, call| {
            if let Call::Commit { writes, .. } = call {
                writes.sort_by_key(|it| matches!(it, Write::DeleteValue { .. }));
            }
        }),
        defect(
            "half-a-batch",
            &["commit.atomic", "commit.refusal-leaves-nothing"],
            "writes are made one by one, outside a transaction",
        )
        .on_refusal(|db, session, writes| in_batches(db, session, writes, 1)),
        defect(
            "transaction-per-chunk",
            &["commit.atomic"],
            "a large commit is made in transactions of 100 writes",
        )
        .on_refusal(|db, session, writes| in_batches(db, session, writes, 100)),
        defect(
            "refusal-keeps-alarm",
            &["commit.refusal-leaves-state"],
            "the alarm is set outside the transaction",
        )
        .refusal_keeps(|it| matches!(it, Write::Alarm { .. })),
        defect(
            "refusal-keeps-values-cached",
            &["commit.refusal-leaves-state"],
            "a refused commit's values stay in the connection's cache",
        )
        .on_refusal(|db, session, mut writes| {
            writes.retain(|it| db.origin == Origin::Live && matches!(it, Write::SetValue { .. }));
            in_batches(db, session, writes, 1);
        }),
        defect(
            "refusal-keeps-projection",
            &["projections.need-source"],
            "projections are written outside the transaction",
        )
        .refusal_keeps(|it| matches!(it, Write::Projection(_))),
        defect(
            "refusal-keeps-lock",
            &["commit.refusal-frees-lock"],
            "a refused commit holds the write lock until its connection's next call",
        )
        .around(|store, holds: &mut bool, call| {
            let lock = store.dir.join("lock");
            if std::mem::take(holds) {
                fs::remove_file(&lock)?;
            } else if call.is_write() && lock.exists() {
                return Err(Error::io("the database is locked"));
            }
            let is_commit = matches!(call, Call::Commit { .. });
            store.call(call).inspect_err(|_| *holds = is_commit && fs::write(&lock, "").is_ok())
        }),
    ]
}

fn checks() -> Vec<Defect> {
    vec![
        defect(
            "entries-upserted",
            &["commit.duplicate-id"],
            "an entry replaces the one that has its id",
        )
        .before(|db, call| {
            let Call::Commit { session, writes, .. } = call else { return };
            let Ok(session) = db.session(session) else { return };
            for write in writes {
                let Write::Entry(new) = write else { continue };
                session.keep(|it| !matches!(it, Write::Entry(old) if old.id == new.id));
            }
        }),
        defect(
            "commit-not-checked-within",
            &["commit.duplicate-id"],
            "ids are checked against the log, and not against each other",
        )
        .accepts(|session, writes| writes.chunks(1).all(|it| session.check(it).is_ok())),
        defect(
            "parent-may-come-later",
            &["commit.unknown-parent"],
            "a parent is looked for in the whole commit",
        )
        .accepts(|session, writes| {
            session.check(&writes.iter().rev().cloned().collect::<Vec<_>>()).is_ok()
        }),
        defect(
            "usage-ids-apart",
            &["commit.shared-ids"],
            "entries and usage rows each check only their own ids",
        )
        .accepts(|session, writes| {
            [true, false].into_iter().all(|of_usage| {
                let belongs = |it: &Write| matches!(it, Write::Usage(_)) == of_usage;
                let mut table = session.clone();
                table.keep(belongs);
                table
                    .check(&writes.iter().filter(|it| belongs(it)).cloned().collect::<Vec<_>>())
                    .is_ok()
            })
        }),
        defect(
            "source-not-checked",
            &["projections.need-source"],
            "a projection may name an entry that is not there",
        )
        .accepts(|session, writes| {
            let others = writes.iter().filter(|it| !matches!(it, Write::Projection(_)));
            session.check(&others.cloned().collect::<Vec<_>>()).is_ok()
        }),
        defect("condition-ignored", &["conditional.stale"], "the expected number is ignored")
            .before(|_, call| {
                if let Call::Commit { expected_seq, .. } = call {
                    *expected_seq = None;
                }
            }),
        defect(
            "condition-on-entries-only",
            &["conditional.any-write"],
            "only an entry makes an expected number stale",
        )
        .before(|db, call| {
            let Call::Commit { session, expected_seq, .. } = call else { return };
            let last_entry = db.sessions.get(session).and_then(|it| it.entries().next_back()?.seq);
            expected_seq.take_if(|seq| Some(*seq) > last_entry);
        }),
        defect(
            "condition-off-by-one",
            &["conditional.stale"],
            "the expected number is compared with the last one, and not the next",
        )
        .before(|_, call| {
            if let Call::Commit { expected_seq: Some(seq), .. } = call {
                *seq = seq.saturating_add(1);
            }
        }),
    ]
}

fn numbers() -> Vec<Defect> {
    vec![
        defect(
            "counter-skips-unknown-types",
            &["seq.receipt"],
            "on opening, the counter is rebuilt from the entries of known types",
        )
        .on_reopen(|session| count_from(session, |it| !is_of_unknown_type(it))),
        defect(
            "time-taken-on-read",
            &["seq.receipt"],
            "an entry's time is not the one on its receipt",
        )
        .on_log(|log| {
            log.iter_mut().for_each(|it| it.timestamp = it.timestamp.map(|time| time + 1))
        }),
        defect(
            "empty-commit-takes-a-number",
            &["seq.empty-commit"],
            "an empty commit uses up the number that it reports",
        )
        .after(|db, call, _| match call {
            Call::Commit { session, writes, .. } if writes.is_empty() => {
                db.create(session).last_seq += 1
            }
            _ => {}
        }),
        defect(
            "counter-forgets-value-deletion",
            &["seq.after-value-deleted"],
            "on opening, the counter misses a value's deletion",
        )
        .on_reopen(|session| count_from(session, |it| !matches!(it, Write::DeleteValue { .. }))),
        defect(
            "counter-forgets-list-deletion",
            &["seq.after-list-deleted"],
            "on opening, the counter misses a list's deletion",
        )
        .on_reopen(|session| count_from(session, |it| !matches!(it, Write::DeleteList { .. }))),
        defect("fork-counter-restarts", &["seq.fork"], "a fork numbers its own writes from 1")
            .after_fork(|fork, _| fork.last_seq = 0),
        defect(
            "fork-renumbers",
            &["seq.fork"],
            "a fork gives new numbers to the entries that it copies",
        )
        .after_fork(|fork, source| {
            fork.rows.iter_mut().for_each(|it| it.seq += source.last_seq);
            fork.last_seq += source.last_seq;
        }),
        defect(
            "fork-counter-from-entries",
            &["seq.fork-values"],
            "a fork's counter goes on from its last entry",
        )
        .after_fork(|fork, _| count_from(fork, is_entry)),
    ]
}

fn queues() -> Vec<Defect> {
    vec![
        defect(
            "small-commits-overtake",
            &["ordered.commits"],
            "a commit joins the queue once it is serialised, so a small one overtakes a large one",
        )
        .layer(|store| {
            Ok(Reordering(store, |call| {
                serde_json::to_string(call).is_ok_and(|it| it.len() > 10_000)
            }))
        }),
        defect(
            "fork-outside-the-queue",
            &["ordered.fork"],
            "a fork waits until the queue of commits is empty",
        )
        .layer(|store| Ok(Reordering(store, |call| matches!(call, Call::Fork { .. })))),
    ]
}

/// Of the requests that are sent together, the slow ones apply last.
struct Reordering(Connection, fn(&Call) -> bool);

impl Layer for Reordering {
    fn call(&mut self, call: Call) -> Result<Reply> {
        self.0.call(call)
    }

    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        let quick: Vec<_> =
            calls.iter().map(|it| (!self.1(it)).then(|| self.call(it.clone()))).collect();
        let rest = calls.iter().zip(quick);
        rest.map(|(call, result)| result.unwrap_or_else(|| self.call(call.clone()))).collect()
    }
}

/// Commits up to the first batch that is refused.
fn in_batches(db: &mut Db, session: &str, writes: Vec<Write>, size: usize) {
    let _ =
        writes.chunks(size).try_for_each(|it| db.answer(commit(session, it.to_vec())).map(drop));
}

fn count_from(session: &mut Session, counts: fn(&Write) -> bool) {
    session.last_seq = session.rows.iter().rfind(|it| counts(&it.write)).map_or(0, |it| it.seq);
}

impl Draft {
    fn on_refusal(
        self,
        leave: impl Fn(&mut Db, &str, Vec<Write>) + Send + Sync + 'static,
    ) -> Defect {
        self.answers(move |db, call| {
            db.answer(call.clone()).inspect_err(|_| {
                if let Call::Commit { session, writes, expected_seq: None } = call {
                    leave(db, &session, writes);
                }
            })
        })
    }

    fn refusal_keeps(self, is_kept: fn(&Write) -> bool) -> Defect {
        self.on_refusal(move |db, session, mut writes| {
            writes.retain(is_kept);
            let now = db.now;
            db.session(session).into_iter().for_each(|it| _ = it.append(writes.clone(), now));
        })
    }

    /// An invalid commit is stored all the same if it passes this check.
    fn accepts(self, passes: fn(&Session, &[Write]) -> bool) -> Defect {
        self.answers(move |db, call| {
            db.answer(call.clone()).or_else(|error| {
                let (Call::Commit { session, writes, expected_seq: None }, now) = (call, db.now)
                else {
                    return Err(error);
                };
                let session = db.session(&session)?;
                if passes(session, &writes) { Ok(session.append(writes, now)) } else { Err(error) }
            })
        })
    }
}
