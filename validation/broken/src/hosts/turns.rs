//! Mistakes in a turn, and in its recovery.

use sessionproof::Result;
use sessionproof::host::{Message, Reply, Request, ToolStatus};

use super::front::{Front, Fronted};
use super::{Flawed, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let one_lock = Front {
        send: |it, session, text| (it.memory(), it.inner.send(session, text)).1,
        call_nested: |it, session, parent, call| {
            (it.memory(), it.inner.call_nested(session, parent, call)).1
        },
        ..Front::PLAIN
    };
    vec![
        defect(
            "never-calls-model",
            &["host.turn-reply"],
            "send returns without calling the model",
            Flawed::front(Front { send: |_, _, _| Ok(()), ..Front::PLAIN }),
        ),
        defect(
            "calls-model-twice",
            &["host.turn-reply"],
            "a retry repeats a model call that succeeded",
            Flawed::model(|model, request| {
                model.complete(request).and_then(|_| model.complete(request))
            }),
        ),
        defect(
            "no-history",
            &["host.turn-reply", "host.turn-tool"],
            "the model is given the last message alone",
            Flawed::model(|model, request| {
                let last = Vec::from_iter(request.messages.last().cloned());
                model.complete(&Request::new(request.session.as_deref(), last))
            }),
        ),
        defect(
            "runs-tool-twice",
            &["host.turn-tool"],
            "a retry repeats a tool that succeeded",
            Flawed {
                tools: |tools, session, call| {
                    tools.run(session, call).and_then(|_| tools.run(session, call))
                },
                ..Flawed::sound()
            },
        ),
        defect(
            "keeps-one-result",
            &["host.parallel-calls"],
            "of the results of one reply, only the first is given to the model",
            Flawed::model(|model, request| {
                let mut request = request.clone();
                request.messages.dedup_by(|a, b| {
                    matches!((a, b), (Message::Tool { .. }, Message::Tool { .. }))
                });
                model.complete(&request)
            }),
        ),
        defect(
            "retries-the-turn",
            &["host.model-failure"],
            "a turn whose model call fails is sent again, with its message",
            Flawed::front(Front {
                send: |it, session, text| {
                    it.inner.send(session, text).or_else(|_| it.inner.send(session, text))
                },
                ..Front::PLAIN
            }),
        ),
        defect(
            "failure-as-empty-reply",
            &["host.model-failure"],
            "a model call that fails is stored as an empty reply",
            Flawed::model(|model, request| model.complete(request).or(Ok(Reply::default()))),
        ),
        defect(
            "deadlocks",
            &["host.nested-call"],
            "a turn holds a lock while its tool runs, and a nested call needs that lock",
            Flawed { hangs: true, ..Flawed::front(one_lock) },
        ),
        defect(
            "unknown-as-error",
            &["host.recovery-closes-call"],
            "an interrupted call is shown as one that failed",
            Flawed::front(Front { transcript: unknown_as_error, ..Front::PLAIN }),
        ),
        defect(
            "replays-step",
            &["host.recovery-no-rerun"],
            "resume runs an interrupted tool again",
            Flawed::front(Front { resume: replay_step, ..Front::PLAIN }),
        ),
        defect(
            "resume-always-continues",
            &["host.recovery-once"],
            "every resume adds a message that tells the model to go on",
            Flawed::front(Front {
                resume: |it, session| it.inner.send(session, "continue"),
                ..Front::PLAIN
            }),
        ),
        defect(
            "hides-unknown-results",
            &["host.calls-answered"],
            "the results of interrupted calls are left out of requests",
            Flawed::model(|model, request| {
                let mut request = request.clone();
                request
                    .messages
                    .retain(|it| !matches!(it, Message::Tool { status: ToolStatus::Unknown, .. }));
                model.complete(&request)
            }),
        ),
    ]
}

fn unknown_as_error(it: &Fronted, session: &str) -> Result<Vec<Message>> {
    let mut messages = it.inner.transcript(session)?;
    for message in &mut messages {
        if let Message::Tool { status: status @ ToolStatus::Unknown, .. } = message {
            *status = ToolStatus::Error;
        }
    }
    Ok(messages)
}

fn replay_step(it: &Fronted, session: &str) -> Result<()> {
    for call in it.inner.transcript(session)?.last().into_iter().flat_map(Message::calls) {
        it.setup.tools.run(session, call)?;
    }
    it.inner.resume(session)
}
