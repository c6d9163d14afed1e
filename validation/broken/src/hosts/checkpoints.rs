//! Checkpoints that are missing, unchecked or too many.

use std::sync::atomic::{AtomicBool, Ordering};

use sessionproof::host::{Message, ToolStatus};
use sessionproof::{Data, Error, Result};
use sessionproof_host::{Boundary, Checkpoints, Commit, Flush, Layer};

use super::front::Front;
use super::{Flawed, defect};
use crate::Defect;

/// The right policy, but for what it does at one boundary.
struct Except(Boundary, fn(&Flush) -> Result<()>);

impl Layer for Except {
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        if boundary == self.0 { self.1(flush) } else { Checkpoints.cross(boundary, flush) }
    }
}

pub(super) fn at(boundary: Boundary, instead: fn(&Flush) -> Result<()>) -> Flawed {
    Flawed::built(|host| host.policy(Except(boundary, instead)))
}

pub(super) fn no_flush(_: &Flush) -> Result<()> {
    Ok(())
}

fn ignored_error(flush: &Flush) -> Result<()> {
    flush.run().or(Ok(()))
}

pub(super) fn in_background(flush: &Flush) -> Result<()> {
    let flush = flush.clone();
    std::thread::spawn(move || flush.run());
    Ok(())
}

/// Ends the turn where it should record a result of this status.
struct Unwinds(ToolStatus);

impl Layer for Unwinds {
    fn forward(&self, commit: Commit) -> Result<Commit> {
        match commit.message() {
            Some(Message::Tool { status, text, .. }) if *status == self.0 => Err(Error::io(text)),
            _ => Ok(commit),
        }
    }
}

/// Flushes before a reply's first tool, and not between its tools.
#[derive(Default)]
struct OncePerReply(AtomicBool);

impl Layer for OncePerReply {
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        let is_a_tool = boundary == Boundary::ToolCall;
        let follows_one = self.0.swap(is_a_tool, Ordering::Relaxed);
        if is_a_tool && follows_one { Ok(()) } else { Checkpoints.cross(boundary, flush) }
    }
}

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "results-together",
            &["host.parallel-results"],
            "the results of a reply stay in the buffer until all are there",
            Flawed::built(|host| host.policy(OncePerReply::default())),
        ),
        defect(
            "no-flush-before-model",
            &["host.request-durable", "host.request-fails-closed"],
            "the user's message stays in the buffer while the model is called",
            at(Boundary::Request, no_flush),
        ),
        defect(
            "no-flush-before-tool",
            &["host.call-durable", "host.call-fails-closed"],
            "a tool call stays in the buffer while the tool runs",
            at(Boundary::ToolCall, no_flush),
        ),
        defect(
            "flush-not-awaited",
            &["host.call-durable"],
            "the flush before a tool is started, and not waited for",
            at(Boundary::ToolCall, in_background),
        ),
        defect(
            "no-flush-between-steps",
            &["host.step-durable"],
            "a tool's result stays in the buffer while the model is called again",
            at(Boundary::Step, no_flush),
        ),
        defect(
            "no-flush-after-reply",
            &["host.reply-durable"],
            "a turn's last reply waits in the buffer for the next turn",
            at(Boundary::TurnEnd, no_flush),
        ),
        defect(
            "request-flush-error-ignored",
            &["host.request-fails-closed"],
            "the model is called though the flush before it failed",
            at(Boundary::Request, ignored_error),
        ),
        defect(
            "call-flush-error-ignored",
            &["host.call-fails-closed"],
            "a tool runs though the flush before it failed",
            at(Boundary::ToolCall, ignored_error),
        ),
        defect(
            "step-flush-error-ignored",
            &["host.step-fails-closed"],
            "the next step begins though the flush before it failed",
            at(Boundary::Step, ignored_error),
        ),
        defect(
            "error-not-reported",
            &["host.request-fails-closed", "host.step-fails-closed", "host.reply-fails-closed"],
            "a failed flush ends the turn, and send returns ok",
            Flawed::front(Front {
                send: |it, session, text| it.inner.send(session, text).or(Ok(())),
                ..Front::PLAIN
            }),
        ),
        defect(
            "failed-call-left-open",
            &["host.call-error-result"],
            "a call whose flush failed gets no result",
            Flawed::built(|host| host.layer(Unwinds(ToolStatus::Error))),
        ),
        defect(
            "cancel-unheard",
            &["host.cancel-stops-call"],
            "a cancel that comes during a flush is never looked at",
            Flawed::front(Front { cancel: |_, _| Ok(()), ..Front::PLAIN }),
        ),
        defect(
            "cancelled-call-left-open",
            &["host.cancel-aborted-result"],
            "a call that a cancel kept from running gets no result",
            Flawed::built(|host| host.layer(Unwinds(ToolStatus::Aborted))),
        ),
        defect(
            "flush-for-nested-calls",
            &["host.nested-call"],
            "every nested call waits for a flush of its own",
            at(Boundary::NestedCall, Flush::run),
        ),
        defect(
            "flush-for-every-request",
            &["host.sessionless-request", "host.detached-request"],
            "a request outside any turn is saved and flushed first",
            Flawed::front(Front {
                ask: |it, session, text| {
                    it.inner.set_state(
                        session.unwrap_or("requests"),
                        text,
                        &Data::Json("1".into()),
                    )?;
                    it.inner.ask(session, text)
                },
                ..Front::PLAIN
            }),
        ),
        defect(
            "policy-stays",
            &["host.policy-removal"],
            "the policy is registered twice, and removed once",
            Flawed::built(|host| host.layer(Checkpoints)),
        ),
    ]
}
