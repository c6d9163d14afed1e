//! What is lost with a connection or a process.

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Capability, Write, Writers};

use super::base::{Db, Journal, Origin};
use super::plant::{defect, id};
use crate::Defect;

fn buffered() -> (&'static str, Journal) {
    let store = Journal::new().claiming(|it| it.with([Capability::Flush]).writers(Writers::One));
    ("buffered-journal", store)
}

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "last-write-not-saved",
            &["restart.reconnect"],
            "a session's last write stays in a buffer",
        )
        .on_reopen(|session| _ = session.rows.pop()),
        defect(
            "log-in-a-global",
            &["restart.new-process"],
            "entries outlive a connection only in the memory of its process",
        )
        .before(|db, call| lose_in_new_process(db, call, |it| matches!(it, Write::Entry(_)))),
        defect(
            "alarms-in-a-global",
            &["restart.everything"],
            "alarms outlive a connection only in the memory of its process",
        )
        .before(|db, call| lose_in_new_process(db, call, |it| matches!(it, Write::Alarm { .. }))),
        defect(
            "tombstones-in-a-global",
            &["restart.everything"],
            "a deleted session returns in a new process",
        )
        .answers(|db, call| match call {
            Call::Delete { .. } if db.origin == Origin::Restarting => Ok(Reply::Done),
            call => db.answer(call),
        }),
        defect(
            "reads-pass-the-buffer",
            &["flush.read-your-writes"],
            "a read shows only what has been flushed",
        )
        .based_on(buffered())
        .around(|store, (), call| {
            let mut reply = store.call(call.clone())?;
            if let Reply::Entries(log) = &mut reply {
                let own = store.unwritten.iter().filter(|it| it.call.session() == call.session());
                for record in own {
                    let Call::Commit { writes, .. } = &record.call else { continue };
                    log.retain(|old| {
                        !writes.iter().any(|it| matches!(it, Write::Entry(new) if new.id == old.id))
                    });
                }
            }
            Ok(reply)
        }),
        defect(
            "disconnect-drops-buffer",
            &["flush.disconnect-drains"],
            "disconnect throws away what was not flushed",
        )
        .based_on(buffered())
        .around(|store, (), call| match call {
            Call::Disconnect {} => Ok(Reply::Done),
            call => store.call(call),
        }),
        defect(
            "flush-drains-one-session",
            &["flush.is-the-promise"],
            "flush writes out only the session that was written last",
        )
        .based_on(buffered())
        .around(|store, (), call| {
            let last = store.unwritten.last().map(|it| id(&it.call));
            let waits = |it: &Call| call == Call::Flush {} && it.session() != last.as_deref();
            let waiting: Vec<_> = store.unwritten.extract_if(.., |it| waits(&it.call)).collect();
            let result = store.call(call);
            store.unwritten.extend(waiting);
            result
        }),
    ]
}

fn lose_in_new_process(db: &Db, call: &mut Call, is_lost: fn(&Write) -> bool) {
    if let (Origin::Restarting, Call::Commit { writes, .. }) = (db.origin, call) {
        writes.retain(|it| !is_lost(it));
    }
}
