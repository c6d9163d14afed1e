//! Calls that overlap on one connection.

use super::rounds::Rounds;
use crate::engine::{Race, Schedule, Site};
use crate::harness::{Context, Verdict};
use crate::rules::Table;

pub(in crate::rules) const RULES: Table = &[("overlap.writes", writes)];

/// Each is sent all at once, but for the steps that the store does not claim.
const BATCHES: &[&str] = &[
    "commit S w1(parent=null); commit S w2(parent=null); commit S w3(parent=null)",
    "create N; create N; commit N w1(parent=null); commit N w2(parent=null)",
    "commit S set(ui a 1); commit S set(ui b 2); annotate S set(a 1); annotate S set(b 2)",
    "pop S; pop S; update S e1; commit S w1(parent=null)",
    "compact S e1 c1; commit S w1(parent=null); commit N w1(parent=null)",
];

fn writes(cx: &Context) -> Verdict {
    let mut rounds = Rounds::after(cx, Site::Disk, "connect")?;
    for (round, batch) in BATCHES.iter().cycle().take(cx.run.budget(20, 200)).enumerate() {
        // So that the first calls to a session also race to load it.
        let reconnect = if round % 2 == 1 { "reconnect" } else { "" };
        let batch = batch.replace('S', &format!("s{round}")).replace('N', &format!("n{round}"));
        let race = Race::new(cx.claims(), &[batch], Schedule::Pipelined);
        rounds.play(
            &format!("create s{round}; commit s{round} e1 e2 e3; {reconnect}"),
            race,
            "",
        )?;
    }
    rounds.conclude(2)
}
