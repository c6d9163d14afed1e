//! A store that follows another convention fails one rule for it, or none if it says so.

use sessionproof::layer::Call;
use sessionproof::report::Outcome;
use sessionproof::{Backend, Capability, Error, ErrorKind, Suite, rules};
use sessionproof_memory::Memory;

use crate::rig::{Variant, implicit, store, variant};

fn failures(backend: impl Backend + 'static) -> Vec<String> {
    let groups = [
        "lifecycle.",
        "list.",
        "delete.",
        "fork",
        "transfer.",
        "commit.",
        "values.",
        "seq.",
        "generated.",
    ];
    let chosen = rules().iter().filter(|it| groups.iter().any(|group| it.id.starts_with(group)));
    let quick = chosen.filter(|it| !it.id.ends_with(".many"));
    let report =
        quick.fold(Suite::new().backend(backend), |suite, it| suite.rule(&it.id)).run().unwrap();
    let failed = report.backends[0].results.iter().filter(|it| it.outcome == Outcome::Fail);
    let failed: Vec<_> = failed.map(|it| it.rule.clone()).collect();
    assert!(failed.len() < 2, "{report}");
    failed
}

fn as_it_is(name: &str) -> Variant {
    variant(store(name), |inner, call| inner(call))
}

#[test]
fn an_undeclared_convention_fails_one_rule() {
    for (name, rule) in [
        ("broken/missing-reads-empty", "lifecycle.missing-is-not-found"),
        ("broken/commit-is-a-loop", "commit.refusal-is-whole"),
        ("broken/cannot-delete-values", "values.can-delete"),
        ("broken/fork-renames-entries", "fork.keeps-ids"),
    ] {
        assert_eq!(failures(store(name)), [rule]);
    }
}

#[test]
fn a_declared_convention_fails_none() {
    let takes_one_write = variant(store("broken/commit-is-a-loop"), |inner, call| match &call {
        Call::Commit { writes, .. } if writes.len() > 1 => {
            Err(Error::new(ErrorKind::Io, "one at a time"))
        }
        _ => inner(call),
    });
    let lazy = [Capability::Lifecycle, Capability::LazySessions];
    for store in [
        as_it_is("broken/missing-reads-empty").with(lazy),
        as_it_is("broken/lazy-create").with(lazy),
        implicit(Memory::new(), true).with(lazy),
        takes_one_write.with([Capability::OneWrite]),
        as_it_is("broken/cannot-delete-values").with([Capability::PermanentValues]),
        as_it_is("broken/fork-renames-entries").with([Capability::ForkNewIds]),
    ] {
        let claims = store.claims();
        assert_eq!(failures(store), [""; 0], "{claims:?}");
    }
}

#[test]
fn a_convention_hides_no_real_fault() {
    let loses_values = variant(store("broken/fork-renames-entries"), |inner, call| match call {
        Call::Fork { source, session, point: None } => {
            let Ok(sessionproof::layer::Reply::Entries(log)) =
                inner(Call::Entries { session: source.clone() })
            else {
                return inner(Call::Fork { source, session, point: None });
            };
            let point = log.last().map(|last| sessionproof::ForkPoint::at(&last.id));
            inner(Call::Fork { source, session, point })
        }
        call => inner(call),
    });
    let report =
        Suite::new().backend(loses_values).rule("fork.values").rule("fork.diverge").run().unwrap();
    let outcomes: Vec<_> = report.backends[0].results.iter().map(|it| it.outcome).collect();
    assert_eq!(outcomes, [Outcome::Pass, Outcome::Fail], "{report}");
}
