//! Replacing the model's context with a shorter one. The context is seen in the next request.

use super::checkpoints::exited_on_the_fault;
use super::recovery::all_answered;
use super::search::mentions;
use super::table::Table;
use crate::harness::{Stop, Verdict};
use crate::host::stage::{Arrival, Patience, PendingCall, Played, SESSION, Stage, Target};
use crate::host::{Message, Reply};

pub(super) const RULES: Table = &[
    ("host.compaction-context", |cx| cx.play(summary_reaches_the_model)),
    ("host.compaction-restart", |cx| cx.play(same_after_a_restart)),
    ("host.compaction-durable", |cx| cx.play(durable)),
    ("host.compaction-crash", |cx| cx.play(old_or_new)),
    ("host.compaction-failed-write", |cx| cx.play(same_after_a_failed_write)),
];

/// A host may summarise a history in parts.
const MOST_SUMMARIES: usize = 12;

/// A session that is about to be compacted.
struct Compaction {
    /// The model's context so far.
    old: Vec<Message>,
    /// The answer to every request for a summary, also one that a new instance makes again.
    summary: String,
}

/// A turn that was run to see the context.
struct Seen {
    /// What the model was given before the turn's own message.
    context: Vec<Message>,
    /// The context that the next turn is due to have.
    next: Vec<Message>,
}

impl Compaction {
    /// Runs several turns. Those with tool calls come last, where a host may cut the history.
    fn prepare(stage: &mut Stage) -> Verdict<Self> {
        let (mut old, so_far) = (Vec::new(), stage.history.branched());
        for calls in [0, 0, 2, 1] {
            let (turn, mut model) = stage.open_turn()?;
            if calls > 0 {
                let plan = Reply::new(stage.word("plan"));
                stage.reply(model, (0..calls).fold(plan, |it, _| it.calling(stage.tool_call())));
                for _ in 0..calls {
                    let run = stage.expect_tool(&turn)?;
                    stage.output(run, &stage.word("output"));
                }
                model = stage.expect_model(&turn)?;
            }
            let answer = stage.word("answer");
            old = [&model.asked.messages[..], &[Message::assistant(&answer, Vec::new())]].concat();
            stage.reply(model, Reply::new(answer));
            stage.succeed(turn)?;
        }
        stage.history = so_far;
        stage.history.note("four turns, the last two with tool calls");
        Ok(Self { old, summary: stage.word("summary") })
    }

    fn begin(stage: &mut Stage) -> Verdict<PendingCall> {
        stage.begin(format!("compact {SESSION}"), |host| host.compact(SESSION))
    }

    fn answer(&self, stage: &Stage, arrival: Arrival) {
        match arrival {
            Arrival::Model(call) => stage.reply(call, Reply::new(&self.summary)),
            Arrival::Tool(_) => stage.go_along(arrival),
        }
    }

    /// A whole compaction, which must succeed.
    fn run(&self, stage: &mut Stage) -> Verdict<Played<()>> {
        let compact = Self::begin(stage)?;
        let played = stage.play_out_with(&compact, |stage, it| self.answer(stage, it))?;
        played.result.clone().map_err(|error| stage.unexpected(&error))?;
        stage
            .ensure(
                "compaction-runs-tool",
                played.tool_runs.is_empty(),
                "The compaction ran a tool.",
            )
            .map(|()| played)
    }

    /// A compaction whose checkpoints meet a trap, until it has ended or has been idle for a moment.
    fn run_trapped<'c>(
        &self,
        stage: &mut Stage<'c>,
        set_trap: fn(&mut Stage<'c>, Target) -> Verdict,
    ) -> Verdict<Played<()>> {
        set_trap(stage, Target::Checkpoints)?;
        let compact = Self::begin(stage)?;
        for _ in 0..MOST_SUMMARIES {
            let awaited = "`compact` to write, to call the model or to return";
            stage.wait(awaited, |stage| stage.has_caught() || stage.has_moved(&compact))?;
            stage.wait_a_while(Patience::Brief, |stage| stage.has_moved(&compact));
            if !stage.has_arrival() {
                break;
            }
            stage.next(&compact)?.into_iter().for_each(|it| self.answer(stage, it));
        }
        stage.free_writes();
        stage.play_out_with(&compact, |stage, it| self.answer(stage, it))
    }

    /// Runs a turn. The inner result is the host's own error.
    fn try_look(&self, stage: &mut Stage) -> Verdict<crate::Result<Seen>> {
        let (ask, answer) = (stage.word("ask"), stage.word("answer"));
        let (turn, own) = (stage.send(SESSION, &ask)?, Message::user(ask));
        let played = stage.play_out_with(&turn, |stage, arrival| match arrival {
            Arrival::Model(call) if call.asked.messages.last() == Some(&own) => {
                stage.reply(call, Reply::new(&answer));
            }
            other => self.answer(stage, other),
        })?;
        if let Err(error) = played.result {
            return Ok(Err(error));
        }
        let context =
            played.requests.iter().rev().find_map(|it| {
                it.messages.strip_suffix(std::slice::from_ref(&own)).map(<[_]>::to_vec)
            });
        let context = context.ok_or_else(|| {
            stage.history.fail("request-lacks-message", "No request ended with the user's message.")
        })?;
        let next = [context.clone(), vec![own, Message::assistant(answer, Vec::new())]].concat();
        Ok(Ok(Seen { context, next }))
    }

