//! What the turns at the relay show about a failure.

use sessionproof_faults::Turn;

use crate::harness::{Failure, Stop};
use crate::history::Wrong;
use crate::report::Diagnosis;

const MOST_SHOWN: usize = 12;

/// Adds the turns around the one that was struck, and the cause if they show it.
pub(crate) fn explained(stop: Stop, turns: &[Turn]) -> Stop {
    if turns.is_empty() {
        return stop;
    }
    let struck = turns.iter().position(|turn| turn.fault.is_some());
    let near = turns.iter().zip(1..).skip(struck.unwrap_or(0).saturating_sub(MOST_SHOWN / 2));
    let lines = near.take(MOST_SHOWN).map(|(turn, number)| format!("\n  turn {number}, {turn}"));
    stop.explained(format!("On the wire:{}", lines.collect::<String>())).amend(|failure| {
        let with_a_sequel = struck.filter(|at| at + 1 < turns.len());
        failure.evidence.diagnosis = with_a_sequel.and_then(|at| applied_twice(failure, at + 1));
    })
}

fn applied_twice(failure: &Failure, turn: usize) -> Option<Diagnosis> {
    let twice = failure.rows.repeated.as_ref()?;
    (failure.wrong == Wrong::Repeated).then(|| {
        let fix =
            "switch the client's retries off, or give each write a key that the server checks.";
        let proof = format!("The client went on after turn {turn}, and {twice} is stored twice.");
        Diagnosis::new("applied-twice", "A write is applied twice by a retry.", fix)
            .proved_by(proof)
    })
}
