//! Whether the turns so far went as they do on the framework's in-memory store.
//!
//! After a crash within a turn, the framework may repeat work or end otherwise on any store. To tell
//! that from a store's fault, the turn is rehearsed with a stop before each of its writes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::course::{Course, Effect, Kill, Played, TurnRequest};
use super::declared::Scenario;
use crate::sync::Locked;

/// A turn that writes more is rehearsed only this far.
const MOST_WRITES: usize = 2_000;

/// A scenario with its rehearsals.
#[derive(Debug)]
pub(crate) struct Script {
    pub scenario: Scenario,
    pub uninterrupted: Arc<Course>,
    killed: Mutex<HashMap<Kill, Arc<Course>>>,
}

/// What must hold after a crash within a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Demand {
    /// Nothing happens that does not happen on the in-memory store too.
    AsOnAnyStore,
    SameOutcome,
    EffectsOnce,
    ApprovalsOnce,
}

/// The turns that one place has seen.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    pub script: Arc<Script>,
    pub demand: Demand,
    played: Vec<Arc<Played>>,
    /// The turn that a crash cut short, with its effects until then.
    cut: Option<(usize, Vec<Effect>)>,
}

/// How the latest turn went wrong.
#[derive(Debug)]
pub(crate) enum Deviation {
    /// It saw something else than this, or only one of the two failed.
    Outcome(Played),
    /// The effect has happened so many times, and so many were due.
    Count { effect: Effect, got: usize, due: usize },
}

impl Script {
    pub fn new(scenario: Scenario, uninterrupted: Course) -> Self {
        Self { scenario, uninterrupted: Arc::new(uninterrupted), killed: Mutex::default() }
    }

    /// The first rehearsal with a stop in this turn that is `wanted`. Each is made when it is needed.
    fn find<E>(
        &self,
        turn: usize,
        rehearse: &impl Fn(Kill) -> Result<Course, E>,
        mut wanted: impl FnMut(&Arc<Course>) -> bool,
    ) -> Result<bool, E> {
        for kill in (0..MOST_WRITES).map(|writes| Kill { turn, writes }) {
            let known = self.killed.locked().get(&kill).cloned();
            let course = known.map_or_else(|| rehearse(kill).map(Arc::new), Ok)?;
            self.killed.locked().insert(kill, Arc::clone(&course));
            if wanted(&course) {
                return Ok(true);
            } else if !course.stopped {
                break;
            }
        }
        Ok(false)
    }
}

impl Progress {
    pub fn new(script: Arc<Script>, demand: Demand) -> Self {
        Self { script, demand, played: Vec::new(), cut: None }
    }

    pub fn turns_left(&self) -> usize {
        let has_failed = self.played.last().is_some_and(|it| it.error.is_some());
        if has_failed { 0 } else { self.script.scenario.turns.len() - self.played.len() }
    }

    /// The next turn, and how a history shows it.
    pub fn next(&self) -> Option<(TurnRequest, String)> {
        let (scenario, turn) = (&self.script.scenario, self.played.len());
        let text = scenario.turns.get(turn).filter(|_| self.turns_left() > 0)?;
        let request = TurnRequest {
            scenario: scenario.name.clone(),
            turn,
            carry: self.played.last().map(|it| it.carry.clone()).unwrap_or_default(),
            resume: self.cut.as_ref().is_some_and(|(cut, _)| *cut == turn),
            crashed: self.cut.is_some(),
        };
        let text = if request.resume { format!("resume: {text}") } else { text.clone() };
        Some((request, text))
    }

    /// The same, after a crash in the next turn, which had these effects.
    pub fn cut_short(&self, effects: &[Effect]) -> Self {
        Self { cut: Some((self.played.len(), effects.to_vec())), ..self.clone() }
    }

    pub fn add(&mut self, played: Played) {
        self.played.push(Arc::new(played));
    }

    pub fn latest(&self) -> (usize, &Played) {
        (self.played.len() - 1, &self.played[self.played.len() - 1])
    }

    /// Judges the latest turn. A deviation comes with whether the framework shows it on any store.
    pub fn judge<E>(
        &self,
        rehearse: &impl Fn(Kill) -> Result<Course, E>,
    ) -> Result<Option<(Deviation, bool)>, E> {
        let ideal = &self.script.uninterrupted;
        let due = || Deviation::Outcome(ideal.turns[self.latest().0].clone());
        let ends_as_due = self.agreement(ideal).is_none();
        let Some((turn, before)) = &self.cut else {
            let deviation = if ends_as_due { self.miscounts().next() } else { Some(due()) };
            return Ok(deviation.map(|it| (it, false)));
        };
        let is_for_the_store = self.demand == Demand::AsOnAnyStore;
        if !ends_as_due && (is_for_the_store || self.demand == Demand::SameOutcome) {
            let mut closest = (self.agreement(ideal), Arc::clone(ideal));
            let is_usual = self.script.find(*turn, rehearse, |course| {
                let agreement = self.agreement(course);
                if agreement > closest.0 {
                    closest = (agreement, Arc::clone(course));
                }
                agreement.is_none()
            })?;
            if !is_for_the_store {
                return Ok(Some((due(), is_usual)));
            } else if !is_usual {
                let closest = closest.1.turns.get(self.latest().0).cloned();
                return Ok(Some((closest.map_or_else(due, Deviation::Outcome), false)));
            }
        }
        for deviation in self.miscounts() {
            let Deviation::Count { effect, got, due } = &deviation else { continue };
            let own = if effect.approval { Demand::ApprovalsOnce } else { Demand::EffectsOnce };
            // An effect just before the crash may have gone unreported, so too few prove nothing.
            if got < due || !(is_for_the_store || self.demand == own) {
                continue;
            }
            let is_usual = self.script.find(*turn, rehearse, |course| {
                let later = course.turns.iter().take(self.played.len()).flat_map(|it| &it.effects);
                let is_as_late =
                    before.iter().all(|it| it.count_in(&course.before) >= it.count_in(before));
                is_as_late && effect.count_in(later) >= got - effect.count_in(before)
            })?;
            if !(is_usual && is_for_the_store) {
                return Ok(Some((deviation, is_usual)));
            }
        }
        Ok(None)
    }

    /// How many turns, and then rows, are as in this course. None if all are.
    fn agreement(&self, course: &Course) -> Option<(usize, usize)> {
        self.played.iter().enumerate().find_map(|(at, own)| match course.turns.get(at) {
            Some(due) if own.ends_like(due) => None,
            Some(due) => {
                Some((at, own.rows.iter().zip(&due.rows).take_while(|(a, b)| a == b).count()))
            }
            None => Some((at, 0)),
        })
    }

    /// Each effect that has happened another number of times than in an uninterrupted run.
    fn miscounts(&self) -> impl Iterator<Item = Deviation> {
        let before = self.cut.iter().flat_map(|(_, effects)| effects);
        let own = before.chain(self.played.iter().flat_map(|it| &it.effects));
        let ideal = self.script.uninterrupted.turns.iter().take(self.played.len());
        let ideal = ideal.flat_map(|it| &it.effects);
        own.clone().chain(ideal.clone()).filter_map(move |effect| {
            let (got, due) = (effect.count_in(own.clone()), effect.count_in(ideal.clone()));
            (got != due).then(|| Deviation::Count { effect: effect.clone(), got, due })
        })
    }
}
