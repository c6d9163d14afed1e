//! Two mistakes at once are told apart.

use std::collections::BTreeSet;

use sessionproof::layer::{Call, Reply};
use sessionproof::{Backend, Result, Suite};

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
            let due = &own | &causes(first());
            assert_eq!(due.len(), 2, "{name}: {due:?}");
            assert_eq!(causes(variant(first(), second)), due, "{name}");
        }
    }
}
