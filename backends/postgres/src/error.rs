//! PostgreSQL's errors as refusals and unknown outcomes.

use std::error::Error as _;

use postgres::error::SqlState;
use sessionproof_core::{Error, ErrorKind};

/// An error from before `COMMIT`, so the transaction will be rolled back.
pub(crate) fn failed(cause: postgres::Error) -> Error {
    let kind = match cause.code() {
        Some(&(SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED)) => ErrorKind::Busy,
        Some(&(SqlState::DATA_CORRUPTED | SqlState::INDEX_CORRUPTED)) => ErrorKind::Corrupt,
        Some(&SqlState::PROGRAM_LIMIT_EXCEEDED) => ErrorKind::Invalid,
        Some(&SqlState::DEPENDENT_OBJECTS_STILL_EXIST) => ErrorKind::Conflict,
        _ => ErrorKind::Io,
    };
    Error::new(kind, describe(&cause))
}

/// An error from `COMMIT`, which may have reached the disk all the same.
pub(crate) fn commit_failed(cause: postgres::Error) -> Error {
    Error::io(describe(&cause))
}

/// The server's own words are left out: they quote the user and database, where a slip in the
/// URL may have put the password.
pub(crate) fn connect_failed(cause: postgres::Error) -> Error {
    let (kind, reason) = match cause.code() {
        None => (ErrorKind::Io, describe(&cause)),
        Some(&SqlState::TOO_MANY_CONNECTIONS) => {
            (ErrorKind::Busy, "the server has too many connections".into())
        }
        Some(&SqlState::CANNOT_CONNECT_NOW) => {
            (ErrorKind::Busy, "the server is starting or stopping".into())
        }
        Some(&SqlState::INVALID_PASSWORD) => {
            (ErrorKind::Io, "the user name or password is wrong".into())
        }
        Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => (
            ErrorKind::Io,
            "the server does not admit this user from here, or only with sslmode=require".into(),
        ),
        Some(&SqlState::INVALID_CATALOG_NAME) => {
            (ErrorKind::Io, "the database does not exist".into())
        }
        Some(state) => (
            ErrorKind::Io,
            format!("the server refused with SQLSTATE {}; see its log", state.code()),
        ),
    };
    Error::new(kind, format!("cannot connect to PostgreSQL: {reason}"))
}

fn describe(cause: &postgres::Error) -> String {
    match (cause.as_db_error(), cause.source()) {
        (Some(refusal), _) => refusal.to_string(),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    }
}
