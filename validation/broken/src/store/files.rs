//! Files that are too large, or named alike.

use super::base::documents::{Documents, Flaw};
use super::plant::{Draft, defect};
use crate::Defect;

type Base = (&'static str, Documents);

const EACH: Base = ("documents", Documents { shared: false, flaw: None });

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect("log-outgrows-string", &["log.large"], "a file can grow past what one string holds")
            .in_documents(EACH, Flaw::ReadsOnlySoMuch),
        defect(
            "summary-under-a-suffix",
            &["ids.derived"],
            "a session's summary is a file like another session's, with a suffix of the store's own",
        )
        .in_documents(EACH, Flaw::SummaryUnderSuffix),
    ]
}

impl Draft {
    fn in_documents(self, base: Base, flaw: Flaw) -> Defect {
        self.in_store(base, Documents { flaw: Some(flaw), ..base.1 })
    }
}
