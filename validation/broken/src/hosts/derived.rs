//! Mistakes with the latest-context row.

use sessionproof::layer::{Call, Reply};
use sessionproof::{Result, SessionRepo, Write};

use super::flawed::rewriting;
use super::front::Front;
use super::{Flawed, defect};
use crate::Defect;

fn is_row(write: &Write) -> bool {
    matches!(write, Write::Projection(_))
}

/// Takes the rows out of a commit that has entries too, or else out of one that has none.
fn without_rows(repo: &mut dyn SessionRepo, call: Call, beside_entries: bool) -> Result<Reply> {
    rewriting(repo, call, |writes| {
        if writes.iter().all(is_row) != beside_entries {
            writes.retain(|write| !is_row(write));
        }
    })
}

fn row_afterwards(repo: &mut dyn SessionRepo, call: Call) -> Result<Reply> {
    let Call::Commit { session, writes, .. } = call else { return call.apply(repo) };
    let (rows, rest): (Vec<_>, Vec<_>) = writes.into_iter().partition(is_row);
    repo.commit(&session, &rest)?;
    repo.commit(&session, &rows).map(Reply::Committed)
}

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "stale-context",
            &["host.context-row"],
            "the row is cached at its first read, and never again",
            Flawed::front(Front {
                context: |it, session| {
                    let cached = &mut it.memory().context;
                    *cached = cached.take().or(it.inner.context(session)?);
                    Ok(cached.clone())
                },
                ..Front::PLAIN
            }),
        ),
        defect(
            "layer-drops-row",
            &["host.context-same-commit", "host.context-no-scan"],
            "a layer passes an attempt on, and drops the row that came with it",
            Flawed::store(|repo, call| without_rows(repo, call, true)),
        ),
        defect(
            "row-in-second-commit",
            &["host.context-same-commit"],
            "the row is committed after its attempt",
            Flawed::store(row_afterwards),
        ),
        defect(
            "read-rescans-log",
            &["host.context-no-scan"],
            "every read of the row goes through the whole log",
            Flawed::store(|repo, call| {
                if let Call::Projection { session, .. } = &call {
                    repo.entries(session)?;
                }
                call.apply(repo)
            }),
        ),
        defect(
            "rebuilt-row-not-stored",
            &["host.context-rebuilt"],
            "a missing row is rebuilt for each read, and never stored",
            Flawed::store(|repo, call| without_rows(repo, call, false)),
        ),
        defect(
            "failure-writes-row",
            &["host.context-failed-attempt"],
            "a failed model call is recorded as an empty reply, with zeros for its usage",
            Flawed::model(|model, request| Ok(model.complete(request).unwrap_or_default())),
        ),
        defect(
            "last-write-wins",
            &["host.context-older-attempt"],
            "rows carry no order, so a late reply replaces a newer one",
            Flawed::store(|repo, call| {
                rewriting(repo, call, |writes| {
                    for write in writes {
                        if let Write::Projection(row) = write {
                            row.order = 0;
                        }
                    }
                })
            }),
        ),
    ]
}
