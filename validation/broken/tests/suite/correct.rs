//! Correct stores of other designs pass every safety rule.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sessionproof::Capability::{AtomicCommit, CheckedEntries, Seq};
use sessionproof::layer::{Call, Reply};
use sessionproof::report::Outcome;
use sessionproof::{Clock, Error, ErrorKind, Receipt, Result, Write};
use sessionproof_memory::Memory;

use crate::rig::{Inner, assert_safe, assert_safe_below_scale, implicit, store, variant};

#[test]
fn no_lifecycle_and_missing_sessions_read_as_empty() {
    assert_safe(implicit(Memory::new(), true));
}

#[test]
fn no_lifecycle_and_missing_sessions_are_not_found() {
    assert_safe(implicit(Memory::new(), false));
}

#[test]
fn other_conventions() {
    assert_safe(variant(Memory::new(), |inner, call| {
        let session = call.session().unwrap_or_default().to_owned();
        let exists = inner(Call::Open { session }).is_ok();
        match call {
            Call::Create { .. } if exists => Err(Error::new(ErrorKind::AlreadyExists, "taken")),
            Call::Fork { .. } if exists => Err(Error::new(ErrorKind::Conflict, "taken")),
            Call::Delete { .. } if !exists => Err(Error::new(ErrorKind::NotFound, "gone")),
            call => inner(call).map(|reply| match reply {
                Reply::Sessions(list) => Reply::Sessions(list.into_iter().rev().collect()),
                reply => reply,
            }),
        }
    }));
}

#[test]
fn a_clock_that_runs_backwards() {
    struct Backwards(AtomicU64);
    impl Clock for Backwards {
        fn now(&self) -> u64 {
            self.0.fetch_sub(1, Relaxed)
        }
    }
    assert_safe_below_scale(Memory::new().clock(Arc::new(Backwards(AtomicU64::new(1 << 40)))));
}

fn commit(session: &str, writes: Vec<Write>) -> Call {
    Call::Commit { session: session.to_owned(), writes, expected_seq: None }
}

/// Takes a number, and changes nothing.
fn filler() -> Write {
    Write::DeleteValue { namespace: "filler".into(), key: "filler".into() }
}

fn receipt(reply: Result<Reply>) -> Result<Receipt> {
    reply.map(|reply| match reply {
        Reply::Committed(Some(receipt)) => receipt,
        other => panic!("{other:?}"),
    })
}

#[test]
fn gaps_in_the_sequence() {
    assert_safe(variant(Memory::new(), |inner, mut call| {
        let Call::Commit { writes, .. } = &mut call else { return inner(call) };
        *writes = writes.drain(..).flat_map(|write| [write, filler()]).collect();
        let mut receipt = receipt(inner(call))?;
        receipt.seqs = receipt.seqs.into_iter().step_by(2).collect();
        Ok(Reply::Committed(Some(receipt)))
    }));
}

#[test]
fn one_counter_for_all_sessions() {
    // Kept as the number of a session of its own, which `list` hides.
    const COUNTER: &str = "the counter";
    fn raise(inner: Inner, session: &str, to: u64) -> Result<u64> {
        let next = receipt(inner(commit(session, vec![])))?.first;
        inner(commit(session, vec![filler(); to.saturating_sub(next) as usize]))?;
        Ok(next.max(to))
    }
    assert_safe_below_scale(variant(Memory::new(), |inner, call| {
        inner(Call::Create { session: COUNTER.into() })?;
        let Call::Commit { session, .. } = &call else {
            let mut reply = inner(call)?;
            if let Reply::Sessions(list)
            | Reply::Listing(sessionproof::Listing { sessions: list, .. }) = &mut reply
            {
                list.retain(|it| it.id != COUNTER);
            }
            return Ok(reply);
        };
        let next = raise(inner, COUNTER, 0)?;
        raise(inner, session, next)?;
        let receipt = receipt(inner(call.clone()))?;
        if let Some(last) = receipt.seqs.last() {
            raise(inner, COUNTER, last + 1)?;
        }
        Ok(Reply::Committed(Some(receipt)))
    }));
}

#[test]
fn commits_that_are_not_atomic() {
    let one_by_one = variant(store("sound/journal"), |inner, call| match call {
        // A long commit goes in halves, to keep the test short.
        Call::Commit { session, writes, .. } if writes.len() > 1 => {
            let mut parts = writes.chunks(if writes.len() > 9 { writes.len() / 2 } else { 1 });
            inner(commit(&session, parts.next().unwrap().to_vec()))?;
            parts.try_for_each(|it| {
                inner(commit(&session, it.to_vec())).map(drop).map_err(Error::io)
            })?;
            Ok(Reply::Committed(None))
        }
        call => inner(call),
    });
    assert_safe_below_scale(one_by_one.without([AtomicCommit, CheckedEntries, Seq]));
}

#[test]
fn busy_now_and_then() {
    let calls = AtomicU64::new(0);
    assert_safe_below_scale(variant(store("sound/journal"), move |inner, call| {
        if calls.fetch_add(1, Relaxed).is_multiple_of(11) && !matches!(call, Call::Disconnect {}) {
            return Err(Error::new(ErrorKind::Busy, "try again"));
        }
        inner(call)
    }));
}

#[test]
fn a_log_file_with_no_header() {
    let report = assert_safe(implicit(store("sound/lines-without-header"), true));
    assert_eq!(report.result("tail.torn").unwrap().outcome, Outcome::Pass);
}

#[test]
fn a_log_file_of_length_prefixed_records() {
    let report = assert_safe(store("sound/frames"));
    assert_eq!(report.result("tail.checksums").unwrap().outcome, Outcome::Pass);
}
