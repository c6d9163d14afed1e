//! Any [`Backend`] as an adapter.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::message::{self, Greeting};
use super::{LINE_LIMIT, VERSION};
use crate::layer::Call;
use crate::text::{Line, read_line};
use crate::{Backend, Error, ErrorKind, Place, SessionRepo};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const STORE_ERROR: i32 = -32000;

/// Answers the stdio protocol with this backend, until stdin closes.
///
/// On Unix, whatever else the program prints to stdout from then on goes to stderr.
///
/// # Errors
/// If stdin or stdout fails, or a line is longer than 256 MiB.
pub fn serve(backend: &dyn Backend) -> io::Result<()> {
    answer_all(backend, io::stdin().lock(), take_stdout()?)
}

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

pub(crate) fn answer_all(
    backend: &dyn Backend,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut server = Server { backend, connections: HashMap::new(), last_conn: 0 };
    loop {
        let line = match read_line(&mut input, LINE_LIMIT)? {
            Line::Read(line) if line.trim_ascii().is_empty() => continue,
            Line::Read(line) => line,
            Line::TooLong => return Err(io::Error::other("a request is longer than 256 MiB")),
            Line::End => return Ok(()),
        };
        if let Some(response) = server.respond(&line) {
            let mut line = serde_json::to_vec(&response)?;
            line.push(b'\n');
            output.write_all(&line)?;
            output.flush()?;
        }
    }
}

struct Server<'a> {
    backend: &'a dyn Backend,
    connections: HashMap<String, Box<dyn SessionRepo>>,
    last_conn: u64,
}

#[derive(Deserialize)]
struct Request {
    id: Option<Json>,
    method: String,
    #[serde(default)]
    params: serde_json::Map<String, Json>,
}

struct Fault(i32, Error);

impl Fault {
    fn invalid(code: i32, cause: impl std::fmt::Display) -> Self {
        Self(code, Error::new(ErrorKind::Invalid, cause))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(STORE_ERROR, error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(cause: serde_json::Error) -> Self {
        Self::invalid(INVALID_PARAMS, cause)
    }
}

impl Server<'_> {
    /// The response to a line; a notification has none.
    fn respond(&mut self, line: &[u8]) -> Option<Json> {
        let (id, outcome) = match serde_json::from_slice::<Request>(line) {
            Ok(request) => {
                let outcome = self.dispatch(&request.method, request.params.into());
                (request.id?, outcome)
            }
            Err(cause) => {
                let envelope = serde_json::from_slice::<message::Envelope>(line);
                let code = if cause.is_data() { INVALID_REQUEST } else { PARSE_ERROR };
                let id = envelope.ok().and_then(|envelope| envelope.id);
                (id.unwrap_or_default(), Err(Fault::invalid(code, cause)))
            }
        };
        let mut response = json!({"jsonrpc": "2.0", "id": id});
        match outcome {
            Ok(result) => response["result"] = result,
            Err(Fault(code, error)) => response["error"] = message::error_object(code, &error),
        }
        Some(response)
    }

    fn dispatch(&mut self, method: &str, params: Json) -> Result<Json, Fault> {
        match method {
            "initialize" if params["protocol"] != VERSION => {
                let cause = format!("this adapter speaks protocol version {VERSION}");
                Err(Error::new(ErrorKind::Unsupported, cause).into())
            }
            "initialize" => Ok(json!(Greeting::new(self.backend.name(), &self.backend.claims()))),
            "connect" => {
                let connection = self.backend.connect(&Place::deserialize(params)?)?;
                self.last_conn += 1;
                self.connections.insert(self.last_conn.to_string(), connection);
                Ok(json!({"conn": self.last_conn.to_string()}))
            }
            "destroy" => {
                self.backend.destroy(&Place::deserialize(params)?)?;
                Ok(json!({}))
            }
            _ => self.call(method, params),
        }
    }

    fn call(&mut self, method: &str, params: Json) -> Result<Json, Fault> {
        let conn = params["conn"].as_str().unwrap_or_default().to_owned();
        let call = message::decode_call(method, params).map_err(|cause| {
            if cause.to_string().starts_with(&format!("unknown variant `{method}`")) {
                let cause = format!("there is no method {method:?}");
                Fault(METHOD_NOT_FOUND, Error::new(ErrorKind::Unsupported, cause))
            } else {
                cause.into()
            }
        })?;
        let Some(connection) = self.connections.get_mut(&conn) else {
            return Err(Fault::invalid(INVALID_PARAMS, format!("there is no connection {conn:?}")));
        };
        let reply = call.apply(&mut **connection);
        if matches!(call, Call::Disconnect {}) {
            self.connections.remove(&conn);
        }
        Ok(message::encode_reply(&reply?).map_err(Error::io)?)
    }
}
