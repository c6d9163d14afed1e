//! A cancel that comes while a tool call is being saved.

use super::search::{mentions, results_of};
use super::table::Table;
use crate::harness::{Stop, Verdict};
use crate::history::Wrong;
use crate::host::stage::{Context, Patience, Stage, Target};
use crate::host::{Reply, ToolCall, ToolStatus};

pub(super) const RULES: Table = &[
    ("host.cancel-stops-call", |cx| cx.play(|stage| cancel_during_checkpoint(stage).map(drop))),
    ("host.cancel-aborted-result", aborted_result),
];

const CANCEL_IGNORED: Wrong = Wrong::Named("cancel-ignored", "A cancel does not stop a tool call.");

/// Gives the call, whose body did not run.
fn cancel_during_checkpoint(stage: &mut Stage) -> Verdict<ToolCall> {
    stage.warm_up()?;
    let (turn, model) = stage.open_turn()?;
    let call = stage.tool_call();
    stage.hold_writes(Target::Everything)?;
    stage.reply(model, Reply::new("plan").calling(call.clone()));
    stage
        .wait("the tool call's checkpoint", |stage| stage.has_caught() || stage.has_moved(&turn))?;
    if stage.wait_a_while(Patience::Brief, |stage| stage.has_moved(&turn)) {
        stage.free_writes();
        stage.expect_tool(&turn)?;
        return Err(Stop::unexercised("the tool ran without waiting for a checkpoint"));
    }
    let cancel = stage.cancel()?;
    // A cancel may wait for the turn, or for a write of its own.
    let was_heard = stage.wait_a_while(Patience::Long, |stage| stage.has_ended(&cancel));
    let cancelled = was_heard.then(|| stage.outcome(&cancel, "end of ")).transpose()?;
    let ran_before = stage.has_arrival();
    stage.free_writes();
    let played = stage.play_out(&turn)?;
    let (result, _) = cancelled.map_or_else(|| stage.end(&cancel), Ok)?;
    result.map_err(|error| stage.unexpected(&error))?;
    if played.tool_runs.is_empty() {
        Ok(call)
    } else if was_heard && !ran_before {
        Err(stage
            .history
            .fail(
                "cancel-ignored",
                "The tool ran, though `cancel` had returned before its checkpoint ended.",
            )
            .because(CANCEL_IGNORED))
    } else {
        Err(Stop::unexercised("the cancel did not return before the tool ran"))
    }
}

fn aborted_result(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let call = cancel_during_checkpoint(stage)?;
        let transcript = stage.transcript()?;
        if !mentions(&transcript, &call.input) {
            return Err(Stop::unexercised("the cancel took the call out of the transcript"));
        }
        let is_closed = results_of(&transcript, &call.id) == [ToolStatus::Aborted];
        let explanation = format!("{} was not run, and must have one result, `aborted`.", call.id);
        stage.ensure_of("result-not-aborted", &transcript, is_closed, explanation)
    })
}
