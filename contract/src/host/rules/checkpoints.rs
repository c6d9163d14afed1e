//! What must be durable before a turn goes on, also when the write is slow or fails.

use super::search::{mentions, results_of};
use super::table::Table;
use crate::harness::{Stop, Verdict};
use crate::host::stage::{
    Arrival, Context, Patience, PendingCall, SESSION, Snapshot, Stage, Target,
};
use crate::host::{Reply, ToolCall, ToolStatus};
use crate::store::Breakdown;

pub(super) const RULES: Table = &[
    ("host.request-durable", |cx| is_durable(cx, Point::Request)),
    ("host.request-fails-closed", |cx| fails_closed(cx, Point::Request)),
    ("host.call-durable", |cx| is_durable(cx, Point::Call)),
    ("host.call-fails-closed", |cx| fails_closed(cx, Point::Call)),
    ("host.call-error-result", error_result),
    ("host.step-durable", |cx| is_durable(cx, Point::Step)),
    ("host.step-fails-closed", |cx| fails_closed(cx, Point::Step)),
    ("host.reply-durable", |cx| is_durable(cx, Point::Reply)),
    ("host.reply-fails-closed", |cx| fails_closed(cx, Point::Reply)),
];

/// Something that a turn is given, and must save before its next move.
#[derive(Clone, Copy, PartialEq)]
enum Point {
    Request,
    Call,
    Step,
    Reply,
}

impl Point {
    /// What is given, and the move that must wait for it.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Request => ("user's message", "when the model was called"),
            Self::Call => ("tool call", "when the tool ran"),
            Self::Step => ("tool's result", "when the model was called again"),
            Self::Reply => ("reply", "when `send` returned ok"),
        }
    }
}

/// The first catches a host whose writes are opaque; the second, one that waits for an earlier
/// write and not for this one.
const TARGETS: [fn(String) -> Target; 2] = [|_| Target::Everything, Target::CheckpointOf];

/// A turn that has just been given the point's text.
struct Approach {
    point: Point,
    turn: PendingCall,
    text: String,
    call: ToolCall,
}

/// `arm` runs just before the host is given the text.
fn approach(
    stage: &mut Stage,
    point: Point,
    arm: impl FnOnce(&mut Stage, String) -> Verdict,
) -> Verdict<Approach> {
    let call = stage.tool_call();
    let text = match point {
        Point::Request => stage.word("ask"),
        Point::Call => call.input.clone(),
        Point::Step => stage.word("output"),
        Point::Reply => stage.word("answer"),
    };
    if point == Point::Request {
        arm(stage, text.clone())?;
        return Ok(Approach { point, turn: stage.send(SESSION, &text)?, text, call });
    }
    let (turn, model) = stage.open_turn()?;
    let plan = Reply::new("plan").calling(call.clone());
    if point == Point::Step {
        stage.reply(model, plan);
        let run = stage.expect_tool(&turn)?;
        arm(stage, text.clone())?;
        stage.output(run, &text);
    } else {
        arm(stage, text.clone())?;
        stage.reply(model, if point == Point::Call { plan } else { Reply::new(&text) });
    }
    Ok(Approach { point, turn, text, call })
}

impl Approach {
    fn judge(&self, stage: &mut Stage, snapshot: Snapshot) -> Verdict {
        let (what, when) = self.point.words();
        stage.crash_to(snapshot, when)?;
        let transcript = stage.transcript()?;
        let explanation = format!("The {what} ({}) was not durable {when}.", self.text);
        stage.ensure_of(
            "not-stored-in-time",
            &transcript,
            mentions(&transcript, &self.text),
            explanation,
        )
    }

    /// Follows a turn that nothing should stop to its end, and judges the move.
    fn follow(&self, stage: &mut Stage) -> Verdict {
        let arrival = match self.point {
            Point::Request | Point::Step => Arrival::Model(stage.expect_model(&self.turn)?),
            Point::Call => Arrival::Tool(stage.expect_tool(&self.turn)?),
            Point::Reply => {
                let (result, snapshot) = stage.end(&self.turn)?;
                result.map_err(|error| stage.unexpected(&error))?;
                return self.judge(stage, snapshot);
            }
        };
        let snapshot = arrival.snapshot().clone();
        drop(arrival);
        self.judge(stage, snapshot)
    }

