//! Why a rule was not judged.

use std::fmt;

use sessionproof_faults::NotMeasured;

use crate::store::named;

/// How the detail of a rule that was not measured starts.
pub(super) const NOT_MEASURED: &str = "not measured: ";

named! {
    /// The kind of reason for which a rule was skipped.
    SkipReason, "a reason for a skip" {
        /// The rule needs something that the store does not claim.
        Unclaimed = "unclaimed",
        /// The rule is only part of a thorough run.
        NeedsThorough = "needs-thorough",
        /// The rule needs an input that the run was not given, such as a corpus.
        NeedsInput = "needs-input",
        /// This machine cannot trace a process.
        CannotTrace = "cannot-trace",
        /// The harness cannot see the data, or cannot start the store in another process.
        OutOfReach = "out-of-reach",
        /// The store did something to its files that the disk model does not cover.
        Unmodelled = "unmodelled",
        /// The rule ran, and never met the situation that it is about.
        Unexercised = "unexercised",
        /// The store cannot connect, commit and read at all, as another rule's failure shows.
        StoreFails = "store-fails",
        /// The run's budget ended before the rule did.
        OutOfTime = "out-of-time",
    }
}

impl SkipReason {
    /// Whether the claims and the options allowed the rule, and it still could not be judged.
    pub fn is_not_measured(self) -> bool {
        !matches!(self, Self::Unclaimed | Self::NeedsThorough | Self::NeedsInput)
    }

    pub(crate) fn because(self, text: impl Into<String>) -> Skip {
        Skip { reason: self, text: text.into(), untraced: false }
    }
}

/// It displays as a result's `detail`.
#[derive(Clone, Debug)]
pub(crate) struct Skip {
    pub reason: SkipReason,
    pub text: String,
    /// The harness could not follow what the store does to its files, though no option kept it from that.
    pub untraced: bool,
}

impl Skip {
    pub fn untraced(self) -> Self {
        Self { untraced: true, ..self }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.reason.is_not_measured() { NOT_MEASURED } else { "" };
        write!(f, "{prefix}{}", self.text)
    }
}

impl From<NotMeasured> for Skip {
    fn from(cause: NotMeasured) -> Self {
        let reason = match cause {
            NotMeasured::NotLinux | NotMeasured::CannotTrace(_) => SkipReason::CannotTrace,
            NotMeasured::NoActivity | NotMeasured::Unreadable(_) => SkipReason::OutOfReach,
            _ => SkipReason::Unmodelled,
        };
        reason.because(cause.to_string()).untraced()
    }
}
