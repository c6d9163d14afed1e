//! A crash between a tool call and its result.

use super::search::{mentions, results_of};
use super::table::Table;
use crate::harness::{Stop, Verdict};
use crate::history::Wrong;
use crate::host::stage::{Arrival, Context, Patience, PendingCall, Played, SESSION, Stage};
use crate::host::{Message, Reply, ToolCall, ToolStatus};

pub(super) const RULES: Table = &[
    ("host.recovery-closes-call", closes_call),
    ("host.recovery-no-rerun", no_rerun),
    ("host.recovery-once", once),
    ("host.parallel-results", parallel_results),
    ("host.calls-answered", calls_answered),
];

pub(super) const TOOL_RUNS_TWICE: Wrong = Wrong::Named("tool-runs-twice", "A tool runs twice.");
const CALL_WITHOUT_RESULT: Wrong =
    Wrong::Named("call-without-result", "The model is given a tool call that has no result.");

/// Leaves a new instance on a transcript that ends in the calls. Gives one that had started.
fn crash_inside_a_tool(stage: &mut Stage, calls: usize) -> Verdict<ToolCall> {
    let (turn, model) = stage.open_turn()?;
    stage.reply(model, (0..calls).fold(Reply::new("plan"), |it, _| it.calling(stage.tool_call())));
    let run = stage.expect_tool(&turn)?;
    // Late in the tool, so that a host which saves in the background has the call too.
    stage.wait_a_while(Patience::Brief, |_| false);
    let (call, snapshot) = (run.asked.clone(), stage.snapshot()?);
    drop(run);
    stage.crash_to(snapshot, "inside the tool")?;
    if !mentions(&stage.transcript()?, &call.input) {
        return Err(Stop::unexercised("the crash left no tool call to recover from"));
    }
    Ok(call)
}

fn resume(stage: &mut Stage) -> Verdict<Played<()>> {
    let resume = stage.resume()?;
    let played = stage.play_out(&resume)?;
    played.result.clone().map_err(|error| stage.unexpected(&error)).map(|()| played)
}

fn closes_call(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let call = crash_inside_a_tool(stage, 1)?;
        let runs = resume(stage)?.tool_runs;
        let transcript = stage.transcript()?;
        let is_closed = results_of(&transcript, &call.id) == [ToolStatus::Unknown];
        let explanation =
            format!("{} was interrupted, and must have one result, `unknown`.", call.id);
        stage
            .ensure_of("result-not-unknown", &transcript, is_closed, explanation)
            // The result is then that of the second run.
            .map_err(|stop| if runs.contains(&call) { stop.because(TOOL_RUNS_TWICE) } else { stop })
    })
}

fn no_rerun(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let call = crash_inside_a_tool(stage, 1)?;
        let runs = resume(stage)?.tool_runs;
        stage
            .ensure(
                "tool-runs-twice",
                runs.is_empty(),
                format!("{} had started before the crash, and ran again.", call.id),
            )
            .map_err(|stop| stop.because(TOOL_RUNS_TWICE))
    })
}

fn once(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let call = crash_inside_a_tool(stage, 1)?;
        resume(stage)?;
        let recovered = stage.transcript()?;
        let explanation = format!("{} has more than one result.", call.id);
        stage.ensure_of(
            "two-results",
            &recovered,
            results_of(&recovered, &call.id).len() <= 1,
            explanation,
        )?;
        stage.restart()?;
        let again = stage.resume()?;
        stage.succeed(again)?;
        let transcript = stage.transcript()?;
        stage.ensure_messages(
            "transcript-differs",
            &recovered,
            &transcript,
            "The second restart changed the transcript.",
        )
    })
}

fn parallel_results(cx: &Context) -> Verdict {
    let crash_between = |patience| {
        cx.play(|stage| {
            let (turn, model) = stage.open_turn()?;
            stage.reply(
                model,
                Reply::new("plan").calling(stage.tool_call()).calling(stage.tool_call()),
            );
            let (first, output) = (stage.expect_tool(&turn)?, stage.word("output"));
            let input = first.asked.input.clone();
            stage.output(first, &output);
            let second = stage.expect_tool(&turn)?;
            stage.wait_a_while(patience, |_| false);
            let snapshot = stage.snapshot()?;
            drop(second);
            stage.crash_to(snapshot, "inside the second tool")?;
            let transcript = stage.transcript()?;
            if !mentions(&transcript, &input) {
                return Err(Stop::unexercised("the crash left no tool call to recover from"));
            }
            let explanation =
                format!("The first tool had finished, and its result ({output}) is lost.");
            stage.ensure_of("result-lost", &transcript, mentions(&transcript, &output), explanation)
        })
    };
    // Only a host that seems to have lost the result is worth the longer wait.
    crash_between(Patience::Brief)
        .or_else(|stop| if stop.is_failure() { crash_between(Patience::Long) } else { Err(stop) })
}

fn calls_answered(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let (turn, model) = stage.open_turn()?;
        stage.reply(model, Reply::new("plan").calling(stage.tool_call()));
        let failing_tools = |stage: &Stage, arrival| match arrival {
            Arrival::Tool(_) => stage.fail_call(arrival),
            Arrival::Model(_) => stage.go_along(arrival),
        };
        let requests = stage.play_out_with(&turn, failing_tools)?.requests;
        requests.iter().try_for_each(|it| all_answered(stage, &it.messages))?;
        next_message(stage)
    })?;
    cx.play(|stage| {
        crash_inside_a_tool(stage, 2)?;
        let resume = stage.resume()?;
        follow(stage, &resume)
    })?;
    cx.play(|stage| crash_inside_a_tool(stage, 2).and_then(|_| next_message(stage)))
}

fn next_message(stage: &mut Stage) -> Verdict {
    let turn = stage.send(SESSION, &stage.word("ask"))?;
    follow(stage, &turn)
}

/// A host may refuse to go on instead.
fn follow(stage: &mut Stage, operation: &PendingCall) -> Verdict {
    let requests = stage.play_out(operation)?.requests;
    requests.iter().try_for_each(|it| all_answered(stage, &it.messages))
}

/// Fails unless each tool call of a request is followed by its result.
pub(super) fn all_answered(stage: &Stage, messages: &[Message]) -> Verdict {
    for (position, message) in messages.iter().enumerate() {
        let is_result = |it: &&Message| matches!(it, Message::Tool { .. });
        let results: Vec<_> =
            messages[position + 1..].iter().take_while(is_result).cloned().collect();
        if let Some(call) =
            message.calls().iter().find(|it| results_of(&results, &it.id).is_empty())
        {
            let explanation =
                format!("The model was given these messages, with no result after {}.", call.id);
            return Err(stage
                .fail_showing("call-without-result", messages, explanation)
                .because(CALL_WITHOUT_RESULT));
        }
    }
    Ok(())
}
