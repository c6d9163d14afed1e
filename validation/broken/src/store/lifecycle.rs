//! Creating, opening, listing and deleting sessions.

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{ErrorKind, Meta, Write};

use super::base::{Origin, Session, refusal};
use super::plant::{Draft, defect, id, is_entry};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    [opening(), deleting(), listing()].into_iter().flatten().collect()
}

fn opening() -> Vec<Defect> {
    vec![
        defect(
            "lazy-create",
            &["lifecycle.create"],
            "create writes nothing until the first commit",
        )
        .around(|store, unsaved: &mut Vec<String>, call| {
            if matches!(call, Call::Create { .. }) && !store.db.sessions.contains_key(&id(&call)) {
                unsaved.retain(|it| *it != id(&call));
                unsaved.push(id(&call));
                return Ok(Reply::Meta(Meta::new(id(&call), None)));
            }
            if let Some(at) = unsaved.iter().position(|it| *it == id(&call)) {
                if !call.is_write() {
                    return Session::default().read(&call);
                }
                store.call(Call::Create { session: unsaved.remove(at) })?;
            }
            store.call(call)
        }),
        defect(
            "create-wipes",
            &["lifecycle.create-keeps", "lifecycle.create-reopens"],
            "create starts an existing session afresh",
        )
        .before(|db, call| {
            if let Call::Create { session } = call {
                db.sessions.remove(session);
            }
        }),
        defect(
            "create-wipes-uncached",
            &["lifecycle.create-keeps"],
            "create looks for the session only among those that its connection has used",
        )
        .around(|store, used: &mut Vec<String>, call| {
            if matches!(call, Call::Create { .. }) && !used.contains(&id(&call)) {
                store.call(Call::Delete { session: id(&call) })?;
            }
            used.push(id(&call));
            store.call(call)
        }),
        defect("create-refuses", &["lifecycle.create-reopens"], "create refuses an id that exists")
            .answers(|db, call| match &call {
                Call::Create { session } if db.sessions.contains_key(session) => {
                    refusal(ErrorKind::AlreadyExists, "the id is taken")
                }
                _ => db.answer(call),
            }),
        defect(
            "open-creates",
            &["lifecycle.open-missing"],
            "open makes the session that it does not find",
        )
        .creates_on(|call| matches!(call, Call::Open { .. })),
        defect(
            "open-leaves-a-stub",
            &["lifecycle.open-missing"],
            "open says not_found, and leaves an empty session behind",
        )
        .answers(|db, call| {
            db.answer(call.clone()).inspect_err(|_| {
                if let Call::Open { session } = &call {
                    db.create(session);
                }
            })
        }),
        defect(
            "read-creates",
            &["lifecycle.no-silent-create"],
            "reading a missing session makes it",
        )
        .creates_on(|call| matches!(call, Call::Entries { .. })),
        defect(
            "commit-creates",
            &["lifecycle.no-silent-create", "lifecycle.delete-is-final"],
            "a commit makes the session that it does not find",
        )
        .creates_on(|call| matches!(call, Call::Commit { .. })),
        defect(
            "export-creates",
            &["transfer.missing-source"],
            "exporting a missing session makes it",
        )
        .creates_on(|call| matches!(call, Call::Export { .. })),
    ]
}

fn deleting() -> Vec<Defect> {
    vec![
        defect(
            "delete-leaves-entries",
            &["lifecycle.delete"],
            "delete removes the session's own row, and leaves its entries",
        )
        .delete_forgets(is_entry),
        defect("delete-leaves-values", &["delete.values"], "delete forgets the table of values")
            .delete_forgets(|it| matches!(it, Write::SetValue { .. } | Write::DeleteValue { .. })),
        defect("delete-leaves-lists", &["delete.lists"], "delete forgets the table of lists")
            .delete_forgets(|it| {
                matches!(it, Write::AppendElement { .. } | Write::DeleteList { .. })
            }),
        defect("delete-leaves-usage", &["delete.usage"], "delete forgets the ledger")
            .delete_forgets(|it| matches!(it, Write::Usage(_))),
        defect(
            "delete-leaves-projections",
            &["delete.projections"],
            "delete forgets the table of projections",
        )
        .delete_forgets(|it| matches!(it, Write::Projection(_))),
        defect(
            "delete-leaves-alarm",
            &["delete.alarm"],
            "delete leaves the session's alarm in the queue",
        )
        .delete_forgets(|it| matches!(it, Write::Alarm { .. })),
        defect(
            "delete-in-memory",
            &["lifecycle.delete"],
            "a deleted session returns after a reconnect",
        )
        .answers(|db, call| match call {
            Call::Delete { .. } if db.origin != Origin::Live => Ok(Reply::Done),
            call => db.answer(call),
        }),
        defect(
            "delete-keeps-handle",
            &["lifecycle.delete-is-final"],
            "a commit after a delete goes to the handle that is still open",
        )
        .answers(|db, call| {
            match &call {
                Call::Delete { session } if db.origin == Origin::Live => {
                    db.leftovers.extend(db.sessions.remove_entry(session));
                }
                Call::Commit { session, writes, .. } if !db.sessions.contains_key(session) => {
                    if let Some(unlinked) = db.leftovers.get_mut(session) {
                        return Ok(unlinked.append(writes.clone(), db.now));
                    }
                }
                _ => {}
            }
            db.answer(call)
        }),
        defect(
            "delete-by-prefix",
            &["lifecycle.delete-spares-others"],
            "delete removes every session whose id starts with the one given",
        )
        .before(|db, call| {
            if let Call::Delete { session } = call {
                db.sessions.retain(|id, _| !id.starts_with(&*session));
            }
        }),
    ]
}

