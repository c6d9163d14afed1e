//! Conventions that a store follows without declaring them, and mistakes in following them.

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Capability, Entry, ErrorKind, Result, Write};

use super::base::{Connection, Db, Journal, Session, refusal};
use super::plant::{commit, defect, id, is_entry};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let claiming = |claim| Journal::new().claiming(|it| it.with([claim]));
    let unnumbered = |store: Journal| {
        store.claiming(|it| it.without([Capability::Seq, Capability::AtomicCommit]))
    };
    vec![
        defect(
            "missing-reads-empty",
            &["lifecycle.missing-is-not-found"],
            "a missing session reads as empty",
        )
        .answers(|db, call| match call {
            Call::Entries { .. } if db.session(&id(&call)).is_err() => {
                Session::default().read(&call)
            }
            call => db.answer(call),
        }),
        defect(
            "lazy-session-never-opens",
            &["lifecycle.lazy"],
            "open looks for a record that no commit writes",
        )
        .based_on(("lazy-journal", claiming(Capability::LazySessions)))
        .answers(|db, call| match call {
            Call::Open { .. } => refusal(ErrorKind::NotFound, "no such session"),
            call => db.answer(call),
        }),
        defect(
            "commit-is-a-loop",
            &["commit.refusal-is-whole"],
            "a commit appends one write after another",
        )
        .based_on(("unbatched-journal", unnumbered(Journal::new())))
        .answers(|db, call| match call {
            Call::Commit { session, writes, .. } if writes.len() > 1 => writes
                .into_iter()
                .try_fold(Reply::Done, |_, write| db.answer(commit(&session, vec![write]))),
            call => db.answer(call),
        }),
        defect(
            "entry-replaces-its-like",
            &["commit.one-write"],
            "an entry replaces the last one if both have the same type",
        )
        .based_on(("one-write-journal", unnumbered(claiming(Capability::OneWrite))))
        .after_commit(|session| {
            if let [.., earlier, later] = &session.entries().collect::<Vec<_>>()[..]
                && earlier.kind == later.kind
            {
                session.rows.retain(|row| Some(row.seq) != earlier.seq);
            }
        }),
        defect(
            "cannot-delete-values",
            &["values.can-delete"],
            "the deletion of a value is unsupported",
        )
        .answers(|db, call| match &call {
            Call::Commit { writes, .. }
                if writes.iter().any(|it| matches!(it, Write::DeleteValue { .. })) =>
            {
                refusal(ErrorKind::Unsupported, "values cannot be deleted")
            }
            _ => db.answer(call),
        }),
        defect(
            "first-value-wins",
            &["values.permanent"],
            "the changes to values are merged newest first",
        )
        .based_on(("permanent-journal", claiming(Capability::PermanentValues)))
        .answers(|db, call| match &call {
            Call::Value { session, .. } | Call::Values { session, .. } => {
                let mut backwards = db.session(session)?.clone();
                backwards.rows.reverse();
                backwards.read(&call)
            }
            _ => db.answer(call),
        }),
        defect("fork-renames-entries", &["fork.keeps-ids"], "a fork gives its entries new ids")
            .answers(|db, call| renaming(db, call, true)),
        defect(
            "renamed-fork-keeps-parents",
            &["fork.new-ids"],
            "a fork gives its entries new ids, and leaves their parents",
        )
        .based_on((
            "renaming-journal",
            Journal {
                answer: std::sync::Arc::new(|db, call| renaming(db, call, true)),
                ..claiming(Capability::ForkNewIds)
            },
        ))
        .answers(|db, call| renaming(db, call, false)),
        defect(
            "overlapping-commits-overwrite",
            &["overlap.writes"],
            "a commit reads the log, awaits, and writes it back",
        )
        .based_on(("overlapping-journal", claiming(Capability::Overlap)))
        .layer(|store| Ok(Overwriting(store))),
    ]
}

fn renaming(db: &mut Db, call: Call, parents_too: bool) -> Result<Reply> {
    let reply = db.answer(call.clone())?;
    let Call::Fork { session, .. } = call else { return Ok(reply) };
    for row in &mut db.create(&session).rows {
        if let Write::Entry(Entry { id, parent, .. }) = &mut row.write {
            let renamed = [id].into_iter().chain(parent.as_mut().filter(|_| parents_too));
            renamed.for_each(|id| *id = format!("{session}:{id}"));
        }
    }
    Ok(reply)
}

struct Overwriting(Connection);

impl Layer for Overwriting {
    fn call(&mut self, call: Call) -> Result<Reply> {
        self.0.call(call)
    }

    /// Every commit starts from the log as it was before any of them.
    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        let before = self.0.db.sessions.clone();
        let each = |call: &Call| {
            if let (Call::Commit { session, writes, .. }, Some(old)) = (call, before.get(&id(call)))
                && writes.iter().any(is_entry)
            {
                self.0.db.create(session).rows.clone_from(&old.rows);
            }
            self.0.call(call.clone())
        };
        calls.iter().map(each).collect()
    }
}
