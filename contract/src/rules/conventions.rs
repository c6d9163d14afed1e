//! The one rule that a store fails for following another convention without declaring it.

use super::Table;
use super::payloads::likely_refused;
use crate::harness::{Context, Stop, Verdict};
use crate::layer::Reply;

pub(super) const RULES: Table = &[
    ("commit.refusal-is-whole", refusal_is_whole),
    ("values.can-delete", can_delete),
    ("fork.keeps-ids", keeps_ids),
];

fn refusal_is_whole(cx: &Context) -> Verdict {
    let awkward = likely_refused().map(|payload| format!("odd(payload={payload})"));
    let mut refused = false;
    for write in ["e1", "odd(parent=nowhere)"].map(String::from).into_iter().chain(awkward) {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e1")?;
        let result = driver.try_unadapted(&format!("commit s1 e2 {write}"))?;
        if !result.is_err_and(|error| error.kind().is_refusal()) {
            continue;
        }
        refused = true;
        let read = driver.try_unadapted("entries s1")?;
        if matches!(read, Ok(Reply::Entries(log)) if log.iter().any(|it| it.id == "e2")) {
            return Err(driver
                .link
                .history
                .fail("refused-commit-stored", "The commit was refused, and the log has its e2."));
        }
    }
    if refused { Ok(()) } else { Err(Stop::unexercised("the store refused no write")) }
}

fn can_delete(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    if driver.refuses_to_delete_values()? {
        return Err(driver
            .link
            .history
            .fail("value-not-deleted", "Expected ok. Claim `permanent-values` if this is meant."));
    }
    Ok(())
}

fn keeps_ids(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    if driver.renames_the_entries_of_a_fork()? {
        let due = "Expected e1 e2, and both have other ids. Claim `fork-new-ids` if this is meant.";
        return Err(driver.link.history.fail("fork-renames-entries", due));
    }
    Ok(())
}
