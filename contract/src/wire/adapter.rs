//! A store in another process, as one more [`Backend`].

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use super::channel::{Channel, Pending};
use super::message::{self, Connected, Greeting};
use super::process::Spawned;
use super::{Launch, VERSION, wrong_version};
use crate::layer::{Call, Layer, Layered, Reply};
use crate::scenario::{Course, Effect, Kill, Played, Scenario, TurnRequest};
use crate::sync::Locked;
use crate::{Backend, Capability, Claims, Place, Result, SessionRepo};

/// A running adapter: a store in any language, behind the stdio protocol.
///
/// The process, and all that it started, ends when this and its connections are dropped.
/// To check an adapter, use [`Suite::adapter`](crate::Suite::adapter), which starts as many as it needs.
#[derive(Clone)]
pub struct Adapter {
    channel: Arc<Channel>,
    greeting: Arc<Greeting>,
    claims: Claims,
    timeout: Duration,
    identity: usize,
    /// Those of the turn that is under way.
    effects: Arc<Mutex<Vec<Effect>>>,
}

impl Adapter {
    /// Starts the command and shakes hands with it. `timeout` is the limit for each request.
    ///
    /// # Errors
    /// If it cannot start, or does not speak this version of the protocol. The message shows the
    /// end of its stderr.
    pub fn start(command: &Command, timeout: Duration) -> Result<Self> {
        Self::launch(&command.into(), timeout, timeout)
    }

    pub(crate) fn launch(launch: &Launch, start_up: Duration, timeout: Duration) -> Result<Self> {
        let spawned = launch.spawn().map_err(|cause| launch.cannot_start(cause))?;
        Self::greet(spawned, start_up, timeout)
    }

