//! The answering side of JSON-RPC, which the store and host protocols share.

use std::io::{self, BufRead, Write};

use serde_json::{Value as Json, json};

use super::protocol::LINE_LIMIT;
use crate::text::{Line, read_line};
use crate::{Error, ErrorKind};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
const CALL_FAILED: i32 = -32000;

/// An error, and the code that it is sent with.
pub(crate) struct Fault(pub i32, pub Error);

impl Fault {
    pub fn invalid(code: i32, cause: impl std::fmt::Display) -> Self {
        Self(code, Error::new(ErrorKind::Invalid, cause))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(CALL_FAILED, error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(cause: serde_json::Error) -> Self {
        Self::invalid(INVALID_PARAMS, cause)
    }
}

pub(crate) fn response(id: &Json, outcome: Result<Json, impl Into<Fault>>) -> Json {
    let mut response = json!({"jsonrpc": "2.0", "id": id});
    match outcome.map_err(Into::into) {
        Ok(result) => response["result"] = result,
        Err(Fault(code, error)) => {
            let data = json!({"kind": error.kind().name()});
            response["error"] = json!({"code": code, "message": error.message(), "data": data});
        }
    }
    response
}

/// The next line that is not blank, or none once the input has ended.
pub(crate) fn next_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    loop {
        match read_line(input, LINE_LIMIT)? {
            Line::Read(line) if line.trim_ascii().is_empty() => {}
            Line::Read(line) => return Ok(Some(line)),
            Line::TooLong => return Err(io::Error::other("a request is longer than 256 MiB")),
            Line::End => return Ok(None),
        }
    }
}

/// Keeps stdout for the protocol, and sends whatever else is printed to stderr.
#[cfg(unix)]
pub(crate) fn take_stdout() -> io::Result<impl Write + Send> {
    let protocol = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(std::fs::File::from(protocol))
}

#[cfg(not(unix))]
pub(crate) fn take_stdout() -> io::Result<impl Write + Send> {
    Ok(io::stdout())
}
