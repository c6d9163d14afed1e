//! A connection with a wrong key or setting, between two that have the right one.

use crate::Capability;
use crate::engine::{Executor, Plan, Site};
use crate::harness::{Context, Stop, Verdict};
use crate::history::{FaultKind, Outcome};
use crate::layer::{Call, Reply};
use crate::rules::every_kind::side_writes;

const ENTRIES: usize = 4;

pub(super) fn harmless(cx: &Context) -> Verdict {
    let setup = format!(
        "connect; create s1; commit s1 e1 e2 {}; commit s1 e3 e4; annotate s1 set(title 1); \
         create s2; commit s2 e1; audit",
        side_writes(cx, "e1", 1)
    );
    let mut executor = Executor::after(cx, &Plan::at(Site::Disk, cx.claims(), &setup))?;
    let mut reads =
        Vec::from_iter(executor.driver.reads_of("s1").into_iter().map(|(step, _)| step));
    reads.extend(cx.can(Capability::Recent).then(|| "entries s1 last=2".to_owned()));
    reads.extend(cx.can(Capability::Listing).then(|| "list".to_owned()));
    let reads_it_all = under_a_wrong_key(&mut executor, &reads)?;
    if cx.can(Capability::Pop) {
        under_a_wrong_key(&mut executor, &["pop s1".to_owned()])?;
    }
    executor.run("commit s2 e2; audit")?;
    match reads_it_all {
        true => Err(Stop::unexercised("the store reads every entry under the wrong key")),
        false => Ok(()),
    }
}

/// Makes calls whose answers do not matter, and then reads everything back with the right key. Says
/// whether one of them returned the whole log.
fn under_a_wrong_key(executor: &mut Executor, steps: &[String]) -> Verdict<bool> {
    executor.driver.disconnect()?;
    executor.driver.link.has_wrong_key = true;
    executor
        .driver
        .link
        .history
        .fault(FaultKind::WrongKey, "connected with a wrong key or setting");
    let mut reads_it_all = false;
    for step in steps {
        let (call, result) = executor.attempt(step)?;
        executor.driver.link.history.step(step, Outcome::of(&result));
        reads_it_all |= matches!(result, Ok(Reply::Entries(log)) if log.len() == ENTRIES);
        // A pop may take the last entry, even if it cannot return it.
        if matches!(call, Call::Pop { .. }) {
            executor.driver.known.model.interrupted(&call);
        }
    }
    let link = &mut executor.driver.link;
    let _ = link.try_call("disconnect", &Call::Disconnect {});
    link.has_wrong_key = false;
    link.history.note("connected with the right one");
    if link.is_dead() {
        link.transport = link.cx.transport()?;
    }
    executor.run("connect; audit")?;
    Ok(reads_it_all)
}
