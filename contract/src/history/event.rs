//! One thing that happens in a history.

use std::sync::Arc;

use crate::layer::Call;
use crate::spec::Action;
use crate::{ErrorKind, Result};

#[derive(Clone, Debug)]
pub(crate) enum Event {
    Step(Step),
    /// The client goes on with another connection.
    Reconnection(Action),
    /// A fault, with its particulars. One that strikes within the next step has none.
    Fault(FaultKind, String),
    /// Anything else that the harness did between steps.
    Note(String),
}

/// A request, and how it ended.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// As the rule spells it.
    pub text: String,
    pub request: Request,
    pub outcome: Outcome,
    /// None unless it was part of a race.
    pub span: Option<Span>,
}

/// Which client of a race made a request, and between which ticks of the race's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub client: usize,
    pub began: u64,
    pub ended: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Request {
    Connect,
    Call(Arc<Call>),
    /// Every read of every session.
    Audit,
    /// A call of a host, or one that its rule judges without the model.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Ok,
    Error(ErrorKind),
    /// It returned other rows than were due.
    Differs,
    /// The process died first, so its effect is unknown.
    CutShort,
    /// It hung, panicked or broke the protocol.
    NoAnswer,
    /// It goes on while later steps are made.
    Started,
    /// The host made this request of the harness.
    Received,
    /// An agent program ended with this status, which is not 0.
    #[cfg(feature = "agent")]
    Exited(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FaultKind {
    Crash,
    PowerLoss,
    FailedCall,
    FailedRead,
    KilledPeer,
    Race,
    BrokenLink,
    KilledServer,
    TornTail,
    Damage,
    WrongKey,
    Age,
    Upgrade,
}

impl Request {
    pub fn of(call: &Call) -> Self {
        Self::Call(Arc::new(call.clone()))
    }

    pub fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    pub fn is_disconnect(&self) -> bool {
        matches!(self.call(), Some(Call::Disconnect {}))
    }
}

impl Outcome {
    pub fn of<T>(result: &Result<T>) -> Self {
        match result {
            Ok(_) => Self::Ok,
            Err(error) if error.wrong_answer().is_some() => Self::Differs,
            Err(error) => Self::Error(error.kind()),
        }
    }
}

impl Event {
    pub fn step(&self) -> Option<&Step> {
        if let Self::Step(step) = self { Some(step) } else { None }
    }

    pub fn is_a_restart(&self) -> bool {
        matches!(self, Self::Reconnection(Action::Restart))
    }

    pub fn fault(&self) -> Option<FaultKind> {
        if let Self::Fault(kind, _) = self { Some(*kind) } else { None }
    }
}
