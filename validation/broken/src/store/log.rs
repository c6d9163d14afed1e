//! The order and the contents of a session's log.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, PoisonError};

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Entry, Write};

use super::plant::{defect, id};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect("sorted-by-id", &["log.order"], "the read sorts by entry id")
            .on_log(|log| log.sort_by(|a, b| a.id.cmp(&b.id))),
        defect(
            "ties-broken-by-id",
            &["log.order-not-by-time"],
            "the read sorts by the commit's time, and then by id",
        )
        .on_log(|log| log.sort_by_key(|it| (it.timestamp, it.id.clone()))),
        defect(
            "sorted-by-payload-time",
            &["log.order-not-by-time"],
            "the read sorts by the timestamp inside the payload",
        )
        .on_log(|log| log.sort_by_cached_key(time_inside)),
        defect(
            "parent-is-previous",
            &["log.branches"],
            "the parent is not stored, and is taken to be the entry before",
        )
        .on_log(|log| chain(log)),
        defect(
            "reads-one-branch",
            &["log.branches"],
            "the read follows the parents of the last entry",
        )
        .after(|db, call, reply| {
            if let (Call::Entries { session }, Reply::Entries(log)) = (call, reply)
                && let Some(Ok(path)) = log.last().map(|it| db.create(session).ancestry(&it.id))
            {
                *log = path.into_iter().rev().collect();
            }
        }),
        defect(
            "skips-unknown-types",
            &["log.types"],
            "a new connection skips entries of a type that it does not know",
        )
        .on_reopen(|session| session.keep(|it| !is_of_unknown_type(it))),
        defect(
            "dedupes-by-content",
            &["log.repeats"],
            "entries with equal payloads are read as one",
        )
        .on_log(|log| {
            let mut seen = HashSet::new();
            log.retain(|it| seen.insert(it.payload.clone()));
        }),
        defect(
            "entry-ids-are-global",
            &["log.isolation"],
            "an entry replaces the one with its id in any other session",
        )
        .before(|db, call| {
            let Call::Commit { session, writes, .. } = call else { return };
            let is_new =
                |id: &str| writes.iter().any(|it| matches!(it, Write::Entry(new) if new.id == id));
            for (_, other) in db.sessions.iter_mut().filter(|(id, _)| *id != session) {
                other.keep(|it| !matches!(it, Write::Entry(old) if is_new(&old.id)));
            }
        }),
        defect("read-one-page", &["log.long"], "the read stops at 10,000 entries")
            .on_log(|log| log.truncate(10_000)),
        defect(
            "rotation-drops-a-commit",
            &["log.many-commits"],
            "every thousandth commit of a connection goes to a file that was just rotated away",
        )
        .around(|store, commits: &mut usize, call| {
            let (session, is_commit) = (id(&call), matches!(call, Call::Commit { .. }));
            let reply = store.call(call)?;
            *commits += usize::from(is_commit);
            if is_commit && commits.is_multiple_of(1_000) {
                store.db.create(&session).rows.pop();
            }
            Ok(reply)
        }),
        defect(
            "global-cache",
            &["log.places"],
            "the cache of logs is global, and keyed by the session's id alone",
        )
        .around(|store, (), call| {
            static CACHE: Mutex<BTreeMap<String, Reply>> = Mutex::new(BTreeMap::new());
            let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
            if call.is_write() {
                cache.remove(&id(&call));
            }
            let Call::Entries { session } = &call else { return store.call(call) };
            if !cache.contains_key(session) {
                cache.insert(session.clone(), store.call(call.clone())?);
            }
            Ok(cache[session].clone())
        }),
    ]
}

fn time_inside(entry: &Entry) -> Option<u64> {
    serde_json::from_str::<serde_json::Value>(entry.payload.as_str()).ok()?["timestamp"].as_u64()
}

/// Makes each entry the child of the one before.
pub(super) fn chain(log: &mut [Entry]) {
    let mut previous = None;
    for entry in log {
        entry.parent = previous.replace(entry.id.clone());
    }
}

pub(super) fn is_of_unknown_type(write: &Write) -> bool {
    matches!(write, Write::Entry(it) if !["message", "tool_call", "summary"].contains(&&*it.kind))
}
