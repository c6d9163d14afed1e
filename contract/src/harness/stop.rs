//! The ways a rule ends without passing.

use std::sync::Arc;

use sessionproof_faults::CrashState;

use crate::history::{
    Circumstance, Difference, Entry, FaultKind, History, Outcome, Request, Signature, Step, Wrong,
    happenings,
};
use crate::report::{Diagnosis, Evidence, Harm, Skip, SkipReason};
use crate::store::Breakdown;
use crate::text::{sentence, shortened};
use crate::{Durability, Error, ErrorKind};

pub(crate) type Verdict<T = ()> = Result<T, Stop>;

#[derive(Debug)]
pub(crate) enum Stop {
    /// The subject broke the rule.
    Fail(Box<Failure>),
    /// The rule could not be judged, for this reason. It never counts as a pass.
    NotMeasured(Skip),
    /// The harness cannot go on, through no fault of the subject.
    Trouble(String),
}

#[derive(Debug, Default)]
pub(crate) struct Failure {
    /// Up to the step that went wrong.
    pub history: Vec<Entry>,
    pub wrong: Wrong,
    pub rows: Difference,
    /// Set once the history has been reduced to what it needs.
    pub reduced: Option<Signature>,
    /// All that is known beside the history.
    pub evidence: Evidence,
    /// The crash state that the store did not recover from.
    pub crash: Option<Arc<CrashState>>,
    /// The rule's failures for other causes.
    pub further: Vec<Failure>,
    /// The cause, provided that the history passes without its injected fault.
    pub suspicion: Option<Diagnosis>,
    /// The line of the step that failed, in a Markdown rule.
    pub line: Option<usize>,
    /// The subject gave no answer at all.
    pub breakdown: Option<Breakdown>,
    /// It did not happen again when it was repeated.
    pub intermittent: bool,
    /// On a crash state: the lowest level that promises to survive that crash.
    pub survival_tested: Option<Durability>,
}

impl Failure {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.history.iter().filter_map(|it| it.event.step())
    }

    pub fn last_step(&self) -> Option<&Step> {
        self.steps().next_back()
    }

    pub fn has_fault(&self, kind: FaultKind) -> bool {
        self.history.iter().any(|it| it.event.fault() == Some(kind))
    }

    pub fn signature(&self) -> Signature {
        self.reduced.clone().unwrap_or_else(|| Signature::of(&self.history, self.wrong))
    }

    /// A turn cannot be cut down, so its scenario is all that tells one fault from another, unless
    /// the store raised an error at a known line.
    pub fn sign_for_a_scenario(&mut self, scenario: &str, is_on_any_store: bool) {
        let mut signature = Signature::of(&self.history, self.wrong);
        (signature.operation, signature.is_particular) = (Some("turn"), false);
        let is_restarted = self.history.iter().any(|it| it.event.is_a_restart());
        signature.circumstances.extend(is_restarted.then_some(Circumstance::NewProcess));
        signature.circumstances.extend(is_on_any_store.then_some(Circumstance::AnyStore));
        let scenario = Circumstance::Scenario(scenario.to_owned());
        signature.circumstances.extend(self.evidence.raised_at.is_none().then_some(scenario));
        self.reduced = Some(signature);
    }

    /// How a known-failures file names it.
    pub fn id(&self) -> String {
        self.evidence.diagnosis.as_ref().map_or_else(|| self.signature().id(), |it| it.id.clone())
    }

    /// The failure as a report shows it.
    pub fn evidence(&self, rule: &str) -> Evidence {
        let signature = self.signature();
        let (title, site) = match &self.evidence.diagnosis {
            Some(it) => (Some(it.title.clone()), it.key().1.map(str::to_owned)),
            None if signature.is_particular => (signature.title(), Some(rule.to_owned())),
            None => {
                let parts = signature.particulars().chain(self.evidence.raised_at.as_deref());
                (signature.title(), parts.map(str::to_owned).reduce(|all, it| all + " " + &it))
            }
        };
        let history = happenings(&self.history);
        let indirect = self.evidence.diagnosis.is_none()
            && matches!(self.wrong, Wrong::Error(_) | Wrong::NoAnswer | Wrong::Unexpected);
        Evidence { id: self.id(), title, site, history, indirect, ..self.evidence.clone() }
    }
}

impl History {
    /// Fails for something that only the rule demands. `id` tells it from the rule's other demands.
    pub fn fail(&self, id: &'static str, explanation: impl Into<String>) -> Stop {
        self.ending_in(Wrong::Demand(id), explanation)
    }

    fn ending_in(&self, wrong: Wrong, explanation: impl Into<String>) -> Stop {
        let evidence = Evidence { explanation: explanation.into(), ..Evidence::default() };
        Stop::Fail(Box::new(Failure {
            history: self.entries(),
            wrong,
            evidence,
            ..Failure::default()
        }))
    }

    /// Fails, for the answer to the latest step.
    pub fn wrong_answer(&self, wrong: Wrong, explanation: impl Into<String>) -> Stop {
        let stop = self.ending_in(wrong, explanation);
        stop.amend(|failure| failure.evidence.exhibits.transcript = self.transcript())
    }

