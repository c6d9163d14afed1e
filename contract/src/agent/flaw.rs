//! What a program can get wrong, and on what occasion. Together they are a failure's cause.

use std::sync::Arc;

use sessionproof_faults::CrashState;
use sessionproof_model_server::RefusalKind;

use crate::harness::Failure;
use crate::history::{Entry, Wrong};
use crate::report::{Diagnosis, Evidence, Harm};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flaw {
    SessionReplaced,
    HistoryLost,
    /// Only tool calls or their results are missing from finished turns.
    ToolHistoryLost,
    DamagedRecordSkipped,
    HistoryDestroyed,
    Altered,
    Repeated,
    Reordered,
    Refused(RefusalKind),
    Malformed,
    CallLost,
    ResultLost,
    ToldNeverRan,
    RanTwice,
    Blocked,
    Hangs,
}

/// What had been done to the session: the end of a cause's id, and the start of its title.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Occasion(pub &'static str, pub &'static str);

impl Occasion {
    pub const PLAIN: Self = Self("", "On a plain resume");
    pub const KILL: Self = Self("-after-kill", "After a kill");
    pub const TORN_TAIL: Self = Self("-after-torn-tail", "After a torn write");
}

/// A flaw, as one trial showed it.
#[derive(Clone)]
pub(super) struct Found {
    pub flaw: Flaw,
    pub occasion: Occasion,
    pub history: Vec<Entry>,
    pub diff: Vec<String>,
    pub explanation: String,
    pub crash: Option<Arc<CrashState>>,
    pub diagnosis: Option<Diagnosis>,
}

impl Flaw {
    /// Whether something of a finished turn is missing from the request.
    pub fn is_a_loss(self) -> bool {
        use Flaw::{DamagedRecordSkipped, HistoryLost, SessionReplaced, ToolHistoryLost};
        matches!(self, SessionReplaced | HistoryLost | ToolHistoryLost | DamagedRecordSkipped)
    }

    fn words(self) -> (&'static str, &'static str) {
        use RefusalKind::{
            ArgumentsNotJson, CallWithoutResult, EmptyMessage, RepeatedId, ResultWithoutCall,
        };
        match self {
            Self::SessionReplaced => {
                ("session-replaced", "the session is replaced by an empty one")
            }
            Self::HistoryLost | Self::ToolHistoryLost => {
                ("history-lost", "finished turns are lost")
            }
            Self::DamagedRecordSkipped => {
                ("record-skipped", "the damaged record is skipped in silence")
            }
            Self::HistoryDestroyed => {
                ("history-destroyed", "records that were still whole are deleted")
            }
            Self::Altered => ("text-changed", "a text comes back changed"),
            Self::Repeated => ("history-repeated", "part of the history comes back twice"),
            Self::Reordered => ("history-reordered", "the history comes back in another order"),
            Self::Refused(CallWithoutResult) => {
                ("call-without-result", "the model is given a call that has no result")
            }
            Self::Refused(ResultWithoutCall) => {
                ("result-without-call", "the model is given a result that has no call")
            }
            Self::Refused(RepeatedId) => ("repeated-id", "the model is given one id twice"),
            Self::Refused(EmptyMessage) => ("empty-message", "the model is given an empty message"),
            Self::Refused(ArgumentsNotJson) => {
                ("arguments-not-json", "the model is given arguments that are not JSON")
            }
            Self::Malformed => ("malformed-request", "the request is malformed"),
            Self::CallLost => ("call-lost", "the session has no trace of a call that ran"),
            Self::ResultLost => ("result-lost", "a finished result is lost"),
            Self::ToldNeverRan => {
                ("call-told-as-never-run", "A call that ran is told to the model as never run.")
            }
            Self::RanTwice => ("tool-runs-twice", "A tool runs twice."),
            Self::Blocked => ("session-blocked", "the session cannot be resumed"),
            Self::Hangs => ("resume-hangs", "a resume hangs"),
        }
    }

    /// Where the flaw says more about it than the rule does.
    fn usual_cause(self) -> Option<&'static str> {
        Some(match self {
            Self::ToldNeverRan => {
                "recovery has one text for every open call. It should say that the outcome is unknown."
            }
            Self::RanTwice => "recovery replays the step from its last checkpoint.",
            Self::CallLost => {
                "the reply is stored after its tools or in the background, or an open call is dropped on loading."
            }
            Self::Refused(RefusalKind::CallWithoutResult) => {
                "nothing closes a call whose result is missing."
            }
            Self::Refused(RefusalKind::ResultWithoutCall) => {
                "a record is dropped, and those that depend on it are kept."
            }
            Self::HistoryDestroyed => "the program saves what it could read over the damaged file.",
            _ => return None,
        })
    }
}

impl Found {
    /// The id and the title of its cause. How a program treats an open call is the same on any occasion.
    pub fn cause(&self) -> (String, String) {
        let ((id, words), Occasion(suffix, when)) = (self.flaw.words(), self.occasion);
        match (&self.diagnosis, self.flaw) {
            (Some(diagnosis), _) => (diagnosis.id.clone(), diagnosis.title.clone()),
            (None, Flaw::ToldNeverRan | Flaw::RanTwice) => (id.to_owned(), words.to_owned()),
            (None, _) => (format!("{id}{suffix}"), format!("{when}, {words}.")),
        }
    }

    /// Whether the other is the same mistake, shown more plainly or at its root.
    pub fn follows_from(&self, other: &Self) -> bool {
        use RefusalKind::{CallWithoutResult, ResultWithoutCall};
        let is_a_gap =
            other.flaw.is_a_loss() || matches!(other.flaw, Flaw::CallLost | Flaw::ResultLost);
        match self.flaw {
            _ if (self.occasion, other.occasion) == (Occasion::TORN_TAIL, Occasion::KILL) => {
                self.flaw == other.flaw
            }
            _ if self.occasion != other.occasion => false,
            Flaw::Refused(CallWithoutResult | ResultWithoutCall) => {
                is_a_gap && self.diff.iter().any(|line| line.starts_with('-'))
            }
            Flaw::SessionReplaced | Flaw::DamagedRecordSkipped => other.flaw == Flaw::HistoryLost,
            _ => false,
        }
    }

    pub fn into_failure(self) -> Failure {
        let (id, title) = self.cause();
        let harm = match self.flaw {
            Flaw::CallLost | Flaw::ResultLost => Harm::LosesNewData,
            flaw if flaw.is_a_loss() || flaw == Flaw::HistoryDestroyed => Harm::LosesOldData,
            _ => Harm::Other,
        };
        let cause = self.flaw.usual_cause().filter(|_| self.diagnosis.is_none()).map(str::to_owned);
        let Self { history, diff, explanation, crash, diagnosis, .. } = self;
        let evidence =
            Evidence { diff, explanation, diagnosis, harm, cause, ..Evidence::default() };
        // A run has few causes.
        let wrong = Wrong::Named(id.leak(), title.leak());
        Failure { history, wrong, evidence, crash, ..Failure::default() }
    }
}