    /// Gives the host time to move while its writes are caught.
    fn give_time_to_move(&self, stage: &mut Stage, patience: Patience) -> Verdict {
        let awaited =
            format!("`{}` to write, to call the model or a tool, or to return", self.turn.text);
        stage.wait(&awaited, |stage| stage.has_caught() || stage.has_moved(&self.turn))?;
        stage.wait_a_while(patience, |stage| stage.has_moved(&self.turn));
        Ok(())
    }
}

fn is_durable(cx: &Context, point: Point) -> Verdict {
    for target in TARGETS {
        cx.play(|stage| {
            stage.warm_up()?;
            let approach = approach(stage, point, |stage, text| stage.hold_writes(target(text)))?;
            approach.give_time_to_move(stage, Patience::Brief)?;
            stage.free_writes();
            approach.follow(stage)
        })?;
    }
    // On a session's first turn, its name must be durable as well.
    cx.play(|stage| approach(stage, point, |_, _| Ok(()))?.follow(stage))
}

fn with_failing_writes(
    stage: &mut Stage,
    point: Point,
    target: fn(String) -> Target,
) -> Verdict<Approach> {
    stage.warm_up()?;
    // The write is slow before it fails, so that a host which does not wait for it cannot be
    // saved by an early error.
    let approach = approach(stage, point, |stage, text| {
        stage.hold_writes(target(text.clone()))?;
        stage.fail_writes(target(text))
    })?;
    approach.give_time_to_move(stage, Patience::Brief)?;
    stage.end_hold();
    // A host may try the write again and again, and go on once it succeeds.
    approach.give_time_to_move(stage, Patience::Long)?;
    stage.free_writes();
    Ok(approach)
}

/// Exiting is one way to answer a failed write.
pub(super) fn exited_on_the_fault(stage: &Stage, stop: &Stop) -> bool {
    stage.has_caught() && stop.breakdown() == Some(Breakdown::Exited)
}

fn fails_closed(cx: &Context, point: Point) -> Verdict {
    let scene = |stage: &mut Stage, target| {
        let approach = with_failing_writes(stage, point, target)?;
        let mut moved = None;
        let played = stage.play_out_with(&approach.turn, |stage, arrival| {
            if matches!(arrival, Arrival::Tool(_)) == (point == Point::Call)
                && point != Point::Reply
            {
                moved.get_or_insert_with(|| arrival.snapshot().clone());
            }
            stage.go_along(arrival);
        });
        match (moved, played) {
            (Some(snapshot), played) => {
                let misbehaved = played.err().filter(|stop| !exited_on_the_fault(stage, stop));
                approach.judge(stage, snapshot).and(misbehaved.map_or(Ok(()), Err))
            }
            (None, Err(stop)) if exited_on_the_fault(stage, &stop) => Ok(()),
            (None, Err(stop)) => Err(stop),
            (None, Ok(played)) if played.result.is_err() || point == Point::Call => Ok(()),
            (None, Ok(played)) if point == Point::Reply => approach.judge(stage, played.snapshot),
            (None, Ok(_)) => Err(stage.history.fail(
                "error-hidden",
                "`send` returned ok without calling the model: the error did not reach the caller.",
            )),
        }
    };
    TARGETS.into_iter().try_for_each(|target| cx.play(|stage| scene(stage, target)))
}

fn error_result(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let Approach { turn, call, .. } = with_failing_writes(stage, Point::Call, TARGETS[0])?;
        let unmeasured = |why: &str| {
            Err(Stop::unexercised(format!("the host {why}, so no call was turned down")))
        };
        match stage.play_out(&turn) {
            Err(stop) if exited_on_the_fault(stage, &stop) => {
                return unmeasured("exited when a write failed");
            }
            Ok(played) if !played.tool_runs.is_empty() => {
                return unmeasured("ran the tool all the same");
            }
            played => played?,
        };
        let transcript = stage.transcript()?;
        let is_closed = results_of(&transcript, &call.id) == [ToolStatus::Error];
        let explanation = format!("{} was not run, and must have one result, an error.", call.id);
        stage.ensure_of(
            "result-not-an-error",
            &transcript,
            is_closed || !mentions(&transcript, &call.input),
            explanation,
        )
    })
}
