//! The latest-context row, made by real sends and read through the host.

use super::search::mentions;
use super::table::Table;
use crate::harness::{Stop, Verdict};
use crate::host::stage::{Arrival, Context, Patience, SESSION, Snapshot, Stage};
use crate::host::{LatestContext, Reply};
use crate::layer::Call;
use crate::{ErrorKind, Write};

pub(super) const RULES: Table = &[
    ("host.context-row", row),
    ("host.context-same-commit", same_commit),
    ("host.context-no-scan", no_scan),
    ("host.context-rebuilt", rebuilt),
    ("host.context-failed-attempt", |cx| cx.play(after_a_failure)),
    ("host.context-older-attempt", |cx| cx.play(|stage| after_a_late_reply(stage).map(drop))),
];

/// A reply whose figures are those of no other.
fn reply(stage: &Stage, tokens: u64) -> Reply {
    Reply::new(stage.word("answer")).usage(stage.word("model"), tokens, 1000 * tokens)
}

fn send(stage: &mut Stage, tokens: u64) -> Verdict<LatestContext> {
    let reply = reply(stage, tokens);
    stage.turn(SESSION, reply.clone()).map(|request| LatestContext::of(&request, &reply))
}

fn expect(stage: &mut Stage, due: &LatestContext, explanation: &str) -> Verdict {
    let found = stage.call(format!("context {SESSION}"), |host| host.context(SESSION))?;
    let line = |row: &LatestContext| serde_json::json!(row).to_string();
    stage.ensure_same(
        "wrong-context",
        &[line(due)],
        &Vec::from_iter(found.iter().map(line)),
        explanation,
    )
}

fn expect_without_scan(stage: &mut Stage, due: &LatestContext, explanation: &str) -> Verdict {
    let before = stage.log_reads()?;
    expect(stage, due, NOT_THE_LATEST)?;
    stage.ensure("log-scanned", stage.log_reads()? == before, explanation)
}

const NOT_THE_LATEST: &str = "The row is not that of the latest model call.";

fn row(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let due = send(stage, 120)?;
        expect(stage, &due, NOT_THE_LATEST)?;
        let (turn, first) = stage.open_turn()?;
        stage.reply(first, reply(stage, 340).calling(stage.tool_call()));
        let run = stage.expect_tool(&turn)?;
        stage.output(run, "done");
        // Smaller than the one before, as after a summary: the latest is not the largest.
        let (second, last) = (stage.expect_model(&turn)?, reply(stage, 56));
        let due = LatestContext::of(&second.asked, &last);
        stage.reply(second, last);
        stage.succeed(turn)?;
        expect(stage, &due, NOT_THE_LATEST)?;
        stage.evict()?;
        expect(stage, &due, NOT_THE_LATEST)
    })
}

fn acknowledged(stage: &Stage) -> Verdict<Vec<Call>> {
    match stage.snapshot()? {
        Snapshot::Writes(writes) => Ok(writes),
        _ => Err(Stop::Trouble("the rule needs a probe".to_owned())),
    }
}

fn same_commit(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let earlier = send(stage, 120)?;
        let before = acknowledged(stage)?.len();
        let last = reply(stage, 340);
        let latest = LatestContext::of(&stage.turn(SESSION, last.clone())?, &last);
        let writes = acknowledged(stage)?;
        for count in before + 1..=writes.len() {
            let when =
                format!("after write {} of the turn's {}", count - before, writes.len() - before);
            stage.crash_to(Snapshot::Writes(writes[..count].to_vec()), &when)?;
            // The row is read first, so that no log is in memory to derive it from.
            let reads = stage.log_reads()?;
            let found = stage.call(format!("context {SESSION}"), |host| host.context(SESSION))?;
            let was_stored = stage.log_reads()? == reads;
            let has_reply = mentions(&stage.transcript()?, &last.text);
            let is_due = found.as_ref() == Some(if has_reply { &latest } else { &earlier });
            let explanation = match has_reply {
                true => "The attempt is stored, and its row is not.",
                false => "The attempt is not stored, and the row is not that of the one before.",
            };
            stage.ensure(
                "row-in-another-commit",
                is_due && (was_stored || !has_reply),
                explanation,
            )?;
        }
        stage.ensure("nothing-stored", writes.len() > before, "The turn stored nothing.")
    })
}

