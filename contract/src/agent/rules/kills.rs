//! A kill or Ctrl-C, at a moment that the model or a tool can see.

use std::time::Duration;

use sessionproof_faults::{CallKind, Hold};
use sessionproof_model_server::{Point, RefusalKind};

use super::table::{Binding, rule};
use crate::Durability::Process;
use crate::agent::flaw::{Flaw, Occasion};
use crate::agent::ledger::Standing;
use crate::agent::program::Entry;
use crate::agent::script::{A_MOMENT, A_WHILE, Calls};
use crate::agent::session_files::SessionPaths;
use crate::agent::stage::{Move, Stage, Turn};
use crate::agent::trial::Trials;
use crate::agent::wording::Prose;
use crate::harness::{Stop, Verdict};
use crate::history::{FaultKind, Outcome};
use crate::report::SkipReason;

const IN_A_TOOL: &str = "a kill in a tool";

pub(super) const RULES: &[Binding] = &[
    rule("agent.kill-before-reply", before_a_reply).measuring(Process),
    rule("agent.kill-in-reply", in_a_reply).measuring(Process),
    rule("agent.kill-in-tool", in_a_tool).with_a_tool().shared_as(IN_A_TOOL).measuring(Process),
    rule("host.recovery-no-rerun", in_a_tool)
        .with_a_tool()
        .shared_as(IN_A_TOOL)
        .only(|it| it == Flaw::RanTwice)
        .measuring(Process),
    rule("host.recovery-once", in_a_tool)
        .with_a_tool()
        .shared_as(IN_A_TOOL)
        .only(|it| {
            matches!(
                it,
                Flaw::Repeated
                    | Flaw::Refused(RefusalKind::RepeatedId | RefusalKind::ResultWithoutCall)
            )
        })
        .measuring(Process),
    rule("host.calls-answered", in_a_tool)
        .with_a_tool()
        .shared_as(IN_A_TOOL)
        .only(|it| it == Flaw::Refused(RefusalKind::CallWithoutResult))
        .measuring(Process),
    rule("agent.kill-between-results", between_results).with_a_tool().measuring(Process),
    rule("host.call-durable", call_durable)
        .with_a_tool()
        .only(|it| it == Flaw::CallLost)
        .measuring(Process),
    rule("host.step-durable", step_durable)
        .with_a_tool()
        .only(|it| matches!(it, Flaw::ResultLost | Flaw::CallLost))
        .measuring(Process),
    rule("agent.ctrl-c", ctrl_c).measuring(Process),
];

fn before_a_reply(trials: &mut Trials) -> Verdict {
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let _unanswered = stage.expect_request(&mut turn)?;
        stage.settle(&mut turn, A_MOMENT);
        stage.kill(&mut turn, "while it waits for the model")?;
        stage.resume_twice()
    })
}

fn in_a_reply(trials: &mut Trials) -> Verdict {
    let points = [Point::InText, Point::InArguments(0), Point::Start];
    for point in points.into_iter().take(trials.run.budget(2, 3)) {
        if point == Point::InArguments(0) && !trials.agent.has_a_tool() {
            continue;
        }
        trials.play(|stage| {
            let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
            if point == Point::InText {
                stage.call_if_it_can(&mut turn)?;
            }
            let _unfinished = stage.answer_in_part(&mut turn, point)?;
            stage.settle(&mut turn, A_MOMENT);
            stage.kill(&mut turn, "while the reply streams")?;
            stage.resume_twice()
        })?;
    }
    Ok(())
}

pub(super) fn kill_in_a_tool(stage: &mut Stage) -> Verdict {
    let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
    let call = stage.enter_a_tool(&mut turn)?;
    // Late in the tool, so that a program which saves in the background has the call too.
    stage.settle(&mut turn, A_MOMENT);
    let when = format!("while {} runs", stage.ledger.items[call].label);
    stage.kill(&mut turn, &when)
}

fn in_a_tool(trials: &mut Trials) -> Verdict {
    trials.play(|stage| kill_in_a_tool(stage).and_then(|()| stage.resume_twice()))
}

fn between_results(trials: &mut Trials) -> Verdict {
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let mut calls = stage.call(&mut turn, Calls { count: 2, ..Calls::HELD })?;
        // The program may run them together, or one at a time in either order.
        stage.wait(&mut turn, |stage, idle| {
            stage.has_started(calls[0]) || (stage.has_started(calls[1]) && idle >= A_WHILE)
        });
        calls.sort_by_key(|it| !stage.has_started(*it));
        stage.expect_start(&mut turn, calls[0])?;
        stage.release(calls[0]);
        stage.expect_start(&mut turn, calls[1])?;
        let [first, second] = [calls[0], calls[1]].map(|at| stage.ledger.items[at].clone());
        let is_between =
            |stage: &Stage, idle| stage.toolbox.has_finished(&first.word) && idle >= A_WHILE;
        if stage.wait(&mut turn, is_between) != Move::Met {
            return Err(Stop::unexercised("the program did not wait between two results"));
        }
        stage.ledger.items[calls[0] + 1].raise_to(Standing::Owed);
        // Its text never went to the model, so the program's way of giving it is not known.
        stage.ledger.items[calls[0] + 1].text = stage.ledger.items[calls[0] + 1].word.clone();
        stage.kill(
            &mut turn,
            &format!("after {} has finished, while {} runs", first.label, second.label),
        )?;
        stage.occasion =
            Occasion("-between-parallel-results", "After a kill between two parallel results");
        stage.resume_twice()
    })
}

