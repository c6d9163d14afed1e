//! The steps that many rules share.

use super::outline::{in_full, outline};
use super::{Arrival, ModelCall, PendingCall, Snapshot, Stage, ToolRun};
use crate::harness::{Stop, Verdict};
use crate::host::{Message, Reply, Request, ToolCall};
use crate::{ErrorKind, Result};

pub(crate) const SESSION: &str = "s1";

/// More calls than any scene gives a reason for.
const MOST_CALLS: usize = 12;

/// What a host did while a rule went along with it.
pub(crate) struct Played<T> {
    pub result: Result<T>,
    /// What was durable when the operation ended.
    pub snapshot: Snapshot,
    pub requests: Vec<Request>,
    pub tool_runs: Vec<ToolCall>,
}

impl Stage<'_> {
    pub fn tool_call(&self) -> ToolCall {
        ToolCall::new(self.word("call"), "work", self.word("input"))
    }

    pub fn send(&mut self, session: &'static str, text: &str) -> Verdict<PendingCall> {
        let owned = text.to_owned();
        self.begin(format!("send {session} {text}"), move |host| host.send(session, &owned))
    }

    pub fn resume(&mut self) -> Verdict<PendingCall> {
        self.begin(format!("resume {SESSION}"), |host| host.resume(SESSION))
    }

    pub fn cancel(&mut self) -> Verdict<PendingCall> {
        self.begin(format!("cancel {SESSION}"), |host| host.cancel(SESSION))
    }

    pub fn transcript(&mut self) -> Verdict<Vec<Message>> {
        self.call(format!("transcript {SESSION}"), |host| match host.transcript(SESSION) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read,
        })
    }

    pub fn reply(&self, call: ModelCall, reply: Reply) {
        let message = Message::Assistant { text: reply.text.clone(), calls: reply.calls.clone() };
        self.history.note(format!("the model answers: {}", outline(&message)));
        // A host may have stopped waiting.
        let _ = call.answer.send(reply);
    }

    pub fn output(&self, run: ToolRun, output: &str) {
        self.history.note(format!("the tool answers: {output}"));
        let _ = run.answer.send(output.to_owned());
    }

    pub fn fail_call(&self, call: Arrival) {
        let who = if matches!(call, Arrival::Model(_)) { "model" } else { "tool" };
        self.history.note(format!("the {who} fails"));
    }

    /// A whole turn with one model call. Gives that call's request.
    pub fn turn(&mut self, session: &'static str, reply: Reply) -> Verdict<Request> {
        let turn = self.send(session, &self.word("ask"))?;
        let call = self.expect_model(&turn)?;
        let request = call.asked.clone();
        self.reply(call, reply);
        self.succeed(turn).map(|()| request)
    }

    /// A first turn, after which the host has set its storage up.
    pub fn warm_up(&mut self) -> Verdict {
        self.turn(SESSION, Reply::new(self.word("answer"))).map(drop)
    }

    /// Starts a turn, and takes it up to the model's first call.
    pub fn open_turn(&mut self) -> Verdict<(PendingCall, ModelCall)> {
        let turn = self.send(SESSION, &self.word("ask"))?;
        self.expect_model(&turn).map(|call| (turn, call))
    }

    /// Answers whatever the host calls, asking for no tool, until the operation ends.
    pub fn play_out<T>(&mut self, operation: &PendingCall<T>) -> Verdict<Played<T>> {
        self.play_out_with(operation, Self::go_along)
    }

    pub fn go_along(&self, arrival: Arrival) {
        match arrival {
            Arrival::Model(call) => self.reply(call, Reply::new(self.word("answer"))),
            Arrival::Tool(run) => self.output(run, &self.word("output")),
        }
    }

    pub fn play_out_with<T>(
        &mut self,
        operation: &PendingCall<T>,
        mut answer: impl FnMut(&Self, Arrival),
    ) -> Verdict<Played<T>> {
        let (mut requests, mut tool_runs) = (Vec::new(), Vec::new());
        for _ in 0..MOST_CALLS {
            let Some(arrival) = self.next(operation)? else {
                let (result, snapshot) = self.outcome(operation, "end of ")?;
                return Ok(Played { result, snapshot, requests, tool_runs });
            };
            match &arrival {
                Arrival::Model(call) => requests.push(call.asked.clone()),
                Arrival::Tool(run) => tool_runs.push(run.asked.clone()),
            }
            answer(self, arrival);
        }
        let text = &operation.text;
        Err(self.history.fail(
            "never-ends",
            format!("`{text}` has made {MOST_CALLS} model or tool calls, and goes on."),
        ))
    }

    /// Fails, showing these messages.
    pub fn fail_showing(
        &self,
        id: &'static str,
        messages: &[Message],
        explanation: impl Into<String>,
    ) -> Stop {
        let mut lines: Vec<_> =
            messages.iter().take(40).map(|it| format!("  {}", outline(it))).collect();
        if lines.is_empty() {
            lines.push("  (no messages)".to_owned());
        }
        self.history.fail(id, explanation).amend(|failure| failure.evidence.diff = lines)
    }

    pub fn ensure_of(
        &self,
        id: &'static str,
        messages: &[Message],
        holds: bool,
        explanation: impl Into<String>,
    ) -> Verdict {
        if holds { Ok(()) } else { Err(self.fail_showing(id, messages, explanation)) }
    }

    /// Fails with a diff unless the lines are the same.
    pub fn ensure_same(
        &self,
        id: &'static str,
        due: &[String],
        found: &[String],
        explanation: &str,
    ) -> Verdict {
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, due, found);
        let changes = changes.iter().flat_map(|change| change.iter_changes(due, found)).take(60);
        let diff =
            changes.map(|it| format!("{} {}", it.tag(), crate::text::shortened(&it.value(), 200)));
        let with_diff = |stop: Stop| stop.amend(|failure| failure.evidence.diff = diff.collect());
        self.ensure(id, due == found, explanation).map_err(with_diff)
    }

    pub fn ensure_messages(
        &self,
        id: &'static str,
        due: &[Message],
        found: &[Message],
        explanation: &str,
    ) -> Verdict {
        let lines = |messages: &[Message]| messages.iter().map(in_full).collect::<Vec<_>>();
        self.ensure_same(id, &lines(due), &lines(found), explanation)
    }
}
