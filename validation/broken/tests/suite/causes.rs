//! Two mistakes at once are told apart.

use std::collections::BTreeSet;

use sessionproof::layer::{Call, Reply};
use sessionproof::{Backend, Entry, Result, Suite};

use crate::rig::{Inner, store, variant};

fn causes(backend: impl Backend + 'static) -> BTreeSet<String> {
    let groups = ["lifecycle.", "list.exact", "log.order", "fork.lineage", "usage.", "values.set"];
    let suite = groups.into_iter().fold(Suite::new().backend(backend).seed(1), Suite::filter);
    suite.run().unwrap().backends[0].causes.iter().map(|it| it.id.clone()).collect()
}

fn miscounts(inner: Inner, call: Call) -> Result<Reply> {
    inner(call)
        .map(|it| if let Reply::Totals(_) = it { Reply::Totals(Default::default()) } else { it })
}

fn finds_no_value(inner: Inner, call: Call) -> Result<Reply> {
    inner(call).map(|it| if let Reply::Value(_) = it { Reply::Value(None) } else { it })
}

#[test]
fn two_defects_planted_together_give_both_causes() {
    for second in [miscounts, finds_no_value] {
        let own = causes(variant(store("sound/journal"), second));
        for name in ["sorted-by-id", "create-refuses", "open-creates", "fork-names-grandparent"] {
            let first = || store(&format!("broken/{name}"));
            let alone = causes(first());
            assert!(
                [&alone, &own].iter().all(|it| (1..=2).contains(&it.len())),
                "{alone:?} {own:?}"
            );
            assert!(alone.is_disjoint(&own), "{name}");
            assert_eq!(causes(variant(first(), second)), &own | &alone, "{name}");
        }
    }
}

/// Each of them makes `entries` leave something out.
fn leaves_out_three_kinds(inner: Inner, call: Call) -> Result<Reply> {
    let is_a_read = matches!(call, Call::Entries { .. });
    let mut reply = inner(call)?;
    if let (true, Reply::Entries(log)) = (is_a_read, &mut reply) {
        let mut payloads = BTreeSet::new();
        log.retain(|it: &Entry| it.kind == "message" && payloads.insert(it.payload.to_string()));
        log.truncate(1_000);
    }
    Ok(reply)
}

#[test]
fn faults_that_show_alike_are_told_apart_by_what_each_needs() {
    for seed in 1..=3 {
        let suite = Suite::new().backend(variant(store("sound/journal"), leaves_out_three_kinds));
        let suite =
            ["log.types", "log.repeats", "log.many-commits"].into_iter().fold(suite, Suite::rule);
        let report = suite.seed(seed).run().unwrap();
        let ids = BTreeSet::from_iter(report.backends[0].causes.iter().map(|it| it.id.as_str()));
        let needs = ["entry-type", "long-history", "repeated-payload"];
        assert_eq!(Vec::from_iter(ids), needs.map(|it| format!("entries-missing-with-{it}")));
    }
}

#[test]
fn a_fault_that_needs_no_race_is_one_cause_with_the_races_that_it_breaks() {
    let suite = Suite::new().backend(store("broken/sorted-by-id")).seed(1);
    let suite =
        ["log.order", "generated.log", "concurrency.threads"].into_iter().fold(suite, Suite::rule);
    let report = suite.run().unwrap();
    let [cause] = &report.backends[0].causes[..] else { panic!("{report}") };
    assert_eq!((&*cause.id, cause.rules.len()), ("entries-reordered", 3));
}
