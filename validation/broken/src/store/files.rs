//! Files that are too large, named alike, damaged, old or left behind.

use super::base::documents::{Documents, Flaw};
use super::plant::{Draft, defect};
use crate::Defect;

type Base = (&'static str, Documents);

const EACH: Base = ("documents", Documents { shared: false, expires: false, flaw: None });
const SHARED: Base = ("one-document", Documents { shared: true, ..EACH.1 });
const EXPIRING: Base = ("expiring-documents", Documents { expires: true, ..EACH.1 });
const HIDDEN_AND_LOST: &[&str] = &["damage.reported", "damage.rescuable"];
const LITTER: &[&str] = &["age.deleted-leave-nothing"];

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
        defect("damaged-file-is-missing", HIDDEN_AND_LOST, "a file that does not parse is no session")
            .in_documents(EACH, Flaw::DamageIsEmpty),
        defect("damaged-store-is-new", HIDDEN_AND_LOST, "the store starts afresh if its one file does not parse")
            .in_documents(SHARED, Flaw::DamageIsEmpty),
        defect("removes-damaged-file", &["damage.rescuable"], "a damaged file is reported, and removed")
            .in_documents(EACH, Flaw::RemovesDamaged),
        defect("list-parses-every-file", &["damage.contained"], "the listing stops at the first file that does not parse")
            .in_documents(EACH, Flaw::DamageFailsList),
        defect("connect-parses-every-file", &["damage.contained"], "one damaged session keeps the store from opening")
            .in_documents(EACH, Flaw::DamageFailsConnect),
        defect("sweeps-old-files", &["age.kept"], "files older than 30 days are removed, with no claim of retention")
            .in_documents(EACH, Flaw::SweepsOld),
        defect("lists-only-recent", &["age.kept"], "the listing leaves out files older than 30 days")
            .in_documents(EACH, Flaw::ListsOnlyRecent),
        defect("expiry-leaves-a-shell", &["age.expiry"], "an expired session loses its entries, and is still listed")
            .in_documents(EXPIRING, Flaw::SweepsOldEntries),
        defect("delete-keeps-lock-file", LITTER, "each deleted session leaves a lock file")
            .in_documents(EACH, Flaw::KeepsLockFiles),
        defect("delete-keeps-trash", LITTER, "deleted sessions go to a file that is never emptied")
            .in_documents(EACH, Flaw::KeepsTrash),
    ]
}

impl Draft {
    fn in_documents(self, base: Base, flaw: Flaw) -> Defect {
        self.in_store(base, Documents { flaw: Some(flaw), ..base.1 })
    }
}
