//! A model that breaks off, or asks to be tried again.

use sessionproof_model_server::{HttpError, Point};

use super::table::{Binding, rule};
use crate::agent::flaw::Occasion;
use crate::agent::program::Entry;
use crate::agent::script::Calls;
use crate::agent::stage::{Stage, Turn};
use crate::agent::trial::Trials;
use crate::agent::wording::Prose;
use crate::harness::Verdict;
use crate::history::FaultKind;

pub(super) const RULES: &[Binding] = &[
    rule("agent.broken-stream", |trials| {
        broken(trials, Point::InText, false)?;
        broken(trials, Point::Start, true)?;
        if trials.run.settings.thorough {
            broken(trials, Point::InText, true)?;
            broken(trials, Point::Start, false)?;
        }
        Ok(())
    }),
    rule("agent.broken-call", |trials| {
        broken(trials, Point::InArguments(0), true)?;
        broken(trials, Point::InArguments(0), false)
    })
    .with_a_tool(),
    rule("agent.retried-request", |trials| {
        turned_away(trials, HttpError::RateLimit, false)?;
        turned_away(trials, HttpError::Internal, true)
    }),
];

/// With `is_clean`, HTTP shows no error, as when a proxy gives up.
fn broken(trials: &mut Trials, point: Point, is_clean: bool) -> Verdict {
    const OCCASION: Occasion = Occasion("-after-broken-stream", "After a broken stream");
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let reply = stage.answer_in_part(&mut turn, point)?;
        stage.occasion = OCCASION;
        turn.told
            .push(if is_clean { "the stream ends" } else { "the connection is cut" }.to_owned());
        if is_clean {
            reply.end_early()
        } else {
            reply.cut()
        }
        if matches!(point, Point::InArguments(_))
            && let Some(retry) = stage.request(&mut turn)
        {
            stage.ask_for(&mut turn, retry, Calls::ONE)?;
        }
        carry_on(stage, &mut turn)
    })
}

fn turned_away(trials: &mut Trials, error: HttpError, after_a_tool: bool) -> Verdict {
    trials.play(|stage| {
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        if after_a_tool {
            stage.call_if_it_can(&mut turn)?;
        }
        stage.expect_request(&mut turn)?.fail(error);
        stage.occasion = Occasion("-after-model-error", "After an error from the model");
        turn.told.push(
            if error == HttpError::RateLimit { "status 429" } else { "status 500" }.to_owned(),
        );
        carry_on(stage, &mut turn)
    })
}

/// The program may try again or give up. One that backs off for too long is killed.
fn carry_on(stage: &mut Stage, turn: &mut Turn) -> Verdict {
    if stage.finish(turn).status.is_none() {
        stage.sandbox.let_time_pass();
        stage.history.fault(FaultKind::Crash, "killed at the time limit");
    }
    stage.resume_twice()
}
