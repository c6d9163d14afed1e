//! What a place is, and what survives in one.

use std::sync::Arc;

use super::Table;
use super::every_kind::side_writes;
use crate::harness::{Context, Driver, Scratch, Stop, Verdict};
use crate::{Capability, Place};

pub(super) const RULES: Table = &[
    ("log.places", two_places),
    ("log.places-every-write", every_write_stays_in_its_place),
    ("restart.everything", everything_survives),
    ("server.namespace", found_by_namespace),
    ("server.destroy", destroy),
];

fn two_places(cx: &Context) -> Verdict {
    let (mut first, mut second) = side_by_side(cx, cx.scratch()?, cx.scratch()?)?;
    second.conclude()?;
    first.link.history.note("in the first place");
    first.conclude()
}

fn every_write_stays_in_its_place(cx: &Context) -> Verdict {
    let again = format!("commit s1 e2 {}", side_writes(cx, "e2", 2));
    let first = format!("commit s1 e1 {}", side_writes(cx, "e1", 1));
    let writes = [
        (None, first.as_str()),
        (None, &again),
        (None, "create s4\ncommit s4 e1"),
        (Some(Capability::Values), "commit s1 unset(ui k)"),
        (Some(Capability::Lists), "commit s1 clear(queue a)"),
        (Some(Capability::Alarms), "commit s1 alarm(null)"),
        (Some(Capability::Fork), "fork s1 s2"),
        (Some(Capability::ForkAt), "fork s1 s3 at=e1"),
        (Some(Capability::Transfer), "import s4 e2 e3"),
        (Some(Capability::Delete), "delete s1"),
    ];
    let claimed =
        writes.into_iter().filter(|(capability, _)| capability.is_none_or(|it| cx.can(it)));
    let writes = Vec::from_iter(claimed.map(|(_, steps)| steps));
    beside_another_place(cx, &writes).or_else(|stop| {
        // A fault that needs no second place is shown without one.
        if !stop.is_costly() {
            let mut alone = cx.driver()?;
            alone.steps(format!("create s1\ncommit s1 e3\n{}", writes.join("\n")))?;
            alone.conclude()?;
        }
        Err(stop)
    })
}

fn beside_another_place(cx: &Context, writes: &[&str]) -> Verdict {
    let (mut spared, mut busy) = side_by_side(cx, cx.scratch()?, cx.scratch()?)?;
    // The other place will use each of these names: of sessions, entries, keys and rows.
    spared.link.history.note("in the first place");
    spared.steps(format!("commit s1 e3 {}", side_writes(cx, "e3", 1)))?;
    spared.steps("create s2\ncommit s2 e3\ncreate s3\ncommit s3 e3\ncreate s4\ncommit s4 e3")?;
    spared.settle()?;
    for steps in writes {
        busy.link.history.note("in the second place");
        busy.steps(steps)?;
        busy.settle()?;
        spared.link.history.note("in the first place");
        spared.conclude()?;
    }
    busy.link.history.note("in the second place");
    busy.conclude()
}

/// Two places that each hold a different session `s1`, with one history between them.
fn side_by_side<'c>(
    cx: &'c Context,
    one: Arc<Scratch>,
    other: Arc<Scratch>,
) -> Verdict<(Driver<'c>, Driver<'c>)> {
    let mut first = cx.driver_at(cx.transport()?, one)?;
    first.steps("create s1\ncommit s1 e1 e2")?;
    first.settle()?;
    let mut second = cx.driver_at(cx.transport()?, other)?;
    second.link.history = first.link.history.clone();
    second.link.history.note("in a second place");
    second.steps("entries s1 -> missing\ncreate s1\ncommit s1 e3")?;
    second.settle()?;
    Ok((first, second))
}

fn everything_survives(cx: &Context) -> Verdict {
    let mut driver = cx.driver()?;
    driver.steps(format!("create s1\ncommit s1 e1 {}", side_writes(cx, "e1", 1)))?;
    for (capability, steps) in [
        (Capability::Fork, "fork s1 s2"),
        (Capability::ForkAt, "fork s1 s3 at=e1"),
        (Capability::Transfer, "import s4 e1 e2"),
        (Capability::Delete, "create s5\ncommit s5 e1\ndelete s5"),
    ] {
        if cx.can(capability) {
            driver.steps(steps)?;
        }
    }
    driver.steps("restart")?;
    driver.audit()?;
    driver.steps(format!("commit s1 e2 {}", side_writes(cx, "e2", 2)))?;
    driver.conclude()
}

/// A new scratch folder that goes by another place. Its own namespace is still the one destroyed.
fn posing_as(cx: &Context, place: impl FnOnce(&mut Place)) -> Verdict<Arc<Scratch>> {
    let mut scratch = cx.scratch()?;
    let unshared =
        Arc::get_mut(&mut scratch).ok_or_else(|| Stop::Trouble("a new place is in use".into()))?;
    place(&mut unshared.place);
    Ok(scratch)
}

fn found_by_namespace(cx: &Context) -> Verdict {
    let home = cx.scratch()?;
    let same_folder = posing_as(cx, |place| {
        place.clone_from(&home.place);
        // Alike but for its end, to catch a namespace that is cut short.
        place.namespace.push('x');
    })?;
    let _in_any_case = cx.destroy_later(&same_folder.place);
    let (mut first, mut second) = side_by_side(cx, home.clone(), same_folder)?;
    second.disconnect()?;
    first.disconnect()?;
    first.link.history.note("connected to the first namespace, with another folder");
    first.link.scratch = posing_as(cx, |place| place.namespace.clone_from(&home.place.namespace))?;
    first.link.connect()?;
    first.audit()
}

fn destroy(cx: &Context) -> Verdict {
    let spared = cx.scratch()?;
    // A prefix of the other, to catch a pattern. It is still random enough to be ours alone.
    let doomed = posing_as(cx, |place| {
        place.namespace.clone_from(&spared.place.namespace);
        place.namespace.pop();
    })?;
    let _in_any_case = cx.destroy_later(&doomed.place);
    let (mut first, mut second) = side_by_side(cx, spared, doomed.clone())?;
    second.disconnect()?;
    second.link.destroy()?;
    let mut reborn = cx.driver_at(cx.transport()?, doomed)?;
    reborn.link.history = first.link.history.clone();
    reborn.steps("entries s1 -> missing")?;
    first.link.history.note("in the first place");
    first.conclude()
}
