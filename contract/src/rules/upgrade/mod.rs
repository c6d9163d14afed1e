//! Opening the data of an earlier release: the rules of `specs/upgrades.md`.

mod freeze;
mod histories;
mod origin;
mod rollback;

pub(crate) use freeze::freeze;
use histories::History;
use origin::{Origin, for_each_origin, limited_to};

use super::Table;
use super::crash::{migration, run_lines};
use super::every_kind::side_writes;
use crate::harness::{Context, Depth, Driver, Reach, Stop, Verdict};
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
    ("upgrade.crash", |cx| interrupted(cx, Durability::Process, migration::crash)),
    ("upgrade.power", |cx| interrupted(cx, Durability::Power, migration::cut_power)),
    ("upgrade.fault", |cx| interrupted(cx, Durability::Restart, migration::fail_calls)),
    ("upgrade.after-crash", after_crash),
    ("upgrade.rollback", |cx| rollback::check(cx, rollback::Demand::NothingDestroyed)),
    ("upgrade.rollback-writes", |cx| rollback::check(cx, rollback::Demand::WritesKept)),
];

fn reads(cx: &Context, history: History) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        let mut driver = origin.upgraded(cx, history)?;
        driver.audit()?;
        restart(&mut driver)?;
        driver.audit()
    })
}

/// Nothing is read first, since a store may migrate a session when it is read, and forget to when
/// it is written.
fn writes(cx: &Context) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        let mut driver = origin.upgraded(cx, History::EveryKind)?;
        go_on(&mut driver, 3)?;
        driver.audit()?;
        restart(&mut driver)?;
        driver.audit()
    })
}

/// Writes to old sessions and new ones. Each round's ids are different.
fn go_on(driver: &mut Driver, round: usize) -> Verdict {
    let beside = side_writes(driver.link.cx, &format!("w{round}"), round);
    let work = format!(
        "commit s1 w{round} {beside}; commit s0 x{round} y{round}; fork long new-fork{round}; \
         create new{round}; commit new{round} z{round}; update long n1; annotate s1 set(round {round})"
    );
    run_lines(driver, &work).map(drop)
}

fn deletes(cx: &Context) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        if !cx.can(Capability::Delete) {
            return Err(unshared("the claim `delete`"));
        }
        let mut driver = origin.upgraded(cx, History::EveryKind)?;
        run_lines(
            &mut driver,
            "delete s0; commit s1 unset(ui k); annotate s1 unset(title); pop long",
        )?;
        driver.audit()?;
        run_lines(&mut driver, "delete long")?;
        restart(&mut driver)?;
        driver.audit()?;
        run_lines(&mut driver, "create s0; commit s0 again")?;
        // A store that is left empty may take itself for one that was never migrated.
        let left: Vec<_> = driver.known.model.sessions().map(crate::spec::word).collect();
        driver.conclude()?;
        left.iter().try_for_each(|id| driver.steps(format!("delete {id} -> any")))?;
        driver.conclude()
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
        start.history.note(format!("upgraded to {name}"));
        let mut driver = origin::connected(release, start)?;
        let worked = driver
            .audit()
            .and_then(|()| go_on(&mut driver, position + 2))
            .and_then(|()| driver.conclude());
        worked.and_then(|()| driver.disconnect()).map_err(|stop| match is_newest {
            true => stop,
            false => origin::fails_by_itself(&name, stop),
        })?;
        start = origin::left_by(driver);
    }
    Ok(())
}

fn interrupted(
    cx: &Context,
    level: Durability,
    check: fn(&Context, migration::OldData) -> Verdict,
) -> Verdict {
    for_each_origin(cx, |cx, origin| {
        if cx.claims().durability < level {
            return Err(unshared(&format!("durability `{level}`")));
        }
        origin.in_a_folder(cx)?;
        check(cx, std::sync::Arc::new(move |cx| origin.data(cx, History::Small)))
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

/// Connects again, from a new process if there is a way.
fn restart(driver: &mut Driver) -> Verdict {
    let cx = driver.link.cx;
    if cx.store.launch.is_some() {
        driver.disconnect()?;
        driver.link.history.note("disconnected, and connected from a new process");
        driver.link.reach = Reach::Process(cx.new_process()?);
        driver.link.connect()
    } else {
        driver.reconnect()
    }
}

fn unshared(claim: &str) -> Stop {
    Stop::NotMeasured(SkipReason::Unclaimed.because(format!("needs {claim} in both releases")))
}
