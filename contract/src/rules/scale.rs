//! Faults that only show past a limit or a page.

use super::Table;
use crate::harness::{Context, Driver, Verdict};

pub(super) const RULES: Table = &[
    ("log.long", |cx| long_log(cx, 105, 100)?.conclude()),
    ("log.many-commits", |cx| long_log(cx, 1_100, 1)?.conclude()),
    ("fork.long", |cx| after_long_log(cx, "fork s1 s2\ncommit s2 last-one")),
    ("transfer.long", |cx| after_long_log(cx, "export s1\nimport s2\ncommit s2 last-one")),
    ("list.many", many_sessions),
];

fn long_log<'c>(cx: &'c Context, commits: usize, entries_each: usize) -> Verdict<Driver<'c>> {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1")?;
    for commit in 0..commits {
        let ids: Vec<_> =
            (1..=entries_each).map(|at| format!("e{}", commit * entries_each + at)).collect();
        driver.steps(format!("commit s1 {}", ids.join(" ")))?;
    }
    Ok(driver)
}

fn after_long_log(cx: &Context, steps: &str) -> Verdict {
    let mut driver = long_log(cx, 21, 100)?;
    driver.steps(steps)?;
    driver.conclude()
}

fn many_sessions(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    for number in 1..=1_030 {
        driver.steps(format!("create s{number}\ncommit s{number} e1"))?;
    }
    // Not an audit: a store that finds a session by listing them all would take quadratic time again.
    driver.steps(if cx.is_durable() { "list\nreconnect\nlist" } else { "list" })
}
