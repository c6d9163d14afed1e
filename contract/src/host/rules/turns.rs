//! Turns in which nothing goes wrong with the storage.

use super::recovery::{TOOL_RUNS_TWICE, all_answered};
use super::table::Table;
use crate::Durability;
use crate::harness::Verdict;
use crate::host::stage::{Arrival, Context, SESSION, Stage};
use crate::host::{Message, Reply, ToolStatus};

pub(super) const RULES: Table = &[
    ("host.turn-reply", reply),
    ("host.turn-tool", tool),
    ("host.parallel-calls", parallel_calls),
    ("host.model-failure", model_failure),
];

const WRONG_REQUEST: &str = "The model was not given the conversation so far.";
const WRONG_TRANSCRIPT: &str = "The transcript is not the conversation that took place.";

fn reply(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let mut conversations = [(SESSION, Vec::new()), ("s2", Vec::new())];
        for position in [0, 1, 0] {
            let (session, conversation) = &mut conversations[position];
            let (ask, answer) = (stage.word("ask"), stage.word("answer"));
            let turn = stage.send(session, &ask)?;
            let call = stage.expect_model(&turn)?;
            conversation.push(Message::User { text: ask });
            stage.ensure_messages(
                "request-differs",
                conversation,
                &call.asked.messages,
                WRONG_REQUEST,
            )?;
            stage.reply(call, Reply::new(&answer));
            conversation.push(Message::Assistant { text: answer, calls: Vec::new() });
            stage.succeed(turn)?;
        }
        let transcript = stage.transcript()?;
        stage.ensure_messages(
            "transcript-differs",
            &conversations[0].1,
            &transcript,
            WRONG_TRANSCRIPT,
        )
    })
}

fn tool(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let (turn, first) = stage.open_turn()?;
        let mut conversation = first.asked.messages.clone();
        let [plan, output, answer] = ["plan", "output", "answer"].map(|stem| stage.word(stem));
        let call = stage.tool_call();
        stage.reply(first, Reply::new(&plan).calling(call.clone()));
        let run = stage.expect_tool(&turn)?;
        let explanation =
            format!("The model asked for {call:?}, and the host ran {:?}.", run.asked);
        stage.ensure("wrong-call", run.asked == call, crate::text::shortened(&explanation, 400))?;
        stage.output(run, &output);
        let second = stage.expect_model(&turn)?;
        conversation.push(Message::Assistant { text: plan, calls: vec![call.clone()] });
        conversation.push(Message::Tool { call: call.id, status: ToolStatus::Ok, text: output });
        stage.ensure_messages(
            "request-differs",
            &conversation,
            &second.asked.messages,
            WRONG_REQUEST,
        )?;
        stage.reply(second, Reply::new(&answer));
        conversation.push(Message::Assistant { text: answer, calls: Vec::new() });
        stage.succeed(turn)?;
        let transcript = stage.transcript()?;
        stage.ensure_messages("transcript-differs", &conversation, &transcript, WRONG_TRANSCRIPT)
    })
}

/// The history that a new instance gives the model, or this one if its data does not outlast it.
fn next_request(stage: &mut Stage) -> Verdict<Vec<Message>> {
    if stage.cx.candidate.claims.durability >= Durability::Restart {
        stage.restart()?;
    }
    let turn = stage.send(SESSION, &stage.word("ask"))?;
    let played = stage.play_out(&turn)?;
    played.result.map_err(|error| stage.unexpected(&error))?;
    stage
        .ensure(
            "tool-runs-twice",
            played.tool_runs.is_empty(),
            "A tool that had finished ran again.",
        )
        .map_err(|stop| stop.because(TOOL_RUNS_TWICE))?;
    Ok(played.requests.into_iter().next_back().map(|it| it.messages).unwrap_or_default())
}

fn parallel_calls(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let (turn, model) = stage.open_turn()?;
        let calls = [(); 3].map(|()| stage.tool_call());
        stage.reply(model, calls.iter().cloned().fold(Reply::new("plan"), Reply::calling));
        let output = |input: &str| format!("output-of-{input}");
        let played = stage.play_out_with(&turn, |stage, arrival| match arrival {
            Arrival::Tool(run) => {
                let output = output(&run.asked.input);
                stage.output(run, &output);
            }
            Arrival::Model(_) => stage.go_along(arrival),
        })?;
        played.result.map_err(|error| stage.unexpected(&error))?;
        let once = |call| played.tool_runs.iter().filter(|it| *it == call).count() == 1;
        stage.ensure(
            "calls-not-run-once",
            calls.iter().all(once),
            "Each call was due to run once.",
        )?;
        let live =
            played.requests.into_iter().next_back().map(|it| it.messages).unwrap_or_default();
        let judge = |stage: &Stage, messages: &[Message]| {
            calls.iter().try_for_each(|call| {
                let result = Message::tool(&call.id, ToolStatus::Ok, output(&call.input));
                let asked =
                    messages.iter().flat_map(Message::calls).filter(|it| *it == call).count();
                let answered = messages.iter().filter(|it| **it == result).count();
                let explanation =
                    format!("The model was due {} once, with its own result.", call.id);
                stage.ensure_of(
                    "call-or-result-differs",
                    messages,
                    (asked, answered) == (1, 1),
                    explanation,
                )
            })
        };
        judge(stage, &live)?;
        next_request(stage).and_then(|messages| judge(stage, &messages))
    })
}

fn model_failure(cx: &Context) -> Verdict {
    [false, true].into_iter().try_for_each(|after_a_tool| {
        cx.play(|stage| {
            stage.warm_up()?;
            let earlier = stage.transcript()?;
            let (turn, mut model) = stage.open_turn()?;
            if after_a_tool {
                stage.reply(model, Reply::new(stage.word("plan")).calling(stage.tool_call()));
                let run = stage.expect_tool(&turn)?;
                stage.output(run, &stage.word("output"));
                model = stage.expect_model(&turn)?;
            }
            stage.fail_call(Arrival::Model(model));
            // The host may try again, or give the turn up.
            let played = stage.play_out(&turn)?;
            stage.ensure("tool-runs-twice", played.tool_runs.is_empty(), "The retry ran a tool again.")
                .map_err(|stop| stop.because(TOOL_RUNS_TWICE))?;
            let retries = played.requests.into_iter().map(|it| it.messages);
            for messages in retries.chain([next_request(stage)?]) {
                let ensure = |id, holds, explanation| stage.ensure_of(id, &messages, holds, explanation);
                ensure("request-differs", messages.starts_with(&earlier), WRONG_REQUEST)?;
                let is_empty = |it: &Message| matches!(it, Message::Assistant { text, calls } if text.is_empty() && calls.is_empty());
                ensure("empty-reply", !messages.iter().any(is_empty), "The model was given an empty reply.")?;
                let is_new = |(at, it): (usize, &Message)| !messages[..at].contains(it);
                ensure("message-repeated", messages.iter().enumerate().all(is_new), "The model was given a message twice.")?;
                all_answered(stage, &messages)?;
            }
            Ok(())
        })
    })
}
