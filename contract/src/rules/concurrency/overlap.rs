//! Calls that overlap on one connection.

use super::linearize;
use super::race::Operation;
use crate::harness::{Context, Stop, Verdict};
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
    let mut driver = cx.driver()?;
    let mut contested = false;
    for (round, batch) in BATCHES.iter().cycle().take(cx.run.budget(20, 200)).enumerate() {
        let sessions = [format!("s{round}"), format!("n{round}")];
        driver.link.history = Default::default();
        driver.steps(format!("create s{round}\ncommit s{round} e1 e2 e3"))?;
        // So that the first calls to a session also race to load it.
        if round % 2 == 1 && cx.is_durable() {
            driver.reconnect()?;
        }
        let (mut steps, mut calls) = (Vec::new(), Vec::new());
        for step in batch.replace('S', &sessions[0]).replace('N', &sessions[1]).split("; ") {
            let call = driver.plan(step)?;
            if call.needs().into_iter().all(|need| cx.can(need)) {
                driver.known.touched.note(&call);
                steps.push(step.to_owned());
                calls.push(call);
            }
        }
        let results = driver.link.pipeline("requests sent without waiting", &calls)?;
        contested |= results.iter().filter(|result| result.is_ok()).count() > 1;
        let overlapping =
            |((text, call), result)| Operation { racer: 1, text, call, result, began: 1, ended: 2 };
        let operations: Vec<_> =
            steps.into_iter().zip(calls).zip(results).map(overlapping).collect();
        linearize::judge(&mut driver, &operations, &sessions)?;
    }
    driver.conclude()?;
    if contested {
        Ok(())
    } else {
        Err(Stop::unexercised("no two overlapping writes were accepted"))
    }
}
