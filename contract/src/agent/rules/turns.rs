//! Turns that nothing disturbs.

use super::table::{Binding, rule};
use crate::Durability::Restart;
use crate::agent::flaw::{Flaw, Occasion};
use crate::agent::program::Entry;
use crate::agent::script::Calls;
use crate::agent::trial::Trials;
use crate::agent::wording::Prose;
use crate::harness::{Stop, Verdict};

pub(super) const PLAIN: &str = "plain turns";

pub(super) const RULES: &[Binding] = &[
    rule("host.turn-reply", plain)
        .shared_as(PLAIN)
        .only(|it| !is_about_tools(it))
        .measuring(Restart),
    rule("host.turn-tool", plain)
        .with_a_tool()
        .shared_as(PLAIN)
        .only(is_about_tools)
        .measuring(Restart),
    rule("agent.awkward-text", awkward_text).measuring(Restart),
    rule("agent.long-output", |trials| {
        let occasion = Occasion("-with-long-output", "With a long output");
        with_calls(trials, occasion, Calls { output: Prose::Long, ..Calls::ONE })
    })
    .with_a_tool()
    .measuring(Restart),
    rule("agent.parallel-calls", |trials| {
        let occasion = Occasion("-with-parallel-calls", "With parallel calls");
        with_calls(trials, occasion, Calls { count: 3, text: Some(Prose::Plain), ..Calls::ONE })
    })
    .with_a_tool()
    .measuring(Restart),
];

fn is_about_tools(flaw: Flaw) -> bool {
    use sessionproof_model_server::RefusalKind::EmptyMessage;
    match flaw {
        Flaw::Refused(kind) => kind != EmptyMessage,
        _ => matches!(
            flaw,
            Flaw::ToolHistoryLost
                | Flaw::CallLost
                | Flaw::ResultLost
                | Flaw::RanTwice
                | Flaw::ToldNeverRan
        ),
    }
}

/// The base ends with the first resume.
fn plain(trials: &mut Trials) -> Verdict {
    let base = trials.base_as_it_is()?;
    trials.keep(base.found.clone());
    trials.play(|stage| stage.resume(1))
}

fn awkward_text(trials: &mut Trials) -> Verdict {
    trials.play(|stage| {
        stage.occasion = Occasion("-with-awkward-text", "With awkward text");
        let mut turn = stage.begin(Entry::Resume, Prose::Awkward)?;
        if stage.agent.has_a_tool() {
            stage.call(&mut turn, Calls { output: Prose::Binary, ..Calls::ONE })?;
        }
        if let Some(exchange) = stage.request(&mut turn) {
            stage.answer(&mut turn, exchange, Prose::Awkward);
        }
        let ended = stage.finish(&mut turn);
        stage.resume_twice()?;
        taken(ended.is_acknowledged)
    })
}

fn with_calls(trials: &mut Trials, occasion: Occasion, calls: Calls) -> Verdict {
    trials.play(|stage| {
        stage.occasion = occasion;
        let mut turn = stage.begin(Entry::Resume, Prose::Plain)?;
        let calls = stage.call(&mut turn, calls)?;
        let ended = stage.finish(&mut turn);
        stage.resume_twice()?;
        taken(ended.is_acknowledged && calls.iter().all(|it| stage.has_started(*it)))
    })
}

/// A program may turn such a turn down.
fn taken(was_played_in_full: bool) -> Verdict {
    if was_played_in_full {
        Ok(())
    } else {
        Err(Stop::unexercised("the program did not go through with such a turn"))
    }
}
