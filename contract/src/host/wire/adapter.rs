//! A host in another process, as one more [`Runtime`].

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use sessionproof_faults::{Recorder, Traced};

use super::greeting::{Greeting, ROLE};
use super::remote::{Remote, Worlds};
use crate::host::{Feature, Host, HostClaims, Request, Runtime, Setup, ToolCall};
use crate::sync::Locked;
use crate::text::shortened;
use crate::wire::{Channel, Launch, Spawned, VERSION, message, rpc};
use crate::{Error, ErrorKind, Place, Result};

/// Each takes a thread.
const MOST_OPEN_REQUESTS: usize = 256;

#[derive(Clone)]
pub(crate) struct HostAdapter {
    pub recorder: Option<Recorder>,
    channel: Arc<Channel>,
    greeting: Arc<Greeting>,
    claims: HostClaims,
    worlds: Arc<Worlds>,
    timeout: Duration,
}

impl HostAdapter {
    pub fn launch(launch: &Launch, traced: bool, timeout: Duration) -> Result<Self> {
        let (spawned, recorder) = if traced {
            let Traced { recorder, stdin, stdout, stderr, .. } =
                Recorder::spawn(launch.command()).map_err(|it| launch.cannot_start(it))?;
            let spawned = Spawned::new(Arc::new(recorder.clone()), stdin, stdout, stderr);
            (launch.own(spawned), Some(recorder))
        } else {
            (launch.spawn().map_err(|it| launch.cannot_start(it))?, None)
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
            let response = rpc::response(&id, answer(&worlds, call));
            replies.upgrade().inspect(|channel| channel.write(&response));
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
        // `host` is taken by the id of the instance.
        setup.place.host.iter().for_each(|host| params["serverHost"] = json!(host));
        self.worlds.locked().insert(id.clone(), setup.clone());
        let (channel, worlds) = (Arc::clone(&self.channel), Arc::clone(&self.worlds));
        let remote = Remote { channel, worlds, id, setup };
        remote.tell("start", params)?;
        Ok(Box::new(remote))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        let pending = self.channel.send("destroy", serde_json::to_value(place)?)?;
        self.channel.receive(pending, self.timeout, message::result::<IgnoredAny>).map(drop)
    }
}
