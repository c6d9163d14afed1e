//! One connection, with no judgement of its answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sessionproof_faults::Relay;

use super::{Context, Scratch, Stop, Transport, Verdict};
use crate::cleanup::halt_if_interrupted;
use crate::history::{Exchange, History, Outcome, Request};
use crate::layer::{Call, Reply};
use crate::machine::Stopwatch;
use crate::scenario::{Effect, Played, TurnRequest};
use crate::{Capability, Error, ErrorKind, Place, Result, SessionRepo};

static CONNECTIONS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Link<'c> {
    pub cx: &'c Context<'c>,
    pub history: History,
    repo: Option<Box<dyn SessionRepo>>,
    /// Tells its latest connection from every other.
    number: u64,
    /// What the adapter calls that connection.
    name: String,
    pub transport: Transport,
    pub scratch: Arc<Scratch>,
    /// Whom it connects as, under the claim `owners`.
    pub owner: String,
    /// It connects with a wrong key, under the claim `wrong-key`.
    pub has_wrong_key: bool,
    /// How long `busy` is retried.
    pub patience: Duration,
    /// It connects through this, and not straight to the run's server.
    pub relay: Option<Arc<Relay>>,
}

impl<'c> Link<'c> {
    /// A link that is not connected yet.
    pub fn new(
        cx: &'c Context<'c>,
        transport: Transport,
        scratch: Arc<Scratch>,
        history: History,
    ) -> Self {
        let owner = Place::DEFAULT_OWNER.to_owned();
        let patience = cx.run.settings.timeout;
        Self {
            cx,
            history,
            owner,
            has_wrong_key: false,
            repo: None,
            number: 0,
            name: String::new(),
            transport,
            scratch,
            patience,
            relay: None,
        }
    }

    pub fn open(
        cx: &'c Context<'c>,
        transport: Transport,
        scratch: Arc<Scratch>,
        history: History,
    ) -> Verdict<Self> {
        let mut link = Self::new(cx, transport, scratch, history);
        link.connect()?;
        Ok(link)
    }

    pub fn is_connected(&self) -> bool {
        self.repo.is_some()
    }

    pub fn connect(&mut self) -> Verdict {
        self.try_connect().map_err(|error| self.cannot_connect(&error))
    }

    pub fn cannot_connect(&self, error: &Error) -> Stop {
        self.history.failed("connect", Request::Connect, error)
    }

    pub fn try_connect(&mut self) -> Result<()> {
        self.close();
        let mut place = self.scratch.place.clone();
        place.owner = self.cx.can(Capability::Owners).then(|| self.owner.clone());
        place.wrong_key = self.has_wrong_key;
        if let (Some(relay), Ok(server)) = (&self.relay, self.cx.server()) {
            server.point_through(&mut place, relay);
        }
        if let Some(server) = &self.scratch.server {
            server.recover().map_err(Error::io)?;
        }
        self.await_the_server();
        let repo = self.patiently(|| {
            self.watched("connect", Some(Request::Connect), || match &self.transport {
                Transport::InProcess(backend) => Ok((backend.connect(&place)?, String::new())),
                Transport::Process(adapter) => adapter.connect_by_name(&place),
            })
        });
        self.number = CONNECTIONS.fetch_add(1, Ordering::Relaxed);
        let process = if let Transport::Process(it) = &self.transport { it.identity() } else { 0 };
        let (link, answer) = (self.number, repo.as_ref().map(drop));
        self.transcribe(&Exchange::Connect { link, process, place: &place, answer });
        (self.repo, self.name) = repo.map(|(repo, name)| (Some(repo), name))?;
        Ok(())
    }

    /// A server may open its port before it can answer. Only the store can ask it, and does so at a
    /// spare place, so that no call of the rule is repeated.
    fn await_the_server(&self) {
        let warm_up = match &self.scratch.server {
            Some(server) => server.warm_up(),
            None => self.cx.server().ok().and_then(|server| server.warm_up()),
        };
        let Some(warm_up) = warm_up.filter(|_| self.cx.can(Capability::Server)) else { return };
        warm_up.wait_until(|| {
            let mut spare = self.scratch.place.clone();
            spare.namespace = format!("sp_{:032x}", fastrand::u128(..));
            spare.owner = self.cx.can(Capability::Owners).then(|| self.owner.clone());
            let read = self.watched("connect", Some(Request::Connect), || {
                self.transport.backend().connect(&spare)?.entries("s1")
            });
            !read.is_err_and(|error| error.kind() == ErrorKind::Io && error.breakdown().is_none())
        });
    }

    /// Makes a call, again and again while the store is `busy`. `text` is how a history shows it.
    pub fn try_call(&mut self, text: &str, call: &Call) -> Result<Reply> {
        match call {
            Call::Commit { session, .. } => self.commit(text, session, call),
            _ => self.try_exactly(text, call),
        }
    }