    pub(crate) fn greet(spawned: Spawned, start_up: Duration, timeout: Duration) -> Result<Self> {
        static STARTED: AtomicUsize = AtomicUsize::new(1);
        let channel = Channel::new(spawned);
        let pending = channel.send("initialize", json!({"protocol": VERSION}))?;
        let answer = channel.receive(pending, start_up, |line| {
            let version = message::decode_version(line)?;
            Ok(if version == VERSION {
                Ok(message::result::<Greeting>(line)?)
            } else {
                Err(version)
            })
        });
        let greeting = answer
            .map_err(|error| {
                channel.reject(&format!("the adapter refused `initialize`: {}", error.message()))
            })?
            .map_err(|version| channel.reject(&wrong_version(version)))?;
        let claims = greeting
            .claims()
            .map_err(|unknown| unknown.to_string())
            .and_then(|claims| Scenario::validate(&greeting.scenarios).map(|()| claims))
            .map_err(|cause| channel.reject(&format!("in the answer to `initialize`, {cause}")))?;
        let effects = Arc::<Mutex<Vec<_>>>::default();
        if !greeting.scenarios.is_empty() {
            let told = Arc::clone(&effects);
            channel.take_requests(move |line| {
                message::decode_effect(line).map(|effect| told.locked().push(effect))
            });
        }
        let identity = STARTED.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            channel: Arc::new(channel),
            greeting: Arc::new(greeting),
            claims,
            timeout,
            identity,
            effects,
        })
    }

    pub(crate) fn wants_a_probe(&self) -> bool {
        self.greeting.optional.is_some()
    }

    /// Connects, to hear which of its optional capabilities the store lacks.
    pub(crate) fn lacking(&self, place: &Place) -> Result<Vec<Capability>> {
        let mut params = serde_json::to_value(place)?;
        params["probe"] = true.into();
        let (_connection, mut lacks) = self.open(params)?;
        lacks.retain(|name| self.greeting.optional.iter().flatten().any(|it| it == name));
        Ok(lacks.iter().flat_map(|name| name.parse()).collect())
    }

    fn open(&self, params: serde_json::Value) -> Result<(Remote, Vec<String>)> {
        let Connected { conn, lacks } =
            self.ask("connect", params, message::result::<Connected>)?;
        Ok((Remote { adapter: self.clone(), conn, connected: true }, lacks))
    }

    /// A connection, and the name by which a turn is played on it.
    pub(crate) fn connect_by_name(&self, place: &Place) -> Result<(Box<dyn SessionRepo>, String)> {
        let (remote, _) = self.open(serde_json::to_value(place)?)?;
        let name = remote.conn.clone();
        Ok((Box::new(Layered(remote)), name))
    }

    pub(crate) fn scenarios(&self) -> &[Scenario] {
        &self.greeting.scenarios
    }

    /// Plays a turn. It may have had effects even if it failed.
    pub(crate) fn turn(&self, conn: &str, request: &TurnRequest) -> (Result<Played>, Vec<Effect>) {
        let mut params = json!(request);
        params["conn"] = conn.into();
        let played = self.ask("turn", params, message::result::<Played>);
        (played, std::mem::take(&mut self.effects.locked()))
    }

    /// Plays a whole scenario on the framework's in-memory store.
    pub(crate) fn rehearse(&self, scenario: &str, kill: Option<Kill>) -> Result<Course> {
        self.ask("rehearse", json!({"scenario": scenario, "kill": kill}), message::result::<Course>)
    }

    pub(crate) fn unknown_capabilities(&self) -> Vec<String> {
        self.greeting.unknown_capabilities()
    }

    /// Those of its runtime and its packages, if it was started to tell them.
    pub(crate) fn versions(&self) -> Vec<(String, String)> {
        let named = self.greeting.versions.as_object().into_iter().flatten();
        named.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.to_owned()))).collect()
    }

    /// Differs from that of any other adapter.
    pub(crate) fn identity(&self) -> usize {
        self.identity
    }

    pub(crate) fn kill(&self) {
        self.channel.kill();
    }

    /// What it wrote for one rule says nothing about the next.
    pub(crate) fn forget_stderr(&self) {
        self.channel.forget_stderr();
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.channel.is_alive()
    }

    fn ask<T>(
        &self,
        method: &str,
        params: Json,
        decode: impl FnOnce(&[u8]) -> serde_json::Result<T>,
    ) -> Result<T> {
        self.channel.receive(self.channel.send(method, params)?, self.timeout, decode)
    }
}

impl Backend for Adapter {
    fn name(&self) -> String {
        self.greeting.name.clone()
    }

    fn claims(&self) -> Claims {
        self.claims.clone()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(self.connect_by_name(place)?.0)
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        if self.claims.has(crate::Capability::Server) {
            self.ask("destroy", serde_json::to_value(place)?, message::result::<IgnoredAny>)?;
        }
        Ok(())
    }
}

struct Remote {
    adapter: Adapter,
    conn: String,
    connected: bool,
}

impl Remote {
    fn send(&mut self, call: &Call) -> Result<Pending> {
        self.connected &= !matches!(call, Call::Disconnect {});
        let mut params = call.params()?;
        params["conn"] = self.conn.as_str().into();
        self.adapter.channel.send(call.operation().wire, params)
    }

    fn receive(&self, call: &Call, pending: Pending) -> Result<Reply> {
        let Adapter { channel, claims, timeout, .. } = &self.adapter;
        channel.receive(pending, *timeout, |line| message::decode_reply(call, claims, line))
    }
}

impl Layer for Remote {
    fn call(&mut self, call: Call) -> Result<Reply> {
        let pending = self.send(&call)?;
        self.receive(&call, pending)
    }

    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        let sent: Vec<_> = calls.iter().map(|call| self.send(call)).collect();
        calls.iter().zip(sent).map(|(call, pending)| self.receive(call, pending?)).collect()
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // The process goes on to serve other rules, and must not keep this one's files open.
        if self.connected {
            let _ = self.call(Call::Disconnect {});
        }
    }
}
