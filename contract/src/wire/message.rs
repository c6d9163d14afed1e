//! Calls, replies and errors as JSON-RPC messages.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::VERSION;
use crate::layer::{Call, Reply};
use crate::{Capability, Claims, Error, ErrorKind, Payload, Receipt, UnknownName};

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
        Self::new(kind.unwrap_or(ErrorKind::Io), error.message.as_ref().map_or("", Payload::as_str))
    }
}

/// The result of `initialize`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    protocol: u64,
    pub name: String,
    durability: String,
    writers: String,
    capabilities: Vec<String>,
}

impl Greeting {
    pub fn new(name: String, claims: &Claims) -> Self {
        Self {
            protocol: VERSION,
            name,
            durability: claims.durability.to_string(),
            writers: claims.writers.to_string(),
            capabilities: claims.capabilities().map(|it| it.to_string()).collect(),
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

/// A call's method and params, without `conn`.
pub(crate) fn encode_call(call: &Call) -> serde_json::Result<(String, Json)> {
    let tagged: serde_json::Map<String, Json> =
        serde_json::from_value(serde_json::to_value(call)?)?;
    Ok(tagged.into_iter().next().unwrap_or_default())
}

pub(crate) fn decode_call(method: &str, params: Json) -> serde_json::Result<Call> {
    // A flattened option would read a malformed fork point as none, and fork everything.
    if method == "fork" && !params["at"].is_null() {
        crate::ForkPoint::deserialize(&params)?;
    }
    serde_json::from_value(Json::Object([(method.to_owned(), params)].into_iter().collect()))
}

pub(crate) fn encode_reply(reply: &Reply) -> serde_json::Result<Json> {
    Ok(match reply {
        Reply::Done | Reply::Committed(None) => json!({}),
        Reply::Committed(Some(receipt)) => json!(receipt),
        Reply::Entries(entries) => json!({"entries": entries}),
        Reply::Meta(meta) => json!(meta),
        Reply::Sessions(sessions) => json!({"sessions": sessions}),
        Reply::Path(path) => json!({"path": serde_json::to_value(path)?}),
        Reply::Value(value) => json!({"value": value}),
        Reply::Values(values) => json!({"values": values}),
        Reply::Elements(elements) => json!({"elements": elements}),
        Reply::Usage(rows) => json!({"rows": rows}),
        Reply::Totals(totals) => json!(totals),
        Reply::Projection(projection) => json!({"projection": projection}),
        Reply::Alarm(at) => json!({"at": at}),
        Reply::Entry(entry) => json!({"entry": entry}),
    })
}

/// The `result` of a response line.
pub(crate) fn result<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    #[serde(bound = "T: DeserializeOwned")]
    struct Response<T> {
        #[serde(deserialize_with = "T::deserialize")]
        result: T,
    }
    serde_json::from_slice::<Response<T>>(line).map(|response| response.result)
}

/// Reads the one field of a result.
macro_rules! field {
    ($line:expr, $name:ident: $type:ty) => {{
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Holder {
            $name: $type,
        }
        result::<Holder>($line)?.$name
    }};
}

pub(crate) fn decode_conn(line: &[u8]) -> serde_json::Result<String> {
    Ok(field!(line, conn: String))
}

pub(crate) fn decode_version(line: &[u8]) -> serde_json::Result<Json> {
    Ok(field!(line, protocol: Json))
}

pub(crate) fn decode_reply(call: &Call, claims: &Claims, line: &[u8]) -> serde_json::Result<Reply> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object")]
    struct Nothing {}
    // Null is what a function with no result gives in most languages.
    let nothing = || result::<Option<Nothing>>(line);
    Ok(match call {
        Call::Commit { .. } if claims.has(Capability::Seq) => {
            Reply::Committed(Some(result::<Receipt>(line)?))
        }
        Call::Commit { .. } => nothing().map(|_| Reply::Committed(None))?,
        Call::Disconnect {} | Call::Delete { .. } | Call::Import { .. } | Call::Flush {} => {
            nothing().map(|_| Reply::Done)?
        }
        Call::Entries { .. } | Call::Export { .. } | Call::Scan { .. } | Call::Branch { .. } => {
            Reply::Entries(field!(line, entries: Vec<crate::Entry>))
        }
        Call::Create { .. } | Call::Open { .. } | Call::Fork { .. } => Reply::Meta(result(line)?),
        Call::List {} => Reply::Sessions(field!(line, sessions: Vec<crate::Meta>)),
        Call::Locate { .. } => Reply::Path(field!(line, path: PathBuf)),
        Call::Value { .. } => Reply::Value(field!(line, value: Option<crate::Value>)),
        Call::Values { .. } => Reply::Values(field!(line, values: Vec<crate::Value>)),
        Call::Elements { .. } => Reply::Elements(field!(line, elements: Vec<crate::Element>)),
        Call::Usage { .. } => Reply::Usage(field!(line, rows: Vec<crate::UsageRow>)),
        Call::Totals { .. } => Reply::Totals(result(line)?),
        Call::Projection { .. } => {
            Reply::Projection(field!(line, projection: Option<crate::Projection>))
        }
        Call::Alarm { .. } => Reply::Alarm(field!(line, at: Option<u64>)),
        Call::Entry { .. } => Reply::Entry(field!(line, entry: Option<crate::Entry>)),
    })
}
