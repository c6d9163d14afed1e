//! The stored format: what the host keeps in entries, rows and values.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sessionproof::host::{LatestContext, Message, ToolCall};
use sessionproof::{Error, ErrorKind, Payload, Result};

/// Version 2 adds the summary. All else is still written as version 1, so a session stays open to
/// a release that knows only that one, until it is compacted.
const WITH_SUMMARIES: u64 = 2;
const FIRST_VERSION: u64 = 1;

/// The payload of one entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// What the transcript shows. A failed or late attempt has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nested: Option<Nested>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}

/// What the model is given in place of the start of the transcript.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub text: String,
    /// The number of messages that it stands for.
    pub replaces: usize,
}

/// One call of the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    /// Attempts are numbered as they start, and may end in another order.
    pub number: u64,
    /// None if the call failed.
    pub context: Option<LatestContext>,
}

/// A tool call that another tool made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Nested {
    pub parent: String,
    pub call: ToolCall,
}

impl Record {
    /// The entry's type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self { message: Some(_), .. } => "message",
            Self { attempt: Some(_), .. } => "attempt",
            Self { summary: Some(_), .. } => "summary",
            _ => "nested-call",
        }
    }

    pub fn encode(&self) -> Result<Payload> {
        encode_as(if self.summary.is_some() { WITH_SUMMARIES } else { FIRST_VERSION }, self)
    }
}

impl From<Message> for Record {
    fn from(message: Message) -> Self {
        Self { message: Some(message), ..Self::default() }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u64,
    #[serde(flatten)]
    body: T,
}

pub(crate) fn encode(body: &impl Serialize) -> Result<Payload> {
    encode_as(FIRST_VERSION, body)
}

fn encode_as(v: u64, body: &impl Serialize) -> Result<Payload> {
    Ok(serde_json::to_string(&Versioned { v, body })?.into())
}

pub(crate) fn decode<T: DeserializeOwned>(payload: &Payload) -> Result<T> {
    let foreign =
        |cause| Error::new(ErrorKind::Corrupt, format!("not this host's record: {cause}"));
    let Versioned { v, body } = serde_json::from_str(payload.as_str()).map_err(foreign)?;
    if !(FIRST_VERSION..=WITH_SUMMARIES).contains(&v) {
        let cause =
            format!("a record has format version {v}, and this host reads up to {WITH_SUMMARIES}");
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    serde_json::from_value(body).map_err(foreign)
}
