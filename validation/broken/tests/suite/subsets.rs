//! A correct store stays correct when it claims less, and is then asked for no more.

use sessionproof::Capability::{self, *};
use sessionproof::layer::{Call, Reply};
use sessionproof::report::Outcome;
use sessionproof::{Backend, Data, Write};
use sessionproof_jsonl::Jsonl;
use sessionproof_memory::Memory;

use crate::rig::{Variant, assert_safe, assert_safe_below_scale, implicit, store, variant};

fn needs(call: &Call) -> Vec<Capability> {
    let of_write = |write: &Write| match write {
        Write::SetValue { data: Data::Bytes(_), .. } => vec![Values, BinaryValues],
        Write::SetValue { .. } | Write::DeleteValue { .. } => vec![Values],
        Write::AppendElement { .. } | Write::DeleteList { .. } => vec![Seq, Lists],
        Write::Usage(_) => vec![Seq, Usage],
        Write::Projection(_) => vec![Projections],
        Write::Alarm { .. } => vec![Alarms],
        _ => vec![],
    };
    match call {
        Call::Commit { writes, expected_seq, .. } => writes
            .iter()
            .flat_map(of_write)
            .chain(expected_seq.map(|_| ConditionalCommit))
            .collect(),
        Call::Create { .. } | Call::Open { .. } => vec![Lifecycle],
        Call::List {} => vec![Listing],
        Call::Delete { .. } => vec![Delete],
        Call::Fork { point, .. } => vec![if point.is_some() { ForkAt } else { Fork }],
        Call::Export { .. } | Call::Import { .. } => vec![Transfer],
        Call::Locate { .. } => vec![LogFile],
        Call::Value { .. } | Call::Values { .. } => vec![Values],
        Call::Elements { .. } => vec![Seq, Lists],
        Call::Usage { .. } | Call::Totals { .. } => vec![Seq, Usage],
        Call::Projection { .. } => vec![Projections],
        Call::Alarm { .. } => vec![Alarms],
        Call::Entry { .. } | Call::Scan { .. } | Call::Branch { .. } => vec![Seq, Scans],
        Call::Flush {} => vec![Flush],
        _ => vec![],
    }
}

fn claiming_less(base: impl Backend + 'static, mut is_dropped: impl FnMut() -> bool) -> Variant {
    let dropped: Vec<_> = base.claims().capabilities().filter(|_| is_dropped()).collect();
    let base = match dropped.contains(&Lifecycle) {
        true => implicit(base, is_dropped()),
        false => variant(base, |inner, call| inner(call)),
    };
    let claims = base.claims().without(dropped.clone());
    let guarded = variant(base, move |inner, call| {
        assert!(needs(&call).iter().all(|it| claims.has(*it)), "not claimed: {call:?}");
        inner(call).map(|reply| match reply {
            Reply::Committed(_) if !claims.has(Seq) => Reply::Committed(None),
            reply => reply,
        })
    });
    guarded.without(dropped)
}

#[test]
fn of_memory() {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        assert_safe_below_scale(claiming_less(Memory::new(), || rng.u8(..3) == 0));
    }
}

#[test]
fn of_jsonl() {
    for seed in 0..2 {
        let mut rng = fastrand::Rng::with_seed(seed);
        assert_safe_below_scale(claiming_less(Jsonl::new(), || rng.bool()));
    }
}

#[test]
fn only_commit_and_entries_passes_with_every_skip_explained() {
    let report = assert_safe(claiming_less(store("sound/lines"), || true));
    assert!(report.count(Outcome::Skip) > 80);
    for skip in report.results.iter().filter(|it| it.outcome == Outcome::Skip) {
        let is_explained =
            ["needs ", "not measured: "].iter().any(|it| skip.detail.starts_with(it));
        assert!(is_explained, "{}: {:?}", skip.rule, skip.detail);
    }
    assert_eq!(report.result("fork.lineage").unwrap().detail, "needs the claim `fork`");
    assert!(format!("{report:#}").contains("needs the claim `fork`"));
}
