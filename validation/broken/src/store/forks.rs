//! Forks, export and import.

use sessionproof::layer::{Call, Reply};
use sessionproof::{Error, ErrorKind, ForkPoint, Write};

use super::base::{Db, Session};
use super::log::chain;
use super::plant::{Draft, commit, defect, is_entry};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    [lineage(), contents(), partial(), transfer()].into_iter().flatten().collect()
}

fn lineage() -> Vec<Defect> {
    vec![
        defect(
            "fork-names-grandparent",
            &["fork.lineage"],
            "a fork of a fork copies its source's lineage",
        )
        .after_fork(|fork, source| {
            fork.forked_from = source.forked_from.clone().or(fork.forked_from.take())
        }),
        defect("lineage-not-stored", &["fork.lineage"], "forkedFrom is gone after a reconnect")
            .on_reopen(|session| session.forked_from = None),
        defect(
            "create-clears-lineage",
            &["fork.empty"],
            "create on a fork writes its row again, without the lineage",
        )
        .before(|db, call| {
            if let Call::Create { session } = call {
                db.create(session).forked_from = None;
            }
        }),
        defect(
            "delete-cascades",
            &["fork.outlives-source"],
            "deleting a session deletes its forks",
        )
        .before(|db, call| {
            if let Call::Delete { session } = call {
                db.sessions.retain(|_, it| it.forked_from.as_ref() != Some(session));
            }
        }),
        defect(
            "delete-clears-lineage",
            &["fork.outlives-source"],
            "deleting a session sets its forks' lineage to null",
        )
        .before(|db, call| {
            if let Call::Delete { session } = call {
                forks_of(db, session).for_each(|fork| fork.forked_from = None);
            }
        }),
        defect(
            "delete-leaves-lineage",
            &["fork.outlives-source"],
            "a new session has the lineage of the deleted fork whose id it took",
        )
        .before(|db, call| match call {
            Call::Delete { session } => db.leftovers.extend(db.sessions.remove_entry(session)),
            Call::Create { session } if !db.sessions.contains_key(session) => {
                db.create(session).forked_from =
                    db.leftovers.remove(session).and_then(|it| it.forked_from);
            }
            _ => {}
        }),
        defect(
            "fork-overwrites",
            &["fork.never-overwrites"],
            "a fork replaces the session that has its id",
        )
        .before(|db, call| match call {
            Call::Fork { source, session, .. } if source != session => {
                _ = db.sessions.remove(session)
            }
            _ => {}
        }),
        defect(
            "taken-id-is-conflict",
            &["fork.taken-id"],
            "a fork onto an id that exists is refused as conflict",
        )
        .answers(|db, call| {
            db.answer(call).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => {
                    Error::new(ErrorKind::Conflict, "UNIQUE constraint failed")
                }
                _ => error,
            })
        }),
        defect(
            "refused-fork-leaves-target",
            &["fork.missing-source", "fork-at.unknown-entry"],
            "the new session is made before the source is looked at",
        )
        .answers(|db, call| {
            db.answer(call.clone()).inspect_err(|_| {
                if let Call::Fork { session, .. } = &call {
                    db.create(session);
                }
            })
        }),
        defect(
            "empty-fork-not-stored",
            &["fork.empty", "fork-at.before"],
            "a fork exists only through the entries that it copies",
        )
        .after(|db, call, _| match call {
            Call::Fork { session, .. } if db.create(session).rows.is_empty() => {
                _ = db.sessions.remove(session)
            }
            _ => {}
        }),
    ]
}

fn contents() -> Vec<Defect> {
    vec![
        defect(
            "fork-follows-source",
            &["fork.diverge"],
            "a fork points at its source without a length, and sees its later entries",
        )
        .forks_share(is_entry),
        defect("fork-shares-values", &["fork.values"], "a fork shares its source's map of values")
            .forks_share(|it| matches!(it, Write::SetValue { .. } | Write::DeleteValue { .. })),
        defect(
            "fork-of-fork-loses-inherited",
            &["fork.lineage", "fork.diverge"],
            "a fork of a fork has only what its source added",
        )
        .after(|db, call, _| {
            let Call::Fork { source, session, .. } = call else { return };
            let grandparent = db.create(source).forked_from.clone();
            if let Some(older) = grandparent.and_then(|id| db.sessions.get(&id).cloned()) {
                db.create(session).keep(|it| older.rows.iter().all(|row| row.write != *it));
            }
        }),
        defect("fork-one-page", &["fork.long"], "a fork copies the first 2,000 rows")
            .after_fork(|fork, _| fork.rows.truncate(2_000)),
        defect("fork-without-values", &["fork.values"], "a fork copies only the log")
            .after_fork(|fork, _| fork.keep(is_entry)),
        defect(
            "fork-revives-values",
            &["fork.values"],
            "a fork copies values, and not their deletions",
        )
        .after_fork(|fork, _| fork.keep(|it| !matches!(it, Write::DeleteValue { .. }))),
        defect("fork-copies-usage", &["fork.zero-usage"], "a fork copies the ledger")
            .fork_also_copies(|it| matches!(it, Write::Usage(_))),
        defect("fork-copies-alarm", &["fork.no-alarm"], "a fork copies the alarm")
            .fork_also_copies(|it| matches!(it, Write::Alarm { .. })),
    ]
}

