//! SQLite's errors as refusals and unknown outcomes.

use rusqlite::ErrorCode;
use sessionproof_core::{Error, ErrorKind};

/// An error from before `COMMIT`, so the transaction will be rolled back.
pub(crate) fn failed(cause: rusqlite::Error) -> Error {
    let kind = match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => ErrorKind::Busy,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => ErrorKind::Corrupt,
        Some(ErrorCode::TooBig) => ErrorKind::Invalid,
        _ => ErrorKind::Io,
    };
    Error::new(kind, cause)
}

/// An error from `COMMIT`. Only a lock that was never taken proves that nothing was committed.
pub(crate) fn commit_failed(cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Error::new(ErrorKind::Busy, cause),
        _ => Error::io(cause),
    }
}
