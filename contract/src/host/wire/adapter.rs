//! A host in another process, as one more [`Runtime`].

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value as Json, json};
use sessionproof_faults::{Recorder, Traced};

use super::{Greeting, ROLE};
use crate::host::{
    Feature, Host, HostClaims, LatestContext, Message, Request, Runtime, Setup, ToolCall,
};
use crate::store::Breakdown;
use crate::sync::Locked;
use crate::text::shortened;
use crate::wire::message::{self, error_object};
use crate::wire::{Channel, Launch, Spawned, VERSION};
use crate::{Data, Error, ErrorKind, Place, Result};

/// Each takes a thread.
const MOST_OPEN_REQUESTS: usize = 256;

type Worlds = Mutex<HashMap<String, Setup>>;

#[derive(Clone)]
pub(crate) struct HostAdapter {
    pub recorder: Option<Recorder>,
    channel: Arc<Channel>,
    greeting: Arc<Greeting>,
    claims: HostClaims,
    /// What answers the model and tool calls of each running instance.
    worlds: Arc<Worlds>,
    timeout: Duration,
}

impl HostAdapter {
    pub fn launch(launch: &Launch, traced: bool, timeout: Duration) -> Result<Self> {
        let cannot_start = |cause: &dyn std::fmt::Display| {
            Error::broken(
                Breakdown::Exited,
                format!("cannot start `{}`: {cause}", launch.program()),
            )
        };
        let (spawned, recorder) = if traced {
            let Traced { recorder, stdin, stdout, stderr, .. } =
                Recorder::spawn(launch.command()).map_err(|it| cannot_start(&it))?;
            (Spawned::new(Arc::new(recorder.clone()), stdin, stdout, stderr), Some(recorder))
        } else {
            (launch.spawn().map_err(|it| cannot_start(&it))?, None)
        };
        let channel = Arc::new(Channel::new(spawned));
        let pending = channel.send("initialize", json!({"protocol": VERSION, "role": ROLE}))?;
        let greeting =
            channel.receive(pending, timeout, message::result::<Greeting>).map_err(|it| {
                channel.reject(&format!("the adapter refused `initialize`: {}", it.message()))
            })?;
        let claims = greeting.claims().map_err(|cause| channel.reject(&cause))?;
        let worlds = Arc::<Worlds>::default();
        take_calls(&channel, Arc::clone(&worlds));
        Ok(Self { recorder, channel, greeting: Arc::new(greeting), claims, worlds, timeout })
    }

    /// Capabilities of a later release, or misspelt ones.
    pub fn unknown_capabilities(&self) -> impl Iterator<Item = &String> {
        self.greeting.capabilities.iter().filter(|name| name.parse::<Feature>().is_err())
    }

    pub fn is_alive(&self) -> bool {
        self.channel.is_alive()
    }

    /// Ends the process, and gives `cause` with the end of its stderr.
    pub fn give_up(&self, cause: &str) -> Error {
        self.channel.reject(cause)
    }

    /// A request stays open while a rule holds the host's calls, so the rule keeps the time.
    fn request<T: DeserializeOwned>(&self, method: &str, params: Json) -> Result<T> {
        self.channel.receive(self.channel.send(method, params)?, Duration::MAX, message::result)
    }
}

#[derive(Deserialize)]
struct Incoming {
    id: Json,
    #[serde(flatten)]
    call: Callback,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "lowercase")]
enum Callback {
    Model {
        host: String,
        #[serde(flatten)]
        request: Request,
    },
    Tool {
        host: String,
        session: String,
        call: ToolCall,
    },
}

fn take_calls(channel: &Arc<Channel>, worlds: Arc<Worlds>) {
    let (replies, open) = (Arc::downgrade(channel), Arc::new(()));
    channel.take_requests(move |line| {
        let Incoming { id, call } = serde_json::from_slice(line).map_err(|cause| {
            let cause = shortened(&cause.to_string(), 200);
            format!("the adapter sent a request that is no `model` or `tool` call: {cause}")
        })?;
        if Arc::strong_count(&open) > MOST_OPEN_REQUESTS {
            return Err(format!("the adapter has more than {MOST_OPEN_REQUESTS} calls open"));
        }
        let (replies, worlds, ticket) = (Weak::clone(&replies), Arc::clone(&worlds), open.clone());
        thread::spawn(move || {
            let response = match answer(&worlds, call) {
                Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                Err(error) => {
                    json!({"jsonrpc": "2.0", "id": id, "error": error_object(-32000, &error)})
                }
            };
            replies.upgrade().inspect(|channel| channel.respond(&response));
            drop(ticket);
        });
        Ok(())
    });
}

