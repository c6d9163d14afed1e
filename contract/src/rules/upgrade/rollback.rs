//! Going back to the earlier release, and then forward again.

use super::histories::{History, more_work};
use super::origin::{connected, for_each_origin};
use crate::engine::Start;
use crate::harness::{Context, Driver, Verdict};
use crate::history::Outcome;
use crate::layer::Call;
use crate::model::Tolerance;
use crate::{Capability, Entry};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Demand {
    NothingDestroyed,
    /// What the earlier release acknowledges meanwhile is there too.
    WritesKept,
}

pub(super) fn check(cx: &Context, demand: Demand) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        let old = origin.release(cx)?;
        let mut executor = origin.upgraded(cx, History::EveryKind)?;
        executor.run(format!("audit; {}; disconnect", more_work(cx, 3)))?;
        let mut start = Start::left_by(executor.driver);
        start.history.note(format!("rolled back to {}", origin.name(cx)));
        start.known.model.adopt(old.claims());
        let mut driver = start.driver(&old, old.transport()?);
        use_regardless(&mut driver, demand)?;
        driver.link.history.note("upgraded again");
        connected(cx, Start::left_by(driver))?.run("audit; reconnect; audit")
    })
}

/// Reads and writes as a program would. The release may refuse anything, or exit, and what it
/// reads is not judged, since it cannot know the new format.
fn use_regardless(driver: &mut Driver, demand: Demand) -> Verdict {
    let connected = driver.link.try_connect();
    driver.link.history.step("connect", Outcome::of(&connected));
    if connected.is_err() {
        return Ok(());
    }
    let mut calls =
        Vec::from_iter(driver.can(Capability::Listing).then(|| ("list".to_owned(), Call::List {})));
    // One session that the new release has written to, one that it has only read, and one of its own.
    for session in ["s1", "reused", "new3"].map(str::to_owned) {
        calls.push((format!("entries {session}"), Call::Entries { session: session.clone() }));
        let parent = driver.known.model.last_entry(&session).map(|it| it.id.clone());
        let writes = vec![Entry::new(format!("back-{session}"), parent, "message", "{}").into()];
        calls.push((
            format!("commit {session} back-{session}"),
            Call::Commit { session, writes, expected_seq: None },
        ));
    }
    calls.push(("disconnect".to_owned(), Call::Disconnect {}));
    let results: Vec<_> =
        calls.iter().map(|(text, call)| driver.link.try_call(text, call)).collect();
    let is_binding = demand == Demand::WritesKept && results.last().is_some_and(Result::is_ok);
    for ((text, call), result) in calls.iter().zip(&results) {
        if call.is_write() && is_binding && result.is_ok() {
            driver.judge(text, call, result, Tolerance::Strict)?;
            continue;
        } else if call.is_write() {
            driver.known.model.interrupted(call);
        }
        driver.link.history.step(text, Outcome::of(result));
    }
    driver.known.model.reconnected();
    Ok(())
}
