//! Any [`Backend`] as an adapter.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::message::{self, Greeting};
use super::protocol::{DIAGNOSE, VERSION};
use super::rpc::{self, Fault, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::layer::Call;
use crate::{Backend, Error, ErrorKind, Place, SessionRepo};

/// Answers the stdio protocol with this backend, until stdin closes.
///
/// On Unix, whatever else the program prints to stdout from then on goes to stderr.
///
/// # Errors
/// If stdin or stdout fails, or a line is longer than 256 MiB.
pub fn serve(backend: &dyn Backend) -> io::Result<()> {
    if std::env::var_os(DIAGNOSE).is_some() {
        sessionproof_faults::tell_source_lines();
    }
    answer_all(backend, io::stdin().lock(), rpc::take_stdout()?)
}

pub(crate) fn answer_all(
    backend: &dyn Backend,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut server = Server { backend, connections: HashMap::new(), last_conn: 0 };
    while let Some(line) = rpc::next_line(&mut input)? {
        if let Some(response) = server.respond(&line) {
            let mut line = serde_json::to_vec(&response)?;
            line.push(b'\n');
            output.write_all(&line)?;
            output.flush()?;
        }
    }
    Ok(())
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
        Some(rpc::response(&id, outcome))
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
        let call = Call::decode(method, params).ok_or_else(|| {
            let cause = format!("there is no method {method:?}");
            Fault(METHOD_NOT_FOUND, Error::new(ErrorKind::Unsupported, cause))
        })??;
        let Some(connection) = self.connections.get_mut(&conn) else {
            return Err(Fault::invalid(INVALID_PARAMS, format!("there is no connection {conn:?}")));
        };
        let reply = call.apply(&mut **connection);
        if matches!(call, Call::Disconnect {}) {
            self.connections.remove(&conn);
        }
        Ok(reply?.encode().map_err(Error::io)?)
    }
}
