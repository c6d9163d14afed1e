//! What a commit leaves behind when one of its writes fails.

use super::Table;
use super::every_kind::side_writes;
use super::payloads::likely_refused;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::history::Outcome;
use crate::layer::{Call, Reply};
use crate::model::Mismatch;
use crate::text::counted;

pub(super) const RULES: Table = &[
    ("commit.atomic", all_or_none),
    ("commit.refusal-leaves-state", leaves_state),
    ("commit.refusal-frees-lock", frees_lock),
];

/// Writes that one store or another balks at, in a session that holds `e1`.
fn stumbling_blocks() -> Vec<String> {
    let malformed = ["e1(parent=null)", "odd(parent=nowhere)", "\"a\\u0000b\""].map(String::from);
    malformed
        .into_iter()
        .chain(likely_refused().map(|payload| format!("odd(payload={payload})")))
        .collect()
}

/// Commits the write between two others, and says whether that failed.
/// The model is not asked, since other rules judge what becomes of a write that is accepted.
fn stumble(driver: &mut Driver, write: &str) -> Verdict<bool> {
    let text = format!("commit s1 first(parent=e1) {write} second(parent=first)");
    let call = driver.plan(&text)?;
    let result = driver.link.call(&text, &call)?;
    driver.link.history.step(&text, Outcome::of(&result));
    driver.known.model.forget("s1");
    Ok(result.is_err())
}

fn exercised_by(cx: &Context, failed: usize) -> Verdict {
    if failed == 0 {
        return Err(Stop::unexercised("the store accepted every write, so no commit failed"));
    }
    cx.run.remark(format!("{} failed", counted(failed, "commit")));
    Ok(())
}

fn all_or_none(cx: &Context) -> Verdict {
    let mut failed = 0;
    // For a store that splits a large commit into several transactions.
    let late = (1..=1_100).map(|n| format!("f{n} ")).collect::<String>() + "e1(parent=null)";
    for write in stumbling_blocks().into_iter().chain([late]) {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e1")?;
        if stumble(&mut driver, &write)? {
            failed += 1;
            // A transaction that was left open takes its first half along with the next commit.
            driver.steps("commit s1 e2(parent=e1) -> ok")?;
            expect_all_or_none(&mut driver)?;
            if cx.is_durable() {
                driver.reconnect()?;
                expect_all_or_none(&mut driver)?;
            }
        }
    }
    exercised_by(cx, failed)
}

fn expect_all_or_none(driver: &mut Driver) -> Verdict {
    let read = Call::Entries { session: "s1".to_owned() };
    let result = driver.link.call("entries s1", &read)?;
    let due = match &result {
        Ok(Reply::Entries(entries)) => {
            match ["first", "second"].map(|id| entries.iter().any(|it| it.id == id)) {
                [true, true] | [false, false] => return Ok(()),
                _ => "both `first` and `second` or neither, and the log has one of them",
            }
        }
        _ => "ok",
    };
    Err(driver.mismatched("entries s1", &read, &result, Mismatch::Expected(due.to_owned())))
}

fn leaves_state(cx: &Context) -> Verdict {
    let mut driver = cx.driver()?;
    driver.steps(format!("create s1\ncommit s1 e1 {}", side_writes(cx, "e1", 1)))?;
    driver.steps(format!("commit s1 e2 {} e1 -> invalid", side_writes(cx, "e2", 2)))?;
    driver.audit()?;
    driver.steps("commit s1 e3")?;
    driver.conclude()
}

fn frees_lock(cx: &Context) -> Verdict {
    let mut failed = 0;
    for write in stumbling_blocks() {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncreate s2\ncommit s1 e1\nswitch b")?;
        // A store may keep a session for the connection that wrote it, failure or not.
        let mut writable = Vec::new();
        for session in ["s1", "s2"] {
            if driver.step(format!("commit {session} e2(parent=null) -> any"))?.is_ok() {
                writable.push(session);
            }
        }
        if writable.is_empty() {
            return Err(Stop::unexercised("a second connection could not write at all"));
        }
        driver.steps("switch a")?;
        if stumble(&mut driver, &write)? {
            failed += 1;
            driver.steps("switch b")?;
            writable
                .iter()
                .try_for_each(|it| driver.steps(format!("commit {it} e3(parent=e2) -> ok")))?;
        }
    }
    exercised_by(cx, failed)
}