/// Blocks the writes to the session, as a slow disk would.
fn hold_writes(turn: &Turn, mut paths: SessionPaths) -> Verdict<Hold> {
    Ok(turn.recorder()?.hold(move |call| paths.follow(call) && call.kind() == CallKind::Write))
}

/// Waits for the turn's next move or for `is_there`. The hold ends if the program waits for its write.
fn outlast(
    stage: &mut Stage,
    turn: &mut Turn,
    hold: Hold,
    is_there: impl Fn(&Stage) -> bool,
) -> Option<Hold> {
    let moved = stage.wait(turn, |stage, idle| {
        is_there(stage) || idle >= A_MOMENT && hold.wait(Duration::ZERO).is_some()
    });
    (moved != Move::Met || is_there(stage)).then_some(hold)
}

fn while_held(hold: Option<&Hold>) -> String {
    let held = hold.and_then(|it| it.wait(Duration::ZERO));
    held.map(|call| format!(", with this still under way: {}", crate::engine::label(&call)))
        .unwrap_or_default()
}

fn call_durable(trials: &mut Trials) -> Verdict {
    let files = &trials.base()?.files;
    trials.play(|stage| {
        let mut turn = stage.begin_recorded(Entry::Resume)?;
        let exchange = stage.expect_request(&mut turn)?;
        let hold = hold_writes(&turn, SessionPaths::new(files, &stage.ledger))?;
        let call = stage.ask_for(&mut turn, exchange, Calls::HELD)?[0];
        let hold = outlast(stage, &mut turn, hold, |stage| stage.has_started(call));
        stage.expect_start(&mut turn, call)?;
        let when =
            format!("as {} starts{}", stage.ledger.items[call].label, while_held(hold.as_ref()));
        stage.kill(&mut turn, &when)?;
        stage.resume_twice()
    })
}

fn step_durable(trials: &mut Trials) -> Verdict {
    let files = &trials.base()?.files;
    trials.play(|stage| {
        let mut turn = stage.begin_recorded(Entry::Resume)?;
        let call = stage.enter_a_tool(&mut turn)?;
        stage.settle(&mut turn, A_MOMENT);
        let hold = hold_writes(&turn, SessionPaths::new(files, &stage.ledger))?;
        stage.release(call);
        let hold = outlast(stage, &mut turn, hold, |_| false);
        let _unanswered = stage.expect_request(&mut turn)?;
        let label = &stage.ledger.items[call + 1].label;
        let when = format!("as the model is given {label}{}", while_held(hold.as_ref()));
        stage.kill(&mut turn, &when)?;
        stage.resume_twice()
    })
}

fn ctrl_c(trials: &mut Trials) -> Verdict {
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let _unfinished = stage.answer_in_part(&mut turn, Point::InText)?;
        interrupt(stage, &mut turn, "while the reply streams")
    })?;
    if !trials.agent.has_a_tool() {
        return Ok(());
    }
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let call = stage.enter_a_tool(&mut turn)?;
        stage.ledger.items[call].was_watched = true;
        let when = format!("while {} runs", stage.ledger.items[call].label);
        interrupt(stage, &mut turn, &when)
    })
}

fn interrupt(stage: &mut Stage, turn: &mut Turn, when: &str) -> Verdict {
    const OCCASION: Occasion = Occasion("-after-ctrl-c", "After Ctrl-C");
    stage.settle(turn, A_MOMENT);
    if !turn.child.process.interrupt() {
        return Err(Stop::NotMeasured(
            SkipReason::OutOfReach.because("the program cannot be sent Ctrl-C"),
        ));
    }
    stage.occasion = OCCASION;
    // It may stop, go on with the turn, or wait for what is being held.
    let ended = match stage.settle(turn, A_WHILE * 3) {
        Move::Request | Move::Exit => stage.finish(turn),
        Move::Met | Move::Hang => stage.end(turn, Outcome::CutShort),
    };
    stage.sandbox.let_time_pass();
    let then = if ended.status.is_none() { ", and a kill since it did not exit" } else { "" };
    stage.strike(FaultKind::Crash, OCCASION, format!("Ctrl-C {when}{then}"));
    stage.resume_twice()
}
