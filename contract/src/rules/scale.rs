//! Faults that only show past a limit or a page.

use std::ops::Range;
use std::time::Duration;

use super::Table;
use crate::Capability;
use crate::harness::{Context, Driver, Verdict};
use crate::machine::Stopwatch;
use crate::text::counted;

pub(super) const RULES: Table = &[
    ("log.long", |cx| scaled_log(cx, [42, 105], 100)),
    ("log.many-commits", |cx| scaled_log(cx, [260, 1_100], 1)),
    ("fork.long", |cx| after_long_log(cx, "fork s1 s2\ncommit s2 last-one")),
    ("transfer.long", |cx| after_long_log(cx, "export s1\nimport s2\ncommit s2 last-one")),
    ("fork-at.long", |cx| after_long_log(cx, "fork s1 s2 at=e2099\ncommit s2 last-one")),
    ("scans.long", |cx| after_long_log(cx, "scan s1\nscan s1 desc\nbranch s1 e2100\nentry s1 e1")),
    ("values.many", |cx| {
        let fork = if cx.can(Capability::Fork) { "fork s1 s2" } else { "" };
        after_many(cx, |n| format!("set(ui k{n} {n})"), fork)
    }),
    ("lists.long", |cx| {
        after_many(cx, |n| format!("append(queue q {n})"), "commit s1 clear(queue q)")
    }),
    ("usage.long", |cx| after_many(cx, |n| format!("usage(u{n} input={n})"), "")),
    ("list.many", many_sessions),
];

/// Words the nth write of a session.
type Nth = fn(usize) -> String;
const ENTRY: Nth = |n| format!("e{n}");

/// For the first part of a long log.
const SLOW: Duration = Duration::from_millis(1_500);

fn fill(driver: &mut Driver, commits: Range<usize>, writes_each: usize, nth: Nth) -> Verdict {
    let steps = commits.clone().map(|commit| {
        let writes: Vec<_> = (1..=writes_each).map(|at| nth(commit * writes_each + at)).collect();
        format!("commit s1 {}", writes.join(" "))
    });
    let (first, last) = (nth(commits.start * writes_each + 1), nth(commits.end * writes_each));
    let summary = format!("{} to s1: {first} to {last}", counted(commits.len(), "commit"));
    in_one_line(driver, steps, summary)
}

/// If the steps all go well, the history shows only their summary.
fn in_one_line(
    driver: &mut Driver,
    mut steps: impl Iterator<Item = String>,
    summary: String,
) -> Verdict {
    let before = driver.link.history.len();
    steps.try_for_each(|step| driver.steps(step))?;
    driver.link.history.summarise(before, summary);
    Ok(())
}

fn long_log<'c>(cx: &'c Context, commits: usize, entries_each: usize) -> Verdict<Driver<'c>> {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1")?;
    fill(&mut driver, 0..commits, entries_each, ENTRY)?;
    Ok(driver)
}

/// A slow adapter gets the fewer commits, unless the rule is listed as failing: that must not depend
/// on the machine.
fn scaled_log(cx: &Context, [fewest, most]: [usize; 2], entries_each: usize) -> Verdict {
    // Before the clock starts, since it may start a process.
    let is_an_adapter = cx.transport()?.adapter().is_ok();
    let started = Stopwatch::start();
    let mut driver = long_log(cx, fewest, entries_each)?;
    let is_listed = cx.run.expected_to_fail || !cx.run.known_causes.is_empty();
    if started.elapsed() < SLOW || !is_an_adapter || cx.run.settings.thorough || is_listed {
        fill(&mut driver, fewest..most, entries_each, ENTRY)?;
    } else {
        let made = format!("{fewest} of {most} commits");
        cx.run.remark(format!("{made}, since the store is slow; a thorough run makes all"));
    }
    driver.conclude()
}

fn after_many(cx: &Context, nth: Nth, steps: &str) -> Verdict {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e1")?;
    fill(&mut driver, 0..11, 100, nth)?;
    driver.conclude()?;
    driver.steps(steps)?;
    driver.conclude()
}

fn after_long_log(cx: &Context, steps: &str) -> Verdict {
    let mut driver = long_log(cx, 21, 100)?;
    driver.steps(steps)?;
    driver.conclude()
}

fn many_sessions(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    let steps = (1..=1_030).map(|number| format!("create s{number}\ncommit s{number} e1"));
    in_one_line(&mut driver, steps, "s1 to s1030 made, each with one entry".to_owned())?;
    driver.steps("commit s1 e2\nentries s1")?;
    // Not an audit: a store that finds a session by listing them all would take quadratic time again.
    driver.steps(if cx.is_durable() { "list\nreconnect\nlist" } else { "list" })
}
