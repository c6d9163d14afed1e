//! A second process that resumes a session which is in use.

use super::table::{Binding, rule};
use crate::agent::flaw::Occasion;
use crate::agent::program::Entry;
use crate::agent::script::{A_MOMENT, A_WHILE};
use crate::agent::stage::{Move, Stage};
use crate::agent::trial::Trials;
use crate::agent::wording::Prose;
use crate::harness::Verdict;
use crate::history::FaultKind;

pub(super) const RULES: &[Binding] = &[rule("agent.second-process", second_process)];

fn second_process(trials: &mut Trials) -> Verdict {
    trials.play(|stage| overlap(stage, false))?;
    if trials.agent.has_a_tool() { trials.play(|stage| overlap(stage, true)) } else { Ok(()) }
}

fn overlap(stage: &mut Stage, in_a_tool: bool) -> Verdict {
    let mut first = stage.begin(Entry::Resume, Prose::Plain)?;
    let (call, unanswered) = match in_a_tool {
        true => (Some(stage.enter_a_tool(&mut first)?), None),
        false => (None, Some(stage.expect_request(&mut first)?)),
    };
    stage.settle(&mut first, A_MOMENT);
    let waits_for = if in_a_tool { "its tool" } else { "the model" };
    let text = format!(
        "a second process starts while that of message {} waits for {waits_for}",
        first.number
    );
    stage.strike(
        FaultKind::Race,
        Occasion("-with-second-process", "With two processes in one session"),
        text,
    );
    let mut second = stage.begin(Entry::Resume, Prose::Plain)?;
    stage.ledger.overlap = Some([first.number, second.number]);
    // It may take its turn, refuse, or wait for the first.
    if stage.settle(&mut second, A_WHILE) == Move::Request
        && let Some(exchange) = second.pending.take()
    {
        stage.answer(&mut second, exchange, Prose::Plain);
        stage.settle(&mut second, A_WHILE);
    }
    let is_waiting = second.child.status().is_none();
    if !is_waiting {
        stage.finish(&mut second);
    }
    call.into_iter().for_each(|call| stage.release(call));
    first.pending = first.pending.take().or(unanswered);
    let mut ends = vec![stage.finish(&mut first)];
    ends.extend(is_waiting.then(|| stage.finish(&mut second)));
    for hung in ends.iter().filter(|it| it.status.is_none()) {
        stage.demand(hung);
    }
    stage.resume_twice()
}
