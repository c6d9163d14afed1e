//! After a failed call, a store with many writers must still let another process write.

use sessionproof_faults::{Call, CallKind, Recording};

use super::player::Player;
use super::record::Start;
use crate::Capability;
use crate::harness::{Link, Verdict};

/// `first` has met the fault, and is still connected.
pub(super) fn check(first: &Player, recording: &Recording, session: &str) -> Verdict {
    let Link { cx, history, scratch, .. } = &first.driver.link;
    // A store whose flush has failed may hold its lock for the writes that it still buffers.
    let is_flushed = first.stages.last().is_some_and(|it| it.outcome == Some("ok"));
    if first.exited || (cx.can(Capability::Flush) && !is_flushed) || kept_its_lock_file(recording) {
        return Ok(());
    }
    let mut known = first.driver.known.clone();
    known.model.recovered();
    history.note("connected from a second process, with the first still connected");
    let start = Start { scratch: scratch.clone(), known, history: history.clone() };
    let mut second = start.driver(cx, cx.reach()?, cx.run.settings.timeout);
    second.link.connect()?;
    second.audit()?;
    if !second.known.model.exists(session) {
        second.steps(format!("create {session}"))?;
    }
    second.steps(format!("commit {session} other"))?;
    second.settle()?;
    second.audit()
}

/// Whether the fault struck the removal of a name that the store had just made. That is how a lock
/// file is released, and no store can do it on a disk that refuses.
fn kept_its_lock_file(recording: &Recording) -> bool {
    let removes = |call: &&Call| matches!(call.kind(), CallKind::Unlink | CallKind::Rename);
    let makes =
        |call: &&Call| matches!(call.kind(), CallKind::Create | CallKind::Mkdir | CallKind::Link);
    let made: Vec<_> =
        recording.calls().filter(makes).map(|it| it.target().unwrap_or(it.path())).collect();
    let mut failed = recording.calls().filter(|call| call.injected().is_some()).filter(removes);
    failed.any(|call| made.contains(&call.path()))
}