fn no_scan(cx: &Context) -> Verdict {
    cx.play(|stage| {
        const SCANNED: &str = "The host read through the session's log to answer.";
        let due = send(stage, 120)?;
        // Before any read, which could make up for a row that the send did not store.
        stage.restart()?;
        expect_without_scan(stage, &due, SCANNED)?;
        let due = send(stage, 340)?;
        expect_without_scan(stage, &due, SCANNED)
    })
}

fn rebuilt(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let due = after_a_late_reply(stage)?;
        failed_send(stage)?;
        let all = acknowledged(stage)?;
        let mut without_rows = all.clone();
        for call in &mut without_rows {
            if let Call::Commit { writes, expected_seq, .. } = call {
                writes.retain(|write| !matches!(write, Write::Projection(_)));
                *expected_seq = None;
            }
        }
        if without_rows == all {
            return Err(Stop::unexercised("the host stores no projection that could go missing"));
        }
        stage.history.note("every projection is taken out of the store");
        stage.crash_to(Snapshot::Writes(without_rows), "at this point")?;
        expect(stage, &due, "The rebuilt row is not the one that was lost.")?;
        stage.restart()?;
        expect_without_scan(stage, &due, "The row was rebuilt a second time.")
    })
}

fn failed_send(stage: &mut Stage) -> Verdict {
    let (turn, model) = stage.open_turn()?;
    stage.fail_call(Arrival::Model(model));
    stage.play_out_with(&turn, Stage::fail_call).map(drop)
}

fn after_a_failure(stage: &mut Stage) -> Verdict {
    let due = send(stage, 120)?;
    failed_send(stage)?;
    expect(stage, &due, "A model call that failed changed the row.")
}

/// Cancels a turn, runs the next, and only then answers the first. Gives the row.
fn after_a_late_reply(stage: &mut Stage) -> Verdict<LatestContext> {
    let (first, older) = stage.open_turn()?;
    let cancel = stage.cancel()?;
    stage.wait_a_while(Patience::Long, |stage| stage.has_ended(&cancel));
    let mut second = stage.send(SESSION, &stage.word("ask"))?;
    let mut older = Some(older);
    let answer_older =
        |stage: &Stage, older: Option<_>| older.map(|it| stage.reply(it, reply(stage, 340)));
    stage.wait_a_while(Patience::Long, |stage| stage.has_moved(&second));
    if !stage.has_arrival() {
        // This host lets one turn end before the next begins, which keeps the order as well.
        answer_older(stage, older.take());
        stage.wait("the cancelled turn to end", |stage| stage.has_ended(&first))?;
        stage.wait("the second turn to start or be refused", |stage| stage.has_moved(&second))?;
        if !stage.has_arrival() {
            match stage.outcome(&second, "end of ")?.0 {
                Err(error) if error.kind() != ErrorKind::Io => {
                    second = stage.send(SESSION, &stage.word("ask"))?
                }
                _ => {
                    return Err(stage.history.fail(
                        "send-neither-runs-nor-refuses",
                        "The second `send` neither called the model nor was refused.",
                    ));
                }
            }
        }
    }
    let (newer, last) = (stage.expect_model(&second)?, reply(stage, 120));
    let due = LatestContext::of(&newer.asked, &last);
    stage.reply(newer, last);
    stage.wait_a_while(Patience::Long, |stage| stage.has_moved(&second));
    answer_older(stage, older);
    stage.succeed(second)?;
    stage.wait("the cancelled turn to end", |stage| {
        stage.has_ended(&first) && stage.has_ended(&cancel)
    })?;
    expect(stage, &due, "The reply to an older attempt replaced the row.").map(|()| due)
}
