//! A store cannot pass by doing nothing.

use sessionproof::layer::{Call, Reply};
use sessionproof::report::Outcome;
use sessionproof::{Backend, Error, ErrorKind};
use sessionproof_memory::Memory;

use crate::rig::{Variant, safety_rules, variant};

/// With no capability, since that leaves the fewest rules to fail.
fn assert_fails(store: Variant) {
    let report =
        safety_rules(store.without(Memory::new().claims().capabilities()), &[]).run().unwrap();
    assert_eq!(report.exit_status(), 1, "{report}");
    let passed = report.backends[0].results.iter().filter(|it| it.outcome == Outcome::Pass);
    assert_eq!(passed.map(|it| &it.rule).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn a_store_that_refuses_everything_passes_no_rule() {
    for kind in [ErrorKind::Invalid, ErrorKind::NotFound, ErrorKind::Unsupported, ErrorKind::Io] {
        assert_fails(variant(Memory::new(), move |_, _| Err(Error::new(kind, "no"))));
    }
}

#[test]
fn a_store_that_acknowledges_everything_and_keeps_nothing_passes_no_rule() {
    assert_fails(variant(Memory::new(), |_, call| {
        Ok(match call {
            Call::Commit { .. } => Reply::Committed(None),
            Call::Entries { .. } => Reply::Entries(Vec::new()),
            _ => Reply::Done,
        })
    }));
}