fn partial() -> Vec<Defect> {
    vec![
        defect(
            "fork-at-copies-prefix",
            &["fork-at.ancestry"],
            "a fork at an entry copies the log up to it, siblings included",
        )
        .after(|db, call, _| {
            let Call::Fork { source, session, point: Some(_) } = call else { return };
            let last = db.create(session).rows.last().map(|it| it.seq);
            let mut prefix = db.create(source).rows.clone();
            prefix.retain(|it| is_entry(&it.write) && Some(it.seq) <= last);
            db.create(session).rows = prefix;
        }),
        defect(
            "before-is-previous",
            &["fork-at.before"],
            "\"before\" is taken as the previous entry of the log",
        )
        .before(|db, call| {
            let Call::Fork { source, point: Some(point), .. } = call else { return };
            let log: Vec<_> = db.sessions.get(source).iter().flat_map(|it| it.entries()).collect();
            if let Some(pair) = log.windows(2).find(|it| point.before && it[1].id == point.at) {
                *point = ForkPoint::at(&pair[0].id);
            }
        }),
        defect(
            "before-root-copies-all",
            &["fork-at.before"],
            "a fork before a root copies everything",
        )
        .after_fork(|fork, source| {
            if fork.rows.is_empty() {
                fork.rows.extend(source.rows.iter().filter(|it| is_entry(&it.write)).cloned());
            }
        }),
        defect(
            "fork-at-depth-limit",
            &["fork-at.long"],
            "a fork at an entry follows at most 1,000 parents",
        )
        .after(|db, call, _| {
            if let Call::Fork { session, point: Some(_), .. } = call {
                let rows = &mut db.create(session).rows;
                rows.drain(..rows.len().saturating_sub(1_000));
            }
        }),
    ]
}

fn transfer() -> Vec<Defect> {
    vec![
        defect(
            "import-chains-anew",
            &["transfer.round-trip"],
            "import makes each entry the child of the one before",
        )
        .before(|_, call| {
            if let Call::Import { entries, .. } = call {
                chain(entries);
            }
        }),
        defect(
            "import-merges",
            &["transfer.replaces"],
            "import adds the entries that the target lacks",
        )
        .answers(|db, call| match call {
            Call::Import { session, mut entries } if db.sessions.contains_key(&session) => {
                entries.retain(|it| db.create(&session).ancestry(&it.id).is_err());
                let writes = entries.into_iter().map(Write::Entry).collect();
                db.answer(commit(&session, writes)).map(|_| Reply::Done)
            }
            call => db.answer(call),
        }),
        defect(
            "empty-import-ignored",
            &["transfer.empty"],
            "importing no entries leaves the target as it was",
        )
        .answers(|db, call| match &call {
            Call::Import { session, entries }
                if entries.is_empty() && db.sessions.contains_key(session) =>
            {
                Ok(Reply::Done)
            }
            _ => db.answer(call),
        }),
        defect(
            "import-keeps-values",
            &["transfer.replaces-values"],
            "import leaves the target's values",
        )
        .import_keeps(|it| matches!(it, Write::SetValue { .. } | Write::DeleteValue { .. })),
        defect(
            "import-rewrites-forks",
            &["transfer.spares-forks"],
            "import rewrites entries that the target's forks share",
        )
        .after(|db, call, _| {
            if let Call::Import { session, .. } = call {
                let rows = db.create(session).rows.clone();
                forks_of(db, session).for_each(|fork| fork.rows.clone_from(&rows));
            }
        }),
        defect("export-one-page", &["transfer.long"], "export stops at 2,000 entries").after(
            |_, call, reply| {
                if let (Call::Export { .. }, Reply::Entries(log)) = (call, reply) {
                    log.truncate(2_000);
                }
            },
        ),
    ]
}

fn forks_of<'a>(db: &'a mut Db, source: &'a str) -> impl Iterator<Item = &'a mut Session> {
    db.sessions.values_mut().filter(move |it| it.forked_from.as_deref() == Some(source))
}

impl Draft {
    /// These writes also reach the forks of their session.
    fn forks_share(self, is_shared: fn(&Write) -> bool) -> Defect {
        self.after(move |db, call, _| {
            let (Call::Commit { session, writes, .. }, now) = (call, db.now) else { return };
            for fork in forks_of(db, session) {
                fork.append(writes.iter().filter(|it| is_shared(it)).cloned().collect(), now);
            }
        })
    }

    fn fork_also_copies(self, is_copied: fn(&Write) -> bool) -> Defect {
        self.after_fork(move |fork, source| {
            fork.rows.extend(source.rows.iter().filter(|it| is_copied(&it.write)).cloned());
        })
    }

    pub(super) fn import_keeps(self, is_kept: fn(&Write) -> bool) -> Defect {
        self.answers(move |db, call| {
            let Call::Import { session, .. } = call.clone() else { return db.answer(call) };
            let mut old = db.create(&session).clone();
            old.keep(is_kept);
            db.answer(call).inspect(|_| _ = db.create(&session).rows.splice(..0, old.rows))
        })
    }
}