    fn look(&self, stage: &mut Stage) -> Verdict<Seen> {
        self.try_look(stage)?.map_err(|error| stage.unexpected(&error))
    }

    /// Looks at the context after a compaction, which must have changed it for a rule to say anything.
    fn look_at_new(&self, stage: &mut Stage) -> Verdict<Seen> {
        let seen = self.look(stage)?;
        if seen.context == self.old {
            return Err(Stop::unexercised("`compact` left the model's context as it was"));
        }
        Ok(seen)
    }
}

fn summary_reaches_the_model(stage: &mut Stage) -> Verdict {
    let compaction = Compaction::prepare(stage)?;
    let played = compaction.run(stage)?;
    let Seen { context, next } = if played.requests.is_empty() {
        compaction.look_at_new(stage)?
    } else {
        let seen = compaction.look(stage)?;
        let has_summary = mentions(&seen.context, &compaction.summary);
        stage.ensure_of(
            "summary-not-given",
            &seen.context,
            has_summary,
            "The model was not given the summary.",
        )?;
        seen
    };
    all_answered(stage, &context)?;
    for (position, message) in context.iter().enumerate() {
        if let Message::Tool { call, .. } = message {
            let mut earlier_calls = context[..position].iter().flat_map(Message::calls);
            let explanation = format!("The model was given the result of {call} without the call.");
            stage.ensure_of(
                "result-without-call",
                &context,
                earlier_calls.any(|it| it.id == *call),
                explanation,
            )?;
        }
    }
    let later = compaction.look(stage)?.context;
    stage.ensure_messages(
        "next-turn-differs",
        &next,
        &later,
        "The next turn did not go on from the new context.",
    )
}

const DIFFERS: &str =
    "The new instance gave the model another context than the old one would have.";

fn same_after_a_restart(stage: &mut Stage) -> Verdict {
    // The second compaction has the first one's summary to work on.
    for _ in 0..2 {
        let compaction = Compaction::prepare(stage)?;
        compaction.run(stage)?;
        let live = compaction.look_at_new(stage)?;
        stage.restart()?;
        let restarted = compaction.look(stage)?;
        stage.ensure_messages("restart-differs", &live.next, &restarted.context, DIFFERS)?;
    }
    // With no turn in between, which could save what the compaction did not.
    let compaction = Compaction::prepare(stage)?;
    compaction.run(stage)?;
    stage.restart()?;
    let context = compaction.look(stage)?.context;
    stage.ensure_of(
        "restart-undoes-compaction",
        &context,
        context != compaction.old,
        "The restart undid the compaction.",
    )
}

fn durable(stage: &mut Stage) -> Verdict {
    let compaction = Compaction::prepare(stage)?;
    let played = compaction.run_trapped(stage, Stage::hold_writes)?;
    played.result.map_err(|error| stage.unexpected(&error))?;
    let live = compaction.look_at_new(stage)?;
    stage.crash_to(played.snapshot, "when `compact` returned")?;
    let recovered = compaction.look(stage)?;
    let explanation = "The new context was not durable when `compact` returned.";
    stage.ensure_messages("compaction-not-durable", &live.context, &recovered.context, explanation)
}

fn old_or_new(stage: &mut Stage) -> Verdict {
    let compaction = Compaction::prepare(stage)?;
    let before = stage.snapshot()?;
    compaction.run(stage)?;
    // A host that saves in the background gets to finish, so that all its writes are tried.
    stage.wait_a_while(Patience::Brief, |_| false);
    let crashes = stage.crashes_since(&before)?;
    let new = compaction.look_at_new(stage)?.context;
    if crashes.is_empty() {
        return Err(Stop::unexercised("the compaction wrote nothing"));
    }
    let until_the_crash = stage.history.branched();
    for (crash, when) in crashes {
        stage.history = until_the_crash.branched();
        stage.crash_to(crash, &format!("in the compaction, {when},"))?;
        let context = compaction.look(stage)?.context;
        if context != compaction.old {
            let explanation =
                "The context is neither the old one nor the new one, which is compared here.";
            stage.ensure_messages("neither-old-nor-new", &new, &context, explanation)?;
        }
    }
    Ok(())
}

fn same_after_a_failed_write(stage: &mut Stage) -> Verdict {
    let compaction = Compaction::prepare(stage)?;
    let live =
        compaction.run_trapped(stage, Stage::fail_writes).and_then(|_| compaction.try_look(stage));
    let live = match live {
        Err(stop) if exited_on_the_fault(stage, &stop) => {
            return Err(Stop::unexercised("the host exited when a write failed"));
        }
        live => live?,
    };
    if !stage.has_caught() {
        return Err(Stop::unexercised("the compaction wrote nothing"));
    }
    let live =
        live.map_err(|_| Stop::unexercised("the host takes no turn after a failed write"))?;
    stage.restart()?;
    let restarted = compaction.look(stage)?;
    stage.ensure_messages("restart-differs", &live.next, &restarted.context, DIFFERS)
}
