//! Edits that race commits, and each other.

use super::rounds::Rounds;
use crate::engine::{Race, Schedule, Site};
use crate::harness::{Context, Verdict};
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

/// Races two clients, for which `S` is a session with four entries.
fn race(cx: &Context, clients: [&str; 2]) -> Verdict {
    let mut rounds = Rounds::after(cx, Site::Disk, "connect")?;
    for round in 1..=cx.run.samples(10, 100) {
        // Reads shift one client along the other.
        let clients = [&("entries S;".repeat(round % 3) + clients[0]), clients[1]];
        let race = Race::new(
            cx.claims(),
            &clients.map(|it| it.replace('S', &format!("s{round}"))),
            Schedule::Parallel,
        );
        rounds.play(&format!("create s{round}; commit s{round} e1 e2 e3 e4"), race, "")?;
    }
    rounds.conclude(2)
}
