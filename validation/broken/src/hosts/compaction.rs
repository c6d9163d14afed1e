//! Mistakes in compacting the model's context.

use sessionproof::host::{Message, Model, Reply, Request};
use sessionproof::layer::{self, Call};
use sessionproof::{Entry, Result, SessionRepo, Write};
use sessionproof_host::Boundary;

use super::checkpoints::{at, in_background, no_flush};
use super::flawed::rewriting;
use super::{Flawed, defect};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "summary-not-given",
            &["host.compaction-context"],
            "the summary is stored, and left out of every request",
            Flawed::model(|model, request| after_a_summary(model, request, 0..1)),
        ),
        defect(
            "cut-splits-call",
            &["host.compaction-context"],
            "the history is cut by a count of messages, between a tool call and its result",
            Flawed::model(|model, request| after_a_summary(model, request, 1..3)),
        ),
        defect(
            "compaction-in-memory",
            &["host.compaction-restart", "host.compaction-durable"],
            "the summary is stored in a form that a new instance passes over",
            Flawed::store(|repo, call| replacing(repo, call, "\"summary\":", "\"unread\":")),
        ),
        defect(
            "cut-not-stored",
            &["host.compaction-restart"],
            "the summary is stored without its cut, so a new instance sends the whole history too",
            Flawed::store(|repo, call| {
                replacing(repo, call, "\"replaces\":", "\"replaces\":0,\"unread\":")
            }),
        ),
        defect(
            "no-flush-after-compaction",
            &["host.compaction-durable"],
            "the summary stays in the buffer until the next turn",
            at(Boundary::Compaction, no_flush),
        ),
        defect(
            "compaction-flush-not-awaited",
            &["host.compaction-durable"],
            "`compact` returns while the summary is still being saved",
            at(Boundary::Compaction, in_background),
        ),
        defect(
            "cut-before-summary",
            &["host.compaction-crash"],
            "one commit drops the old messages, and a second one adds their summary",
            Flawed::store(cut_then_summary),
        ),
        defect(
            "summary-error-ignored",
            &["host.compaction-failed-write"],
            "a summary that could not be saved is used all the same, and never saved again",
            Flawed::store(ignoring_a_lost_summary),
        ),
    ]
}

/// Calls the model without these messages, if the request starts with a summary.
fn after_a_summary(
    model: &dyn Model,
    request: &Request,
    left_out: std::ops::Range<usize>,
) -> Result<Reply> {
    let mut request = request.clone();
    let is_summary = |it: &Message| it.text().starts_with("Summary of");
    if request.messages.first().is_some_and(is_summary) && left_out.end < request.messages.len() {
        request.messages.drain(left_out);
    }
    model.complete(&request)
}

fn entries(writes: &mut [Write]) -> impl Iterator<Item = &mut Entry> {
    writes.iter_mut().filter_map(|it| if let Write::Entry(it) = it { Some(it) } else { None })
}

fn replacing(repo: &mut dyn SessionRepo, call: Call, old: &str, new: &str) -> Result<layer::Reply> {
    rewriting(repo, call, |writes| {
        entries(writes).for_each(|it| it.payload = it.payload.as_str().replace(old, new).into());
    })
}

/// The session and the entry, if the call commits a summary.
fn summary_in(call: &Call) -> Option<(String, Entry)> {
    let Call::Commit { session, mut writes, .. } = call.clone() else { return None };
    entries(&mut writes).find(|it| it.kind == "summary").map(|it| (session, it.clone()))
}

fn cut_then_summary(repo: &mut dyn SessionRepo, call: Call) -> Result<layer::Reply> {
    if let Some((session, mut cut)) = summary_in(&call) {
        cut.id.push_str("-cut");
        cut.payload = cut.payload.as_str().replace("\"text\":", "\"text\":\"\",\"unread\":").into();
        repo.commit(&session, &[cut.into()])?;
    }
    call.apply(repo)
}

fn ignoring_a_lost_summary(repo: &mut dyn SessionRepo, call: Call) -> Result<layer::Reply> {
    let is_summary = summary_in(&call).is_some();
    // With no references to entries, and ids that are not counted, the gap goes unnoticed.
    let unlink = |writes: &mut Vec<Write>| {
        writes.retain(|write| !matches!(write, Write::Projection(_)));
        for entry in entries(writes) {
            entry.parent = None;
            entry.id = format!("{}-{}", entry.id, entry.payload.as_str().len());
        }
    };
    match rewriting(repo, call, unlink) {
        Err(_) if is_summary => Ok(layer::Reply::Committed(None)),
        result => result,
    }
}