    /// The same, and on a store that buffers also the flush that acknowledges a write. If that
    /// fails, the write's outcome is unknown.
    pub fn try_acknowledged(&mut self, text: &str, call: &Call) -> Result<Reply> {
        let reply = self.try_call(text, call)?;
        if call.is_write() && self.cx.can(Capability::Flush) {
            let unknown = |it: Error| if it.kind().is_refusal() { Error::io(it) } else { it };
            self.try_call("flush", &Call::Flush {}).map_err(unknown)?;
        }
        Ok(reply)
    }

    /// The same as [`try_call`](Self::try_call), with no regard for the store's conventions.
    pub(super) fn try_exactly(&mut self, text: &str, call: &Call) -> Result<Reply> {
        let mut repo = self.repo.take().ok_or_else(|| Error::io("not connected"))?;
        let mut attempt = || self.watched(text, None, || call.apply(&mut *repo));
        let disconnects = matches!(call, Call::Disconnect {});
        let result = if disconnects { attempt() } else { self.patiently(attempt) };
        self.repo = Some(repo);
        self.transcribe(&Exchange::Call { link: self.number, text, call, answer: &result });
        if disconnects {
            self.close();
        }
        if matches!(result, Ok(Reply::Committed(_))) {
            self.cx.store.holdings.server.took_a_write();
        }
        result
    }

    /// As [`try_call`](Self::try_call), but a store that gives no answer at all fails the rule.
    pub fn call(&mut self, text: &str, call: &Call) -> Verdict<Result<Reply>> {
        self.cx.run.may_go_on()?;
        match self.try_call(text, call) {
            Err(error) if error.breakdown().is_some() => Err(self.failed(text, call, &error)),
            result => Ok(result),
        }
    }

    /// Sends every call before it waits for any.
    pub fn pipeline(&mut self, text: &str, calls: &[Call]) -> Verdict<Vec<Result<Reply>>> {
        let mut repo = self
            .repo
            .take()
            .ok_or_else(|| self.history.fail("not-connected", "The store is not connected."))?;
        self.history.spoil_the_transcript();
        let results = self.watched(text, None, || Ok(repo.pipeline(calls)));
        self.repo = Some(repo);
        let results = results.map_err(|error| self.history.failed(text, Request::Other, &error))?;
        match results
            .iter()
            .filter_map(|result| result.as_ref().err())
            .find(|error| error.breakdown().is_some())
        {
            Some(error) => Err(self.history.failed(text, Request::Other, error)),
            None => Ok(results),
        }
    }

    /// Plays a scenario's turn, and gives the effects that it had, however it ended.
    pub fn try_turn(&self, request: &TurnRequest) -> Verdict<(Result<Played>, Vec<Effect>)> {
        self.history.spoil_the_transcript();
        let played = self.transport.adapter()?.turn(&self.name, request);
        halt_if_interrupted();
        Ok(played)
    }

    /// Removes the place's data from the server.
    pub fn destroy(&mut self) -> Verdict {
        let destroyed =
            self.watched("destroy", None, || self.transport.backend().destroy(&self.scratch.place));
        destroyed.map_err(|error| self.history.failed("destroy", Request::Other, &error))?;
        self.history.step("destroy", Outcome::Ok);
        Ok(())
    }

    /// Records a step that had to succeed, and fails.
    pub fn failed(&self, text: &str, call: &Call, error: &Error) -> Stop {
        self.history.failed(text, Request::of(call), error)
    }

    /// Whether the store's process has ended.
    pub fn is_dead(&self) -> bool {
        matches!(&self.transport, Transport::Process(process) if !process.is_alive())
    }

    /// Drops the connection, without a `disconnect` of its own.
    pub fn close(&mut self) {
        if let Some(repo) = self.repo.take() {
            // The verdict is in; only a hang still matters.
            let _ = self.watched("drop the connection", None, || {
                drop(repo);
                Ok(())
            });
        }
    }

    pub fn transcribe(&self, exchange: &Exchange) {
        // The script could not start the server, and a place on one may hold a password.
        if self.cx.run.settings.bug_reports.is_some() && !self.cx.can(Capability::Server) {
            self.history.transcribe(exchange);
        }
    }

    fn watched<T>(
        &self,
        text: &str,
        request: Option<Request>,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        halt_if_interrupted();
        let result = match self.transport {
            Transport::InProcess(_) => self.cx.run.watch.during(text, request, &self.history, call),
            Transport::Process(_) => call(),
        };
        halt_if_interrupted();
        result
    }

    fn patiently<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let started = Stopwatch::start();
        loop {
            match attempt() {
                Err(error)
                    if error.kind() == ErrorKind::Busy && started.elapsed() < self.patience =>
                {
                    // Uneven, so that two writers do not collide in step.
                    std::thread::sleep(Duration::from_micros(fastrand::u64(200..5_000)));
                }
                result => return result,
            }
        }
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.close();
    }
}
