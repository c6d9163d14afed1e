//! Playing a scenario's turns, and having each judged.

use super::state::Executor;
use crate::harness::{Context, Stop, Verdict, said};
use crate::history::{Outcome, Request, Wrong};
use crate::report::SkipReason;
use crate::scenario::{Course, Deviation, Kill, Played, Progress};
use crate::text::shortened;

const ON_ANY_STORE: &str =
    "The framework does the same on its own in-memory store, so the store is not at fault.";
const ON_THIS_STORE: &str =
    "On the framework's own in-memory store, no crash at that point does this.";

impl Executor<'_> {
    pub(super) fn turn(&mut self) -> Verdict {
        let Some(mut progress) = self.driver.known.scenario.clone() else { return Ok(()) };
        let Some((request, text)) = progress.next() else { return Ok(()) };
        self.driver.known.scenario = Some(progress.cut_short(&[]));
        self.mark_request(&text, Request::Other);
        let (result, effects) = self.driver.link.try_turn(&request)?;
        for (at, effect) in effects.iter().enumerate() {
            self.driver.known.scenario = Some(progress.cut_short(&effects[..=at]));
            self.mark_effect(effect);
        }
        if !self.has_survived(&text, Request::Other, &result)? {
            return Ok(());
        }
        let played = match &result {
            Ok(Played { skip: Some(reason), .. }) => {
                return Err(Stop::NotMeasured(
                    SkipReason::Unclaimed.because(shortened(reason, 200)),
                ));
            }
            Ok(played) => played.clone(),
            Err(error) => Played { error: Some(error.to_string()), ..Played::default() },
        };
        progress.add(Played { effects, ..played });
        let (cx, history) = (self.cx(), self.driver.link.history.clone());
        let judged = progress.judge(&|kill| rehearse(cx, &request.scenario, Some(kill)))?;
        let Some((deviation, is_usual)) = judged else {
            history.step(&text, Outcome::of(&result));
            self.driver.known.scenario = Some(progress);
            self.mark_answer(Outcome::of(&result));
            return Ok(());
        };
        let stop = match (&result, &deviation) {
            (Err(error), _) if error.wrong_answer().is_some() => {
                history.step(&text, Outcome::Differs);
                history.wrong_answer(Wrong::of_error(error), said(error))
            }
            (Err(error), _) => history.failed(&text, Request::Other, error),
            (Ok(_), _) => {
                is_repeatable(cx, &progress)?;
                history.step(&text, Outcome::Differs);
                let (wrong, explanation) = described(&progress, &deviation);
                history.wrong_answer(wrong, explanation)
            }
        };
        let blame = if is_usual { ON_ANY_STORE } else { ON_THIS_STORE };
        let stop = if request.crashed { stop.explained(blame) } else { stop };
        Err(stop.amend(|it| it.sign_for_a_scenario(&request.scenario, is_usual)))
    }

    pub(super) fn hand_over(&mut self) -> Verdict {
        let (cx, progress) = (self.cx(), self.driver.known.scenario.as_ref());
        // To import a framework takes longer than a whole scenario does.
        let process = match progress.filter(|_| !cx.run.settings.thorough) {
            Some(progress) => cx.several_processes(progress.latest().0 + 1)?.pop(),
            None => None,
        };
        self.driver.restart_in(process.map_or_else(|| cx.new_process(), Ok)?)
    }
}

/// Plays a whole scenario on the framework's in-memory store.
pub(crate) fn rehearse(cx: &Context, scenario: &str, kill: Option<Kill>) -> Verdict<Course> {
    cx.transport()?.adapter()?.rehearse(scenario, kill).map_err(|error| {
        let cause = shortened(error.message(), 400);
        Stop::unexercised(format!("the adapter cannot rehearse the scenario: {cause}"))
    })
}

/// A scenario that differs from itself can accuse no one.
fn is_repeatable(cx: &Context, progress: &Progress) -> Verdict {
    let again = rehearse(cx, &progress.script.scenario.name, None)?;
    let pairs = again.turns.iter().zip(&progress.script.uninterrupted.turns);
    let differs = |(one, other): (&Played, &Played)| {
        let effect =
            one.effects.iter().find(|it| it.count_in(&one.effects) != it.count_in(&other.effects));
        let path = one.differences(other).first().map(|(path, _)| shortened(path, 200));
        path.or(effect.map(|it| format!("the {it}")))
    };
    pairs.into_iter().find_map(differs).map_or(Ok(()), |what| {
        Err(Stop::unexercised(format!(
            "{what} is not the same in two runs on the framework's in-memory store"
        )))
    })
}

fn described(progress: &Progress, deviation: &Deviation) -> (Wrong, String) {
    match deviation {
        Deviation::Outcome(Played { error: Some(error), .. }) => {
            (Wrong::Unexpected, format!("Expected it to fail: {}", shortened(error, 400)))
        }
        Deviation::Outcome(due) => {
            let differences = progress.latest().1.differences(due);
            let subject = subject_of(differences.first().map_or("", |(path, _)| path));
            let line = |(path, values): &(&str, [&str; 2])| {
                let [path, due, got] = [path, values[0], values[1]].map(|it| shortened(it, 200));
                format!("{path}: expected {due}, got {got}")
            };
            (Wrong::misread(&subject), differences.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        Deviation::Count { effect, got, due } => {
            let wrong = Wrong::Miscounted { is_approval: effect.approval, is_repeated: got > due };
            (wrong, format!("Expected the {effect} {}, and it came {}.", times(*due), times(*got)))
        }
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}

/// The last name in a path, apart from the arguments of a call.
fn subject_of(path: &str) -> String {
    let (call, rest) = path.split_once('(').unwrap_or((path, ""));
    let parts = [call, rest.rsplit_once(')').map_or("", |(_, within)| within)];
    let names =
        parts.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphabetic() && c != '_'));
    shortened(names.rev().find(|it| it.len() > 1).unwrap_or("outcome"), 60)
}
