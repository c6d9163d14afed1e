//! Requests that are sent without waiting.

use super::Table;
use crate::ErrorKind;
use crate::harness::{Context, Verdict};
use crate::model::Tolerance;

pub(super) const RULES: Table = &[
    ("ordered.commits", |cx| rounds(cx, |_| "entries s1".to_owned())),
    ("ordered.fork", |cx| rounds(cx, |round| format!("fork s1 f{round}"))),
];

/// Each round sends a slow commit, a quick one, the step under test, and another quick one.
fn rounds(cx: &Context, between: fn(usize) -> String) -> Verdict {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e0")?;
    for round in 1..=cx.run.budget(8, 40) {
        let steps = [
            format!("commit s1 a{round}(payload={{\"text\":\"{}\"}})", "slow ".repeat(4_000)),
            format!("commit s1 b{round}"),
            between(round),
            format!("commit s1 c{round}"),
        ];
        let calls: Vec<_> = steps.iter().map(|step| driver.plan(step)).collect::<Verdict<_>>()?;
        driver.link.history.note("four requests sent without waiting");
        let results = driver.link.pipeline("four requests", &calls)?;
        for ((step, call), result) in steps.iter().zip(&calls).zip(&results) {
            // Trying again would change the order.
            let busy = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Busy);
            driver.judge(
                step,
                call,
                result,
                if busy { Tolerance::AnyError } else { Tolerance::Strict },
            )?;
        }
        driver.audit()?;
    }
    driver.conclude()
}
