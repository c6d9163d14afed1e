//! One instance in an adapter, as one more [`Host`].

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value as Json, json};

use crate::host::{Host, LatestContext, Message, Setup, ToolCall};
use crate::sync::Locked;
use crate::wire::{Channel, message};
use crate::{Data, Result};

/// What answers the model and tool calls of each running instance.
pub(super) type Worlds = Mutex<HashMap<String, Setup>>;

pub(super) struct Remote {
    pub channel: Arc<Channel>,
    pub worlds: Arc<Worlds>,
    pub id: String,
    pub setup: Setup,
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
    /// A request stays open while a rule holds the host's calls, so the rule keeps the time.
    fn request<T: DeserializeOwned>(&self, method: &str, mut params: Json) -> Result<T> {
        params["host"] = self.id.as_str().into();
        params["now"] = self.setup.clock.now().into();
        self.channel.receive(self.channel.send(method, params)?, Duration::MAX, message::result)
    }

    pub fn tell(&self, method: &str, params: Json) -> Result<()> {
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

    fn compact(&self, session: &str) -> Result<()> {
        self.tell("compact", json!({"session": session}))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.worlds.locked().remove(&self.id);
    }
}
