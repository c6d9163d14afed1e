//! Defects between two operations, which no written history has together.

use sessionproof::Write;
use sessionproof::layer::Call;

use super::plant::defect;
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        // It takes four steps: create, fork, commit to the source, and fork again.
        defect(
            "fork-from-stale-snapshot",
            &["generated.log"],
            "the snapshot taken for a session's first fork is used for its later ones",
        )
        .after(|db, call, _| match call {
            Call::Fork { source, session, point: None } => {
                let fresh = db.create(session).clone();
                let snapshot = db.leftovers.entry(source.clone()).or_insert(fresh).clone();
                *db.create(session) = snapshot;
            }
            Call::Delete { session } | Call::Import { session, .. } => {
                _ = db.leftovers.remove(session)
            }
            _ => {}
        }),
        defect(
            "import-keeps-the-rest",
            &["generated.everything"],
            "import was written before lists, usage and alarms, and leaves them",
        )
        .import_keeps(|it| {
            matches!(
                it,
                Write::AppendElement { .. }
                    | Write::DeleteList { .. }
                    | Write::Usage(_)
                    | Write::Alarm { .. }
            )
        }),
    ]
}