fn listing() -> Vec<Defect> {
    vec![
        defect(
            "list-cached",
            &["list.exact"],
            "a connection lists its sessions once, and keeps the answer",
        )
        .around(|store, cached: &mut Option<Reply>, call| match (call, cached) {
            (Call::List {}, Some(list)) => Ok(list.clone()),
            (Call::List {}, cached) => Ok(cached.insert(store.call(Call::List {})?).clone()),
            (call, _) => store.call(call),
        }),
        defect(
            "list-from-entries",
            &["list.empty-sessions"],
            "the list is derived from the entries",
        )
        .after(|db, _, reply| {
            if let Reply::Sessions(list) = reply {
                list.retain(|it| db.create(&it.id).entries().next().is_some());
            }
        }),
        defect(
            "list-keeps-deleted",
            &["list.after-delete"],
            "delete leaves the session in the index",
        )
        .after(|db, call, reply| match (call, reply) {
            (Call::Delete { session }, _) => _ = db.leftovers.entry(session.clone()).or_default(),
            (_, Reply::Sessions(list)) => {
                let gone = db.leftovers.iter().filter(|(id, _)| !db.sessions.contains_key(*id));
                list.extend(gone.map(|(id, session)| session.meta(id)));
            }
            _ => {}
        }),
        defect("list-one-page", &["list.many"], "the list stops at 1,000 sessions")
            .on_list(|list| list.truncate(1_000)),
        defect(
            "evicted-session-starts-afresh",
            &["list.many"],
            "a session that has left the cache of 1,000 is not loaded again",
        )
        .before(|db, call| {
            if let Call::Create { session } = call
                && db.sessions.len() >= 1_000
                && !db.sessions.contains_key(session)
            {
                db.sessions.values_mut().take(1).for_each(|it| it.rows.clear());
            }
        }),
        defect("list-without-forks", &["fork.listed"], "a fork is not added to the index")
            .on_list(|list| list.retain(|it| it.forked_from.is_none())),
        defect("list-without-lineage", &["fork.listed"], "the list leaves the lineage out")
            .on_list(|list| list.iter_mut().for_each(|it| it.forked_from = None)),
        defect(
            "list-shows-file-names",
            &["ids.distinct"],
            "the list shows ids as they are escaped on disk",
        )
        .on_list(|list| list.iter_mut().for_each(|it| it.id = it.id.replace('/', "%2F"))),
    ]
}

impl Draft {
    fn creates_on(self, creates: fn(&Call) -> bool) -> Defect {
        self.before(move |db, call| {
            if creates(call) {
                db.create(&id(call));
            }
        })
    }

    /// These writes are still there when the id is used again.
    fn delete_forgets(self, forgotten: fn(&Write) -> bool) -> Defect {
        self.before(move |db, call| match call {
            Call::Delete { session } => db.leftovers.extend(db.sessions.remove_entry(session)),
            Call::Create { session } => {
                if let Some(mut old) = db.leftovers.remove(session) {
                    old.keep(forgotten);
                    old.forked_from = None;
                    db.sessions.entry(session.clone()).or_insert(old);
                }
            }
            _ => {}
        })
    }

    fn on_list(self, change: fn(&mut Vec<Meta>)) -> Defect {
        self.after(move |_, _, reply| {
            if let Reply::Sessions(list) = reply {
                change(list);
            }
        })
    }
}