fn answer(worlds: &Worlds, call: Callback) -> Result<Json> {
    let (Callback::Model { host, .. } | Callback::Tool { host, .. }) = &call;
    let unknown = || Error::new(ErrorKind::Invalid, format!("there is no running host {host:?}"));
    let world = worlds.locked().get(host).cloned().ok_or_else(unknown)?;
    Ok(match call {
        Callback::Model { request, .. } => json!(world.model.complete(&request)?),
        Callback::Tool { session, call, .. } => {
            json!({"output": world.tools.run(&session, &call)?})
        }
    })
}

impl Runtime for HostAdapter {
    fn name(&self) -> String {
        self.greeting.name.clone()
    }

    fn claims(&self) -> HostClaims {
        self.claims.clone()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        let id = format!("h{:016x}", fastrand::u64(..));
        let mut params = serde_json::to_value(&setup.place)?;
        params["cap"] = json!(setup.cap);
        self.worlds.locked().insert(id.clone(), setup.clone());
        let remote = Remote { adapter: self.clone(), id, setup };
        remote.tell("start", params)?;
        Ok(Box::new(remote))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        let pending = self.channel.send("destroy", serde_json::to_value(place)?)?;
        self.channel.receive(pending, self.timeout, message::result::<IgnoredAny>).map(drop)
    }
}

struct Remote {
    adapter: HostAdapter,
    id: String,
    setup: Setup,
}

/// Makes a request, and reads the one field of its result.
macro_rules! field {
    ($remote:expr, $method:literal, $params:tt, $name:ident: $type:ty) => {{
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Holder {
            $name: $type,
        }
        $remote.request::<Holder>($method, json!($params)).map(|it| it.$name)
    }};
}

impl Remote {
    fn request<T: DeserializeOwned>(&self, method: &str, mut params: Json) -> Result<T> {
        params["host"] = self.id.as_str().into();
        params["now"] = self.setup.clock.now().into();
        self.adapter.request(method, params)
    }

    fn tell(&self, method: &str, params: Json) -> Result<()> {
        self.request::<IgnoredAny>(method, params).map(drop)
    }
}

impl Host for Remote {
    fn send(&self, session: &str, text: &str) -> Result<()> {
        self.tell("send", json!({"session": session, "text": text}))
    }

    fn resume(&self, session: &str) -> Result<()> {
        self.tell("resume", json!({"session": session}))
    }

    fn cancel(&self, session: &str) -> Result<()> {
        self.tell("cancel", json!({"session": session}))
    }

    fn transcript(&self, session: &str) -> Result<Vec<Message>> {
        field!(self, "transcript", {"session": session}, messages: Vec<Message>)
    }

    fn stop(&self) -> Result<()> {
        self.tell("stop", json!({}))
    }

    fn call_nested(&self, session: &str, parent: &str, call: &ToolCall) -> Result<String> {
        field!(self, "callNested", {"session": session, "parent": parent, "call": call}, output: String)
    }

    fn ask(&self, session: Option<&str>, text: &str) -> Result<String> {
        field!(self, "ask", {"session": session, "text": text}, text: String)
    }

    fn remove_checkpoints(&self) -> Result<()> {
        self.tell("removeCheckpoints", json!({}))
    }

    fn context(&self, session: &str) -> Result<Option<LatestContext>> {
        field!(self, "context", {"session": session}, context: Option<LatestContext>)
    }

    fn set_state(&self, session: &str, key: &str, data: &Data) -> Result<()> {
        self.tell("setState", json!({"session": session, "key": key, "value": data}))
    }

    fn state(&self, session: &str) -> Result<BTreeMap<String, Data>> {
        field!(self, "state", {"session": session}, state: BTreeMap<String, Data>)
    }

    fn schedule(&self, session: &str, job: &ToolCall) -> Result<()> {
        self.tell("schedule", json!({"session": session, "call": job}))
    }

    fn alarm(&self, session: &str) -> Result<Option<u64>> {
        field!(self, "alarm", {"session": session}, at: Option<u64>)
    }

    fn fire_alarm(&self, session: &str) -> Result<()> {
        self.tell("fireAlarm", json!({"session": session}))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.adapter.worlds.locked().remove(&self.id);
    }
}
