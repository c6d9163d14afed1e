//! Calls, replies and errors as JSON-RPC messages.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::VERSION;
pub(crate) use crate::layer::table::result;
use crate::layer::{Call, Reply};
use crate::scenario::{Effect, Scenario};
use crate::text::shortened;
use crate::{Capability, Claims, Error, ErrorKind, Payload, UnknownName};

const STACK_LINES: usize = 30;

/// The part of any message that says what it is.
#[derive(Deserialize)]
pub(crate) struct Envelope {
    pub id: Option<Json>,
    pub method: Option<String>,
    pub error: Option<WireError>,
}

#[derive(Deserialize)]
pub(crate) struct WireError {
    /// Not JSON, but read as a payload is: an exception's text may quote a lone surrogate.
    message: Option<Payload>,
    #[serde(default)]
    data: Json,
}

impl From<WireError> for Error {
    fn from(error: WireError) -> Self {
        let kind = error.data["kind"].as_str().and_then(ErrorKind::named);
        let stack = error.data["stack"].as_str().map(outline);
        let location = error.data["location"].as_str().map(|it| shortened(it, 200));
        Self::new(kind.unwrap_or(ErrorKind::Io), error.message.as_ref().map_or("", Payload::as_str))
            .with_exception((stack, location))
            .with_wrong_answer(error.data["wrong"].as_str().map(|it| shortened(it, 60)))
    }
}

/// The start and the end of a long stack. Which of them is the innermost depends on the language.
fn outline(stack: &str) -> String {
    let mut lines: Vec<_> = stack.trim_end().lines().map(|it| shortened(it, 200)).collect();
    if lines.len() > STACK_LINES {
        let hidden = STACK_LINES / 2..lines.len() - STACK_LINES / 2;
        lines.splice(hidden.clone(), [format!("… {} more", hidden.len())]);
    }
    lines.join("\n")
}

/// The result of `initialize`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    protocol: u64,
    pub name: String,
    durability: String,
    writers: String,
    capabilities: Vec<String>,
    /// Those of the capabilities that a connection may turn out to lack. Any list asks for a probe.
    #[serde(default, skip_serializing)]
    pub optional: Option<Vec<String>>,
    #[serde(default, skip_serializing)]
    pub versions: Json,
    #[serde(default, skip_serializing)]
    pub scenarios: Vec<Scenario>,
}

impl Greeting {
    pub fn new(name: String, claims: &Claims) -> Self {
        Self {
            protocol: VERSION,
            name,
            durability: claims.durability.to_string(),
            writers: claims.writers.to_string(),
            capabilities: claims.capabilities().map(|it| it.to_string()).collect(),
            optional: None,
            versions: Json::Null,
            scenarios: Vec::new(),
        }
    }

    pub fn claims(&self) -> Result<Claims, UnknownName> {
        Ok(Claims::new(self.durability.parse()?)
            .writers(self.writers.parse()?)
            .with(self.capabilities.iter().filter_map(|name| name.parse().ok())))
    }

    /// Capabilities of a later release, or misspelt ones.
    pub fn unknown_capabilities(&self) -> Vec<String> {
        let unknown = |name: &&String| name.parse::<Capability>().is_err();
        self.capabilities.iter().filter(unknown).cloned().collect()
    }
}

/// The result of `connect`.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(crate) struct Connected {
    pub conn: String,
    #[serde(default)]
    pub lacks: Vec<String>,
}

/// The one notification that a store's adapter sends.
pub(super) fn decode_effect(line: &[u8]) -> Result<Effect, String> {
    #[derive(Deserialize)]
    #[serde(tag = "method", content = "params")]
    enum Notification {
        #[serde(rename = "effect")]
        Effect(Effect),
    }
    let Notification::Effect(effect) = serde_json::from_slice(line)
        .map_err(|cause| format!("the adapter sent a wrong notification: {cause}"))?;
    Ok(effect)
}

pub(crate) fn decode_version(line: &[u8]) -> serde_json::Result<Json> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Versioned {
        protocol: Json,
    }
    Ok(result::<Versioned>(line)?.protocol)
}

pub(crate) fn decode_reply(call: &Call, claims: &Claims, line: &[u8]) -> serde_json::Result<Reply> {
    call.operation().reply.decode(claims, line)
}
