//! Opening the data of an earlier release: the rules of `specs/upgrades.md`.

mod freeze;
mod histories;
mod migration;
mod origin;
mod rollback;

pub(crate) use freeze::freeze;
use histories::{History, more_work};
use origin::{Origin, for_each_origin, limited_to, unshared};

use super::Table;
use crate::engine::{self, Start};
use crate::harness::{Context, Depth, Stop, Verdict};
use crate::history::FaultKind;
use crate::report::SkipReason;
use crate::{Capability, Durability};

pub(super) const RULES: Table = &[
    ("upgrade.read", |cx| reads(cx, History::EveryKind)),
    ("upgrade.ids", |cx| reads(cx, History::Ids)),
    ("upgrade.payloads", |cx| reads(cx, History::Payloads)),
    ("upgrade.many-sessions", |cx| reads(cx, History::ManySessions)),
    ("upgrade.write", writes),
    ("upgrade.delete", deletes),
    ("upgrade.chain", chain),
    ("upgrade.crash", |cx| interrupted(cx, Durability::Process)),
    ("upgrade.power", |cx| interrupted(cx, Durability::Power)),
    ("upgrade.fault", |cx| interrupted(cx, Durability::Restart)),
    ("upgrade.after-crash", after_crash),
    ("upgrade.rollback", |cx| rollback::check(cx, rollback::Demand::NothingDestroyed)),
    ("upgrade.rollback-writes", |cx| rollback::check(cx, rollback::Demand::WritesKept)),
];

fn reads(cx: &Context, history: History) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        origin.upgraded(cx, history)?.run(format!("audit; {}; audit", restart(cx)))
    })
}

/// Nothing is read first, since a store may migrate a session when it is read, and forget to when
/// it is written.
fn writes(cx: &Context) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        origin.upgraded(cx, History::EveryKind)?.run(format!(
            "{}; audit; {}; audit",
            more_work(cx, 3),
            restart(cx)
        ))
    })
}

fn deletes(cx: &Context) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        if !cx.can(Capability::Delete) {
            return Err(unshared("the claim `delete`"));
        }
        let mut executor = origin.upgraded(cx, History::EveryKind)?;
        executor
            .run("delete s0; commit s1 unset(ui k); annotate s1 unset(title); pop long; audit")?;
        executor.run(format!("delete long; {}; audit; create s0; commit s0 again", restart(cx)))?;
        // A store that is left empty may take itself for one that was never migrated.
        let left = executor.driver.known.model.sessions().map(crate::spec::word);
        let deletes: String = left.map(|id| format!("delete {id} -> any;")).collect();
        executor.run(format!("audit; reconnect; audit; {deletes} audit; reconnect; audit"))
    })
}

/// Each release in turn reads all that the earlier ones wrote, and writes more.
fn chain(cx: &Context) -> Verdict {
    let releases = cx.releases();
    if releases.len() < 3 {
        return Err(Stop::NotMeasured(
            SkipReason::NeedsInput.because("needs two earlier releases"),
        ));
    }
    let claims: Vec<_> = releases.iter().map(|it| it.claims().clone()).collect();
    let releases: Vec<_> = releases.iter().map(|it| limited_to(it, &claims)).collect();
    let (mut start, _) =
        History::EveryKind.write(&releases[0], releases[0].fast_scratch(Depth::Deep)?)?;
    for (position, release) in releases.iter().enumerate().skip(1) {
        let is_newest = position + 1 == releases.len();
        let name =
            if is_newest { "the new release".to_owned() } else { Origin::Live(position).name(cx) };
        start.history.fault(FaultKind::Upgrade, format!("upgraded to {name}"));
        let mut executor = origin::connected(release, start)?;
        let work = format!(
            "audit; {}; audit; reconnect; audit; disconnect",
            more_work(release, position + 2)
        );
        executor.run(work).map_err(|stop| match is_newest {
            true => stop,
            false => origin::fails_by_itself(&name, stop),
        })?;
        start = Start::left_by(executor.driver);
    }
    Ok(())
}

fn interrupted(cx: &Context, level: Durability) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        if cx.claims().durability < level {
            return Err(unshared(&format!("durability `{level}`")));
        }
        origin.in_a_folder(cx)?;
        let old_data =
            engine::Origin::Given(std::sync::Arc::new(move |cx| origin.data(cx, History::Small)));
        migration::interrupt(cx, level, old_data)
    })
}

fn after_crash(cx: &Context) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        if cx.claims().durability < Durability::Process {
            return Err(unshared("durability `process`"));
        }
        origin.in_a_folder(cx)?;
        let old = origin.release(cx)?;
        let crashed = migration::crash_old_release(&old)
            .map_err(|stop| origin::fails_by_itself(&origin.name(cx), stop))?;
        crashed.open_in(cx)
    })
}

/// The step that connects again, from a new process if there is a way.
fn restart(cx: &Context) -> &'static str {
    if cx.store.launch.is_some() { "restart" } else { "reconnect" }
}
