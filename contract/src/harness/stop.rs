//! The ways a rule ends without passing.

use crate::Durability;
use crate::report::{Diagnosis, Evidence, Skip, SkipReason};
use crate::store::Breakdown;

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
    pub evidence: Evidence,
    /// The rule's failures for other causes.
    pub further: Vec<Evidence>,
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

impl Stop {
    /// The rule ran, but never met the situation that it is about.
    pub fn unexercised(reason: impl Into<String>) -> Self {
        Self::NotMeasured(SkipReason::Unexercised.because(reason))
    }

    pub fn is_not_measured(&self) -> bool {
        matches!(self, Self::NotMeasured(..))
    }

    /// Marks a failure that was seen once, and did not happen again when it was repeated.
    pub fn intermittent(self) -> Self {
        self.amend(|failure| failure.intermittent = true)
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Fail(failure) = self { Some(failure) } else { None }
    }

    /// Adds a failure that has another cause.
    pub fn and(self, other: Self) -> Self {
        self.amend(|it| it.further.extend(other.failure().map(|it| it.evidence.clone())))
    }

    /// Adds the exception behind a store's error, if its adapter told of one.
    pub fn raised(self, error: &crate::Error) -> Self {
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
