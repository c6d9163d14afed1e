//! Rows that cannot be read, or that outlive their session.

use super::base::table::{Flaw, Table};
use super::plant::{Draft, defect};
use crate::Defect;

const TABLE: Table = Table { keeps_its_log: false, flaw: None };
const WITH_A_LOG: Table = Table { keeps_its_log: true, ..TABLE };
const READABLE_STAYS: &[&str] = &["damage.readable-stays"];
const WRONG_KEY: &[&str] = &["damage.wrong-key"];

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "limit-counts-bad-rows",
            &["damage.window"],
            "a row that does not parse counts against the limit",
        )
        .in_table(Flaw::LimitsBeforeItParses),
        defect(
            "pop-clears-after-bad-row",
            READABLE_STAYS,
            "a pop that meets a bad row clears the session",
        )
        .in_table(Flaw::PopClearsAfterABadRow),
        defect(
            "window-cuts-at-bad-row",
            READABLE_STAYS,
            "a read of the end removes a bad row, and all after it",
        )
        .in_table(Flaw::WindowRemovesFromABadRow),
        defect("pop-drains-unreadable", WRONG_KEY, "a pop removes rows until it can read one")
            .in_table(Flaw::PopsUntilOneIsReadable),
        defect("read-removes-unreadable", WRONG_KEY, "a read removes each row that it cannot read")
            .in_table(Flaw::ReadRemovesUnreadable),
        defect(
            "delete-keeps-side-rows",
            &["age.deleted-rows"],
            "delete forgets a table that no read shows",
        )
        .in_table(Flaw::DeleteKeepsTurns),
        defect(
            "delete-keeps-rows-in-log",
            &["age.deleted-rows"],
            "the same, in a database that closes with no checkpoint",
        )
        .in_store(
            ("table-with-log", WITH_A_LOG),
            Table { flaw: Some(Flaw::DeleteKeepsTurns), ..WITH_A_LOG },
        ),
    ]
}

impl Draft {
    fn in_table(self, flaw: Flaw) -> Defect {
        self.in_store(("table", TABLE), Table { flaw: Some(flaw), ..TABLE })
    }
}
