//! The two kinds of failure: a refusal, and an unknown outcome.

use std::fmt;

/// The result of a store's operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Every kind but [`Io`](Self::Io) is a refusal: nothing changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The session does not exist.
    NotFound,
    /// The id is taken.
    AlreadyExists,
    /// The store will not take this id, payload or commit.
    Invalid,
    /// Another commit came first.
    Conflict,
    /// Someone else holds a lock. The harness tries again.
    Busy,
    /// Stored data is damaged.
    Corrupt,
    /// The store does not do this.
    Unsupported,
    /// Anything else. The operation may or may not have happened.
    Io,
}

impl ErrorKind {
    const NAMES: [(Self, &'static str); 8] = [
        (Self::NotFound, "not_found"),
        (Self::AlreadyExists, "already_exists"),
        (Self::Invalid, "invalid"),
        (Self::Conflict, "conflict"),
        (Self::Busy, "busy"),
        (Self::Corrupt, "corrupt"),
        (Self::Unsupported, "unsupported"),
        (Self::Io, "io"),
    ];

    /// The name used on the wire and in specs.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(kind, _)| *kind == self).map_or("io", |(_, name)| name)
    }

    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(kind, _)| *kind)
    }

    /// Whether an error of this kind promises that nothing changed.
    pub fn is_refusal(self) -> bool {
        self != Self::Io
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A failed operation. Rules look at the kind, never at the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}: {message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    breakdown: Option<Breakdown>,
    exception: Option<Box<Exception>>,
    /// The store did answer, and its adapter found this part of the answer wrong.
    wrong_answer: Option<Box<str>>,
}

/// The stack of an exception, and the `FILE:LINE` in the store that it came from.
type Exception = (Option<String>, Option<String>);

/// The store gave no answer at all. No rule tolerates this the way it may tolerate an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "it is no part of the API")]
pub enum Breakdown {
    /// The system would not start its process.
    NotStarted,
    Exited,
    Panicked,
    TimedOut,
    Garbled,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            breakdown: None,
            exception: None,
            wrong_answer: None,
        }
    }

    #[doc(hidden)]
    pub fn broken(breakdown: Breakdown, message: impl fmt::Display) -> Self {
        Self { breakdown: Some(breakdown), ..Self::io(message) }
    }

    #[doc(hidden)]
    pub fn breakdown(&self) -> Option<Breakdown> {
        self.breakdown
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_exception(self, exception: Exception) -> Self {
        Self { exception: exception.0.is_some().then(|| Box::new(exception)), ..self }
    }

    #[doc(hidden)]
    pub fn exception(&self) -> Option<&Exception> {
        self.exception.as_deref()
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_wrong_answer(self, subject: Option<String>) -> Self {
        Self { wrong_answer: subject.map(String::into_boxed_str), ..self }
    }

    #[doc(hidden)]
    pub fn wrong_answer(&self) -> Option<&str> {
        self.wrong_answer.as_deref()
    }

    /// An error that leaves the outcome unknown. Fits `map_err(Error::io)`.
    pub fn io(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, cause)
    }

    /// Why the operation failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Free text for people.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::io(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::io(cause)
    }
}