    /// Records a step that got no answer at all, and fails.
    pub fn broke_down(&self, text: &str, request: Request, error: &Error) -> Stop {
        // None of the store's code has run.
        if error.breakdown() == Some(Breakdown::NotStarted) {
            return Stop::Trouble(error.message().to_owned());
        }
        self.request(text, request, Outcome::NoAnswer);
        let stop = self.ending_in(Wrong::NoAnswer, sentence(error.message()));
        stop.amend(|failure| failure.breakdown = error.breakdown())
    }

    /// Records a step that had to succeed, and fails.
    pub fn failed(&self, text: &str, request: Request, error: &Error) -> Stop {
        if error.breakdown().is_some() {
            return self.broke_down(text, request, error);
        }
        self.request(text, request, Outcome::Error(error.kind()));
        let explanation = format!("Expected ok. {}", said(error));
        self.wrong_answer(Wrong::Error(error.kind()), explanation).raised(error)
    }
}

/// A store's own words about an error.
pub(crate) fn said(error: &Error) -> String {
    if error.wrong_answer().is_some() {
        return shortened(error.message(), 600);
    }
    let retried =
        if error.kind() == ErrorKind::Busy { ", however often it was retried" } else { "" };
    format!("The store said{retried}: {}", shortened(&error.to_string(), 400))
}

impl Stop {
    /// The rule ran, but never met the situation that it is about.
    pub fn unexercised(reason: impl Into<String>) -> Self {
        Self::NotMeasured(SkipReason::Unexercised.because(reason))
    }

    pub fn is_not_measured(&self) -> bool {
        matches!(self, Self::NotMeasured(..))
    }

    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Fail(_))
    }

    /// Marks a failure that was seen once, and did not happen again when it was repeated.
    pub fn intermittent(self) -> Self {
        self.amend(|failure| failure.intermittent = true)
    }

    pub fn is_intermittent(&self) -> bool {
        self.failure().is_some_and(|it| it.intermittent)
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Fail(failure) = self { Some(failure) } else { None }
    }

    /// Says what was wrong.
    pub fn because(self, wrong: Wrong) -> Self {
        self.amend(|failure| failure.wrong = wrong)
    }

    /// Adds a failure that has another cause.
    pub fn and(self, other: Self) -> Self {
        let Self::Fail(other) = other else { return self };
        self.amend(|it| it.further.push(*other))
    }

    /// Adds the exception behind a store's error, if its adapter told of one.
    pub fn raised(self, error: &Error) -> Self {
        self.amend(|failure| {
            let exception = error.exception().cloned().unwrap_or_default();
            (failure.evidence.stack, failure.evidence.raised_at) = exception;
        })
    }

    /// Changes a failure, and leaves any other stop alone.
    pub fn amend(mut self, change: impl FnOnce(&mut Failure)) -> Self {
        if let Self::Fail(failure) = &mut self {
            change(failure);
        }
        self
    }

    /// Adds a paragraph to a failure's explanation.
    pub fn explained(self, more: impl AsRef<str>) -> Self {
        self.amend(|failure| failure.evidence.explain(more.as_ref()))
    }

    pub fn breakdown(&self) -> Option<Breakdown> {
        self.failure()?.breakdown
    }

    /// Whether each repeat would take the whole time limit.
    pub fn is_hang(&self) -> bool {
        self.breakdown() == Some(Breakdown::TimedOut)
    }

    /// The kind of error that the last step ended in.
    pub fn error(&self) -> Option<ErrorKind> {
        let Outcome::Error(kind) = self.failure()?.last_step()?.outcome else { return None };
        Some(kind)
    }

    /// Whether the last step gave an error or no answer, and not a wrong one.
    pub fn ends_in_an_error(&self) -> bool {
        self.breakdown().is_some() || self.error().is_some()
    }

    /// Whether a call failed outright, or its process did. Nothing excuses an answer that is wrong.
    pub fn is_a_failed_call(&self) -> bool {
        matches!(self.breakdown(), Some(Breakdown::Exited | Breakdown::Panicked))
            || matches!(self.error(), Some(ErrorKind::Io | ErrorKind::Busy))
    }

    /// Whether it is no failure, or one that takes long to repeat.
    pub fn is_costly(&self) -> bool {
        !self.is_failure() || self.is_hang() || self.error() == Some(ErrorKind::Busy)
    }

    /// Whether both are failures, in which the same operation is wrong in the same way.
    pub fn shows_like(&self, other: &Self) -> bool {
        let both = self.failure().zip(other.failure());
        both.is_some_and(|(one, other)| one.signature().shows_like(&other.signature()))
    }

    pub fn harm(&self) -> Harm {
        self.failure().map(|it| it.evidence.harm).unwrap_or_default()
    }
}

impl From<sessionproof_faults::NotMeasured> for Stop {
    fn from(reason: sessionproof_faults::NotMeasured) -> Self {
        match reason {
            sessionproof_faults::NotMeasured::Obstructed(cause) => Self::Trouble(cause),
            reason => Self::NotMeasured(reason.into()),
        }
    }
}

/// The harness's own I/O failed.
impl From<std::io::Error> for Stop {
    fn from(cause: std::io::Error) -> Self {
        Self::Trouble(format!("cannot use the scratch folder: {cause}"))
    }
}
