//! Requests and responses over one adapter process, in bounded time and memory.

use std::collections::{HashMap, VecDeque};
use std::io::{BufReader, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::message::Envelope;
use super::outbox::Outbox;
use super::process::{Process, Spawned};
use super::protocol::REPLY_LIMIT;
use crate::cleanup::Cleanup;
use crate::machine::{Lateness, Stopwatch};
use crate::secrets::masked;
use crate::store::Breakdown;
use crate::sync::Locked;
use crate::text::{Line, end_of_output, read_line, shortened};
use crate::{Error, Result};

const STDERR_BYTES: usize = 4096;
const STDERR_LINES: usize = 15;

const HANGS: &str =
    "It is idle: it hangs, or it does not end each answer with a newline and flush stdout";

/// How long a process gets to exit by itself, and its last words to arrive.
const GRACE: Duration = Duration::from_millis(500);

/// One adapter process. Any number of threads may have requests open on it.
pub(crate) struct Channel {
    shared: Arc<Shared>,
    outbox: Mutex<Option<Outbox>>,
    _killer: Cleanup,
}

struct Shared {
    process: Arc<dyn Process>,
    requests: Mutex<Requests>,
    stderr: Mutex<VecDeque<u8>>,
    /// Disconnects when stderr ends.
    stderr_open: Mutex<Receiver<()>>,
    on_request: OnceLock<Box<RequestHandler>>,
}

type RequestHandler = dyn Fn(&[u8]) -> Result<(), String> + Send + Sync;

#[derive(Default)]
struct Requests {
    last_id: u64,
    waiting: HashMap<u64, Sender<Result<Vec<u8>>>>,
    broken: Option<Error>,
}

/// A request that was sent.
pub(crate) struct Pending {
    method: String,
    response: Receiver<Result<Vec<u8>>>,
}

impl Channel {
    pub fn new(spawned: Spawned) -> Self {
        let Spawned { process, killer, stdin, stdout, stderr } = spawned;
        let (stderr_is_open, stderr_open) = mpsc::channel();
        let shared = Arc::new(Shared {
            process,
            requests: Mutex::default(),
            stderr: Mutex::default(),
            stderr_open: Mutex::new(stderr_open),
            on_request: OnceLock::new(),
        });
        let for_stderr = Arc::clone(&shared);
        thread::spawn(move || {
            for_stderr.keep_end_of(stderr);
            drop(stderr_is_open);
        });
        let for_stdout = Arc::clone(&shared);
        thread::spawn(move || {
            let (breakdown, cause) = for_stdout.route_responses(stdout);
            for_stdout.break_down(breakdown, &cause);
        });
        Self { shared, outbox: Mutex::new(Some(Outbox::new(stdin))), _killer: killer }
    }

    pub fn send(&self, method: &str, params: Json) -> Result<Pending> {
        let mut requests = self.shared.requests.locked();
        if let Some(error) = &requests.broken {
            return Err(error.clone());
        }
        requests.last_id += 1;
        let id = requests.last_id;
        let mut request = json!({"jsonrpc": "2.0", "id": id, "method": method});
        request["params"] = params;
        let (sender, response) = mpsc::channel();
        requests.waiting.insert(id, sender);
        drop(requests);
        self.write(&request);
        Ok(Pending { method: method.to_owned(), response })
    }

    /// Waits for the response, and reads its result with `decode`.
    pub fn receive<T>(
        &self,
        pending: Pending,
        limit: Duration,
        decode: impl FnOnce(&[u8]) -> serde_json::Result<T>,
    ) -> Result<T> {
        let method = pending.method;
        let line = match Stopwatch::start().receive(&pending.response, limit) {
            Some(response) => response?,
            None => {
                let lateness = Lateness::find(limit, Some(self.shared.process.id()), |grace| {
                    let late = Stopwatch::start().receive(&pending.response, grace);
                    late.is_some_and(|it| it.err().is_none_or(|it| it.breakdown().is_none()))
                });
                let advice = lateness.advice().unwrap_or_else(|| HANGS.to_owned());
                let cause =
                    format!("the adapter gave no answer to `{method}` within {limit:?}. {advice}");
                return Err(self.shared.break_down(Breakdown::TimedOut, &cause));
            }
        };
        decode(&line).map_err(|cause| {
            let cause = format!(
                "the adapter's answer to `{method}` has the wrong shape: {}\n  {}",
                shortened(&cause.to_string(), 200),
                excerpt(&line)
            );
            self.shared.break_down(Breakdown::Garbled, &cause)
        })
    }

    /// Lets the adapter make requests too. `take` must not block, and its error ends the process.
    pub fn take_requests(
        &self,
        take: impl Fn(&[u8]) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.shared.on_request.get_or_init(|| Box::new(take));
    }

    /// Sends a message that awaits nothing, such as the answer to one of the adapter's requests.
    pub fn write(&self, message: &Json) {
        let line = format!("{message}\n").into();
        if let Some(outbox) = &mut *self.outbox.locked() {
            outbox.send(line);
        }
    }

    /// Ends the process at once, as `kill -9` does.
    pub fn kill(&self) {
        self.shared.break_down(Breakdown::Exited, "the adapter was killed");
    }

    /// Ends the process because of something it said.
    pub fn reject(&self, cause: &str) -> Error {
        self.shared.break_down(Breakdown::Garbled, cause)
    }

    pub fn forget_stderr(&self) {
        self.shared.stderr.locked().clear();
    }

    pub fn is_alive(&self) -> bool {
        self.shared.requests.locked().broken.is_none()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // Closing stdin asks the adapter to exit. The killer then ends whatever is left.
        self.outbox.locked().take();
        self.shared.process.wait(GRACE);
    }
}

impl Shared {
    /// Hands each response to its request, until something goes wrong.
    fn route_responses(&self, stdout: impl Read) -> (Breakdown, String) {
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        loop {
            let line = match read_line(&mut stdout, REPLY_LIMIT) {
                Ok(Line::Read(line)) if line.trim_ascii().is_empty() => continue,
                Ok(Line::Read(line)) => line,
                Ok(Line::TooLong) => {
                    let limit = REPLY_LIMIT >> 20;
                    let cause =
                        format!("the adapter sent a line longer than the limit of {limit} MiB");
                    return (Breakdown::Garbled, cause);
                }
                Ok(Line::End) | Err(_) => {
                    let cause = match self.process.wait(GRACE) {
                        Some(status) => format!("the adapter exited ({status})"),
                        None => "the adapter closed its stdout".to_owned(),
                    };
                    return (Breakdown::Exited, cause);
                }
            };
            if let Err(cause) = self.route(line) {
                return (Breakdown::Garbled, cause);
            }
        }
    }

    fn route(&self, line: Vec<u8>) -> Result<(), String> {
        let (id, error) = match serde_json::from_slice(&line) {
            Ok(Envelope { id: Some(id), method: None, error }) => (id, error),
            Ok(Envelope { method: Some(_), .. }) if let Some(take) = self.on_request.get() => {
                return take(&line).map_err(|cause| format!("{cause}\n  {}", excerpt(&line)));
            }
            Ok(Envelope { id: None, method: None, error: Some(_) }) => {
                return Err(format!("the adapter sent an error with no id:\n  {}", excerpt(&line)));
            }
            _ => {
                return Err(format!(
                    "the adapter wrote a line to stdout that is not a JSON-RPC response:\n  {}\n\
                     Stdout is for the protocol alone; print logs and banners to stderr.",
                    excerpt(&line)
                ));
            }
        };
        let waiter = id.as_u64().and_then(|id| self.requests.locked().waiting.remove(&id));
        let Some(waiter) = waiter else {
            let id = shortened(&id.to_string(), 40);
            let line = excerpt(&line);
            return Err(format!(
                "the adapter answered with id {id}, which no open request has:\n  {line}"
            ));
        };
        // The caller may have stopped waiting.
        let _ = waiter.send(error.map_or(Ok(line), |error| Err(error.into())));
        Ok(())
    }

    fn keep_end_of(&self, mut stderr: impl Read) {
        let mut chunk = vec![0; 64 << 10];
        while let Ok(length @ 1..) = stderr.read(&mut chunk) {
            let mut kept = self.stderr.locked();
            kept.extend(&chunk[length.saturating_sub(STDERR_BYTES)..length]);
            let excess = kept.len().saturating_sub(STDERR_BYTES);
            kept.drain(..excess);
        }
    }

    /// Ends the process, and fails every open and later request with the first cause.
    fn break_down(&self, breakdown: Breakdown, cause: &str) -> Error {
        let mut requests = self.requests.locked();
        if let Some(first) = &requests.broken {
            return first.clone();
        }
        self.process.kill();
        let _ = self.stderr_open.locked().recv_timeout(GRACE);
        let error = Error::broken(breakdown, format!("{cause}{}", self.last_words()));
        for (_, waiter) in requests.waiting.drain() {
            let _ = waiter.send(Err(error.clone()));
        }
        requests.broken.insert(error).clone()
    }

    fn last_words(&self) -> String {
        let mut bytes = self.stderr.locked();
        let cut = bytes.len() == STDERR_BYTES;
        let text = end_of_output(bytes.make_contiguous(), cut);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(STDERR_LINES)..];
        let quoted: String =
            last.iter().map(|line| format!("\n  {}", shortened(line, 300))).collect();
        if quoted.is_empty() { quoted } else { format!("\nThe end of its stderr:{quoted}") }
    }
}

fn excerpt(line: &[u8]) -> String {
    // Masked with room to spare, so that the cut falls in no secret.
    let start = masked(&String::from_utf8_lossy(&line[..line.len().min(8192)]));
    shortened(&start[..start.floor_char_boundary(4096)], 200)
}
