//! Edits of a log, and reads of its end.

use std::collections::BTreeSet;

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{ErrorKind, Write};

use super::super::base::{Db, Origin, refusal};
use super::super::plant::id;
use super::base::{answer, position};
use super::{defect, edits_the_log, sent_to, work_a_while};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect("pop-only-peeks", &["pop.last"], "pop removes the entry from the cache alone")
            .answers(|db, call| match call {
                Call::Pop { .. } if db.origin != Origin::Live => Ok(Reply::Done),
                call => answer(db, call),
            }),
        defect(
            "pop-selects-then-deletes",
            &["concurrency.pop"],
            "pop reads the last entry, and later deletes whichever is last then",
        )
        .around(|store, (), call| {
            let Call::Pop { session } = &call else { return store.call(call) };
            store.call(Call::Open { session: session.clone() })?;
            let last = store.db.create(session).entries().next_back();
            work_a_while();
            store.call(call).map(|_| Reply::Entry(last))
        }),
        defect(
            "rewind-takes-its-target",
            &["rewind.removes-later"],
            "rewind also removes the entry that it names",
        )
        .answers(|db, call| {
            let reply = answer(db, call.clone())?;
            if let Call::Rewind { session, to } = call {
                db.create(&session).keep(|it| !matches!(it, Write::Entry(it) if it.id == to));
            }
            Ok(reply)
        }),
        defect(
            "removed-ids-stay-taken",
            &["pop.frees-id", "rewind.frees-ids"],
            "a removed entry is only marked, and its id is still taken",
        )
        .around(|store, used: &mut BTreeSet<(String, String)>, call| {
            let Call::Commit { session, writes, .. } = &call else { return store.call(call) };
            for write in writes {
                if matches!(write, Write::Entry(it) if !used.insert((session.clone(), it.id.clone()))) {
                    return refusal(ErrorKind::Invalid, "the id is taken");
                }
            }
            store.call(call)
        }),
        defect(
            "update-moves-to-the-end",
            &["update.in-place", "generated.everything"],
            "update deletes the entry and inserts it again",
        )
        .answers(|db, call| {
            let (reply, now) = (answer(db, call.clone())?, db.now);
            if let Call::Update { session, id, .. } = call {
                let session = db.create(&session);
                let row = session.rows.remove(position(session, &id)?);
                session.append(vec![row.write], now);
            }
            Ok(reply)
        }),
        defect(
            "compact-clears-the-log",
            &["compact.replaces"],
            "compact replaces the whole log, later entries included",
        )
        .answers(|db, mut call| {
            if let Call::Compact { session, through, .. } = &mut call {
                let last = db.session(session)?.entries().next_back();
                *through = last.map(|it| it.id).unwrap_or_default();
            }
            answer(db, call)
        }),
        defect(
            "edit-by-entry-id-alone",
            &["pop.isolation", "rewind.isolation", "update.isolation", "compact.isolation"],
            "an edit's statement leaves out the session",
        )
        .answers(|db, call| also_to(db, call, |_, _| true)),
        defect(
            "forks-share-rows",
            &["pop.forks", "rewind.forks", "update.forks", "compact.forks"],
            "a fork points to its source's rows, and so sees them edited",
        )
        .answers(|db, call| also_to(db, call, |edited, source| source == Some(edited))),
        defect(
            "edit-takes-no-number",
            &["pop.conflict", "rewind.conflict", "update.conflict", "compact.conflict"],
            "an edit does not advance the number that a conditional commit compares",
        )
        .around(|store, stale: &mut bool, mut call| {
            match &mut call {
                Call::Commit { expected_seq, .. } if std::mem::take(stale) => *expected_seq = None,
                call => *stale |= edits_the_log(call),
            }
            store.call(call)
        }),
        defect(
            "edit-of-nothing-succeeds",
            &["rewind.unknown-entry", "update.unknown-entry", "compact.unknown-entry"],
            "an edit does not check that it found its entry",
        )
        .answers(|db, call| match (edits_the_log(&call), answer(db, call)) {
            (true, Err(error)) if error.kind() == ErrorKind::Invalid => Ok(Reply::Done),
            (_, result) => result,
        }),
        defect("recent-newest-first", &["recent.last"], "the last entries come newest first").answers(
            |db, call| match (matches!(call, Call::Recent { .. }), answer(db, call)?) {
                (true, Reply::Entries(log)) => Ok(Reply::Entries(log.into_iter().rev().collect())),
                (_, reply) => Ok(reply),
            },
        ),
        defect(
            "edit-without-lock",
            &["concurrency.rewind", "concurrency.update", "concurrency.compact"],
            "an edit works on a copy of the log, and later writes that back",
        )
        .around(|store, (), call| {
            if !edits_the_log(&call) {
                return store.call(call);
            }
            let (session, reply) = (id(&call), store.call(call)?);
            let entries = store.db.create(&session).entries().collect();
            work_a_while();
            store.call(Call::Import { session, entries }).map(|_| reply)
        }),
    ]
}

/// Makes an edit of the log also in each other session that `reaches` picks, given the edited
/// session and the other's source.
fn also_to(
    db: &mut Db,
    call: Call,
    reaches: fn(&str, Option<&str>) -> bool,
) -> sessionproof::Result<Reply> {
    let edited = id(&call);
    let others = db.sessions.iter().filter(|(id, other)| {
        edits_the_log(&call) && **id != edited && reaches(&edited, other.forked_from.as_deref())
    });
    for other in Vec::from_iter(others.map(|(id, _)| id.clone())) {
        let _ = answer(db, sent_to(&call, &other));
    }
    answer(db, call)
}
