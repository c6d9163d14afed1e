//! Turns in which nothing goes wrong.

use super::table::Table;
use crate::harness::Verdict;
use crate::host::stage::{Context, SESSION};
use crate::host::{Message, Reply, ToolStatus};

pub(super) const RULES: Table = &[("host.turn-reply", reply), ("host.turn-tool", tool)];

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
