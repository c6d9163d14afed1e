//! However flushes fail, the layer answers as an unbuffered store does, and ends in its state.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sessionproof::layer::{Call, Reply};
use sessionproof::{Data, Entry, ErrorKind, ForkPoint, Projection, SessionRepo, Write};

use crate::flaky::{Failure, Flaky, memory};

const SESSIONS: [&str; 2] = ["s", "t"];

fn one_of(names: &'static [&str]) -> impl Strategy<Value = String> {
    select(names).prop_map(String::from)
}

fn id() -> impl Strategy<Value = String> {
    (0..12).prop_map(|number| format!("e{number}"))
}

fn entry() -> impl Strategy<Value = Entry> {
    (id(), option::weighted(0.2, id())).prop_map(|(id, parent)| Entry::new(id, parent, "t", "1"))
}

fn write() -> impl Strategy<Value = Write> {
    let name = || (one_of(&["m", "n"]), one_of(&["a", "ab", "b"]));
    prop_oneof![
        3 => entry().prop_map(Write::Entry),
        2 => (name(), any::<u8>()).prop_map(|((namespace, key), byte)| {
            Write::SetValue { namespace, key, data: Data::Bytes(vec![byte]) }
        }),
        1 => name().prop_map(|(namespace, key)| Write::DeleteValue { namespace, key }),
        1 => (id(), 0..3u64).prop_map(|(source, order)| {
            Write::Projection(Projection::new("p", source, order, "1"))
        }),
        1 => option::of(0..9u64).prop_map(|at| Write::Alarm { at }),
    ]
}

fn call() -> impl Strategy<Value = Call> {
    let session = || one_of(&SESSIONS);
    prop_oneof![
        16 => (session(), vec(write(), 0..4))
            .prop_map(|(session, writes)| Call::Commit { session, writes, expected_seq: None }),
        4 => session().prop_map(|session| Call::Create { session }),
        1 => session().prop_map(|session| Call::Delete { session }),
        1 => (session(), vec(entry(), 0..3))
            .prop_map(|(session, entries)| Call::Import { session, entries }),
        2 => (session(), session(), option::of(id().prop_map(ForkPoint::at)))
            .prop_map(|(source, session, point)| Call::Fork { source, session, point }),
    ]
}

fn failure() -> impl Strategy<Value = Failure> {
    prop_oneof![
        select(&[ErrorKind::Io, ErrorKind::Busy, ErrorKind::Invalid]).prop_map(Failure::Before),
        Just(Failure::After),
        (0..6usize).prop_map(Failure::Partway),
    ]
}

/// The answer to a call, less what only a store with `seq` gives.
fn answer(repo: &mut dyn SessionRepo, call: &Call) -> Result<Reply, ErrorKind> {
    let mut reply = call.apply(repo).map_err(|why| why.kind())?;
    match &mut reply {
        Reply::Committed(receipt) => *receipt = None,
        Reply::Entries(log) => log.iter_mut().for_each(|it| (it.seq, it.timestamp) = (None, None)),
        Reply::Value(value) => value.iter_mut().for_each(|it| it.seq = None),
        Reply::Values(values) => values.iter_mut().for_each(|it| it.seq = None),
        Reply::Sessions(sessions) => sessions.sort_by_key(|it| it.id.clone()),
        _ => {}
    }
    Ok(reply)
}

fn contents(repo: &mut dyn SessionRepo) -> Vec<Result<Reply, ErrorKind>> {
    let reads = SESSIONS.into_iter().flat_map(|id| {
        [
            Call::Entries { session: id.into() },
            Call::Value { session: id.into(), namespace: "m".into(), key: "a".into() },
            Call::Values { session: id.into(), namespace: "m".into(), prefix: "".into() },
            Call::Values { session: id.into(), namespace: "n".into(), prefix: "a".into() },
            Call::Projection { session: id.into(), name: "p".into() },
            Call::Alarm { session: id.into() },
        ]
    });
    reads.chain([Call::List {}]).map(|read| answer(repo, &read)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A step is a call, and perhaps a flush with the failures that it meets.
    #[test]
    fn buffering_cannot_be_seen(
        steps in vec((call(), option::weighted(0.3, vec(option::of(failure()), 0..3))), 1..40),
    ) {
        let (inner, mut plain) = (Flaky::new(), memory());
        let mut buffered = inner.buffered();
        for (call, flush) in steps {
            prop_assert_eq!(answer(&mut *buffered, &call), answer(&mut *plain, &call));
            if let Some(failures) = flush {
                inner.state().failures = failures.into();
                if buffered.flush().is_ok() {
                    prop_assert_eq!(contents(&mut *inner.state().repo), contents(&mut *plain));
                }
                inner.state().failures.clear();
            }
            prop_assert_eq!(contents(&mut *buffered), contents(&mut *plain));
        }
        buffered.disconnect().unwrap();
        prop_assert_eq!(contents(&mut *inner.state().repo), contents(&mut *plain));
    }
}
