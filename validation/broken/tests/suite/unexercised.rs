//! A rule that had nothing to judge is no pass.

use sessionproof::layer::Call;
use sessionproof::report::{Outcome, SkipReason};
use sessionproof::{Backend, Capability, Error, ErrorKind, Suite, Write};

use crate::rig::{store, variant};

fn assert_unexercised(backend: impl Backend + 'static, rules: &[&str], claim: &str) {
    let suite = rules.iter().copied().fold(Suite::new().backend(backend), Suite::rule);
    let report = suite.require(claim).run().unwrap();
    for result in &report.backends[0].results {
        let due = (Outcome::Skip, Some(SkipReason::Unexercised));
        assert_eq!((result.outcome, result.skip_reason), due, "{report}");
    }
    assert!(report.problems[0].contains("it was not measured"), "{report}");
}

#[test]
fn atomicity_is_not_measured_if_no_commit_fails() {
    assert!(!store("sound/lines").claims().has(Capability::CheckedEntries));
    assert_unexercised(store("sound/lines"), &["commit.atomic"], "atomic-commit");
}

#[test]
fn a_race_is_not_measured_if_every_racing_commit_is_refused() {
    let refusing = variant(store("sound/journal"), |inner, call| match &call {
        // Only the commit that prepares a race starts with the entry `e0`.
        Call::Commit { writes, .. } if matches!(&writes[..], [Write::Entry(it), ..] if it.id != "e0") => {
            Err(Error::new(ErrorKind::Conflict, "someone else is connected"))
        }
        _ => inner(call),
    });
    let rules = ["concurrency.threads", "concurrency.create", "concurrency.fork"];
    assert_unexercised(refusing, &rules, "many");
}
