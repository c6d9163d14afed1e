//! Faults that only show past a limit or a page.

use super::Table;
use crate::Capability;
use crate::harness::{Context, Driver, Verdict};
use crate::text::counted;

pub(super) const RULES: Table = &[
    ("log.long", |cx| long_log(cx, 105, 100)?.conclude()),
    ("log.many-commits", |cx| long_log(cx, 1_100, 1)?.conclude()),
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

fn fill(driver: &mut Driver, commits: usize, writes_each: usize, nth: Nth) -> Verdict {
    let steps = (0..commits).map(|commit| {
        let writes: Vec<_> = (1..=writes_each).map(|at| nth(commit * writes_each + at)).collect();
        format!("commit s1 {}", writes.join(" "))
    });
    let (first, last) = (nth(1), nth(commits * writes_each));
    in_one_line(driver, steps, format!("{} to s1: {first} to {last}", counted(commits, "commit")))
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
    fill(&mut driver, commits, entries_each, |n| format!("e{n}"))?;
    Ok(driver)
}

fn after_many(cx: &Context, nth: Nth, steps: &str) -> Verdict {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e1")?;
    fill(&mut driver, 11, 100, nth)?;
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
