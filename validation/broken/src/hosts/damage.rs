//! The reference host, over a store that mishandles damage.

use sessionproof_host::Reference;

use super::{Flawed, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let stores = crate::store::defects();
    let over = |name: &str| {
        let store =
            stores.iter().find(|it| it.broken.name() == name).and_then(|it| it.broken.store());
        Flawed::built(|_| Reference::new(store.expect("the catalogue has that store")))
    };
    vec![
        defect(
            "appends-to-torn-line",
            &["host.torn-tail"],
            "the next record is appended to a torn one",
            over("broken/appends-to-torn-line"),
        ),
        defect(
            "skips-damage",
            &["host.damaged-file"],
            "a record that does not parse is skipped",
            over("broken/skips-damage"),
        ),
    ]
}
