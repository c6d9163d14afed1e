//! The error of a run that gave no report.

/// The suite could not run: a file is malformed, an adapter does not start, or scratch space fails.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", crate::text::printable(.0))]
pub struct CannotRun(pub(super) String);
