//! Any [`Runtime`] as an adapter.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::greeting::{Greeting, ROLE};
use crate::host::{Host, Model, Reply, Request, Runtime, Setup, ToolCall, Tools};
use crate::probes::ManualClock;
use crate::sync::{Locked, catching};
use crate::wire::VERSION;
use crate::wire::message::WireError;
use crate::wire::rpc::{self, Fault, PARSE_ERROR};
use crate::{Error, ErrorKind, Place, Result};

/// Answers the host protocol with this runtime, until stdin closes. Calls that are still under
/// way then are left behind, so let the program end.
///
/// On Unix, whatever else the program prints to stdout from then on goes to stderr.
///
/// # Errors
/// If stdin or stdout fails, or a line is longer than 256 MiB.
pub fn serve(runtime: impl Runtime + 'static) -> io::Result<()> {
    let runtime = Arc::new(runtime);
    let output = Mutex::new(Box::new(rpc::take_stdout()?) as _);
    let harness =
        Arc::new(Harness { output, last_id: AtomicU64::new(0), waiting: Mutex::default() });
    let server = Arc::new(Server { runtime, harness, instances: Mutex::default() });
    let mut input = io::stdin().lock();
    while let Some(line) = rpc::next_line(&mut input)? {
        server.take(&line)?;
    }
    Ok(())
}

/// The other end.
struct Harness {
    output: Mutex<Box<dyn Write + Send>>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Json>>>,
}

impl Harness {
    fn write(&self, message: &Json) -> io::Result<()> {
        let mut output = self.output.locked();
        output.write_all(format!("{message}\n").as_bytes()).and_then(|()| output.flush())
    }

    fn request(&self, method: &str, params: Json) -> Result<Json> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, response) = mpsc::channel();
        self.waiting.locked().insert(id, sender);
        self.write(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        let mut response = response.recv().map_err(Error::io)?;
        match response["error"].take() {
            Json::Null => Ok(response["result"].take()),
            error => Err(serde_json::from_str::<WireError>(&error.to_string())?.into()),
        }
    }
}

/// The model and the tools of one instance.
struct World {
    harness: Arc<Harness>,
    host: String,
}

impl Model for World {
    fn complete(&self, request: &Request) -> Result<Reply> {
        let mut params = json!(request);
        params["host"] = self.host.as_str().into();
        Ok(serde_json::from_value(self.harness.request("model", params)?)?)
    }
}

impl Tools for World {
    fn run(&self, session: &str, call: &ToolCall) -> Result<String> {
        let params = json!({"host": self.host, "session": session, "call": call});
        field(&self.harness.request("tool", params)?, "output")
    }
}

type Instance = (Arc<dyn Host>, Arc<ManualClock>);

struct Server {
    runtime: Arc<dyn Runtime>,
    harness: Arc<Harness>,
    instances: Mutex<HashMap<String, Instance>>,
}

impl Server {
    fn take(self: &Arc<Self>, line: &[u8]) -> io::Result<()> {
        let message: Json = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(cause) => {
                let fault = Fault::invalid(PARSE_ERROR, cause);
                return self.harness.write(&rpc::response(&Json::Null, Err(fault)));
            }
        };
        if message["method"].is_null() {
            let waiter =
                message["id"].as_u64().and_then(|id| self.harness.waiting.locked().remove(&id));
            if let Some(waiter) = waiter {
                let _ = waiter.send(message);
                return Ok(());
            }
        }
        let server = Arc::clone(self);
        // A turn stays open while it calls the model, and while it is cancelled.
        let answer = move || {
            let method = || field::<String>(&message, "method");
            let outcome = catching(|| server.dispatch(&method()?, &message["params"]));
            let outcome = outcome.unwrap_or_else(|it| Err(Error::io(format!("it panicked: {it}"))));
            server.harness.write(&rpc::response(&message["id"], outcome))
        };
        thread::Builder::new().spawn(answer).map(drop)
    }

    fn dispatch(&self, method: &str, params: &Json) -> Result<Json> {
        let place = || serde_json::from_value::<Place>(params.clone()).map_err(invalid);
        match method {
            "initialize" if params["protocol"] != VERSION || params["role"] != ROLE => {
                let cause = format!(
                    "this adapter serves a host, in protocol version {VERSION}: use `sessionproof host`"
                );
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
            "initialize" => Ok(json!(Greeting::new(self.runtime.name(), &self.runtime.claims()))),
            "destroy" => self.runtime.destroy(&place()?).map(done),
            "start" => self.start(place()?, params).map(done),
            _ => {
                let id: String = field(params, "host")?;
                let instance = self.instances.locked().get(&id).cloned();
                let (host, clock) =
                    instance.ok_or_else(|| invalid(format!("there is no host {id:?}")))?;
                clock.advance_to(field(params, "now")?);
                if method == "stop" {
                    self.instances.locked().remove(&id);
                }
                call(&*host, method, params)
            }
        }
    }

    fn start(&self, mut place: Place, params: &Json) -> Result<()> {
        place.host = params["serverHost"].as_str().map(str::to_owned);
        let id: String = field(params, "host")?;
        let world = Arc::new(World { harness: Arc::clone(&self.harness), host: id.clone() });
        let clock = Arc::new(ManualClock::at(field(params, "now")?));
        let mut setup = Setup::new(place, world.clone(), world, clock.clone());
        setup.cap = field(params, "cap")?;
        let setup = self.runtime.store().into_iter().fold(setup, Setup::with_store);
        let host = self.runtime.start(setup)?;
        self.instances.locked().insert(id, (host.into(), clock));
        Ok(())
    }
}

fn call(host: &dyn Host, method: &str, params: &Json) -> Result<Json> {
    let text = |name| field::<String>(params, name);
    let (session, call) = (|| text("session"), || field::<ToolCall>(params, "call"));
    Ok(match method {
        "send" => host.send(&session()?, &text("text")?).map(done)?,
        "resume" => host.resume(&session()?).map(done)?,
        "cancel" => host.cancel(&session()?).map(done)?,
        "transcript" => json!({"messages": host.transcript(&session()?)?}),
        "stop" => host.stop().map(done)?,
        "callNested" => {
            json!({"output": host.call_nested(&session()?, &text("parent")?, &call()?)?})
        }
        "ask" => {
            let session: Option<String> = field(params, "session")?;
            json!({"text": host.ask(session.as_deref(), &text("text")?)?})
        }
        "removeCheckpoints" => host.remove_checkpoints().map(done)?,
        "context" => json!({"context": host.context(&session()?)?}),
        "setState" => {
            host.set_state(&session()?, &text("key")?, &field(params, "value")?).map(done)?
        }
        "state" => json!({"state": host.state(&session()?)?}),
        "schedule" => host.schedule(&session()?, &call()?).map(done)?,
        "alarm" => json!({"at": host.alarm(&session()?)?}),
        "fireAlarm" => host.fire_alarm(&session()?).map(done)?,
        "compact" => host.compact(&session()?).map(done)?,
        _ => {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("there is no method {method:?}"),
            ));
        }
    })
}

fn field<T: DeserializeOwned>(object: &Json, name: &str) -> Result<T> {
    serde_json::from_value(object[name].clone())
        .map_err(|cause| invalid(format!("`{name}`: {cause}")))
}

fn done((): ()) -> Json {
    json!({})
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, cause)
}
