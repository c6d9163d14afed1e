//! Edits that race commits, and each other.

use super::race::Racers;
use super::{linearize, prepare, rivals};
use crate::harness::{Context, Stop, Verdict};
use crate::rules::Table;

pub(in crate::rules) const RULES: Table = &[
    ("concurrency.pop", |cx| race(cx, ["pop S; pop S", "pop S; commit S w1(parent=null); pop S"])),
    ("concurrency.rewind", |cx| race(cx, ["rewind S e2; rewind S e2", COMMITS])),
    ("concurrency.update", |cx| {
        race(cx, ["update S e1; update S e3", "update S e2; commit S w1(parent=null); update S e4"])
    }),
    ("concurrency.compact", |cx| race(cx, ["compact S e2 c1; compact S e3 c2", COMMITS])),
    ("concurrency.annotate", |cx| {
        race(
            cx,
            [
                "annotate S set(a 1); annotate S set(b 1)",
                "annotate S set(c 2); annotate S set(d 2)",
            ],
        )
    }),
];

/// They have no parent, which an edit could remove.
const COMMITS: &str =
    "commit S w1(parent=null); commit S w2(parent=null); commit S w3(parent=null)";

/// Runs two scripts at once, in which `S` is a session with four entries.
fn race(cx: &Context, scripts: [&str; 2]) -> Verdict {
    let reaches = rivals(cx, scripts.len())?;
    let mut driver = cx.driver()?;
    let mut contested = false;
    for round in 1..=cx.run.samples(10, 100) {
        let session = format!("s{round}");
        prepare(&mut driver, &format!("create {session}\ncommit {session} e1 e2 e3 e4"))?;
        let mut scripts =
            scripts.map(|it| Vec::from_iter(it.split("; ").map(|it| it.replace('S', &session))));
        // Reads shift one script along the other.
        scripts[0].splice(..0, vec![format!("entries {session}"); round % 3]);
        let operations = Racers::connected(&driver, &reaches)?.race(&mut driver, &scripts)?;
        linearize::judge(&mut driver, &operations, &[session])?;
        let wrote = |racer| {
            operations.iter().any(|it| it.racer == racer && it.call.is_write() && it.result.is_ok())
        };
        contested |= wrote(1) && wrote(2);
    }
    driver.conclude()?;
    if contested {
        Ok(())
    } else {
        Err(Stop::unexercised("no round accepted a write of both racers"))
    }
}
