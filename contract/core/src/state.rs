//! The state that a session keeps beside its log.

use serde::{Deserialize, Serialize};

use super::Payload;

/// What a value holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Data {
    /// JSON text; `payload` on the wire.
    #[serde(rename = "payload")]
    Json(Payload),
    /// Bytes, under the claim `binary-values`; `bytes`, in base64, on the wire.
    #[serde(rename = "bytes", with = "as_base64")]
    Bytes(Vec<u8>),
}

/// The current value of a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Value {
    /// The key, within its namespace.
    pub key: String,
    /// The content.
    #[serde(flatten)]
    pub data: Data,
    /// The number of the write that set it, under the claim `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

impl Value {
    /// A value as a store reports it.
    pub fn new(key: impl Into<String>, data: Data, seq: Option<u64>) -> Self {
        Self { key: key.into(), data, seq }
    }
}

/// One element of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Element {
    /// The content.
    pub payload: Payload,
    /// The number of the write that appended it, which is also its cursor.
    pub seq: u64,
}

impl Element {
    /// An element as a store reports it.
    pub fn new(payload: impl Into<Payload>, seq: u64) -> Self {
        Self { payload: payload.into(), seq }
    }
}

/// One row of the ledger of tokens and cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UsageRow {
    /// Unique among the session's entries and usage rows.
    pub id: String,
    /// The entry that this was spent on, if any.
    pub entry: Option<String>,
    /// Input tokens; negative only in an adjustment.
    pub input: i64,
    /// Output tokens; negative only in an adjustment.
    pub output: i64,
    /// Cost, in any one currency.
    pub cost: f64,
    /// The row corrects earlier rows.
    #[serde(default)]
    pub adjustment: bool,
    /// The number that the store gave this write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

impl UsageRow {
    /// A row that names no entry and is not an adjustment.
    pub fn new(id: impl Into<String>, input: i64, output: i64, cost: f64) -> Self {
        Self { id: id.into(), entry: None, input, output, cost, adjustment: false, seq: None }
    }
}

/// The sums of a session's log and ledger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of entries of type `message`.
    pub messages: u64,
    /// Input tokens.
    pub input: i64,
    /// Output tokens.
    pub output: i64,
    /// Cost.
    pub cost: f64,
}

impl Totals {
    /// Totals as a store reports them.
    pub fn new(messages: u64, input: i64, output: i64, cost: f64) -> Self {
        Self { messages, input, output, cost }
    }
}

/// A row derived from an entry, such as "the latest context size". A session has one for each name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Projection {
    /// Which row this is.
    pub name: String,
    /// The entry it was derived from: an earlier one, or an earlier write of the same commit.
    pub source: String,
    /// A row replaces the stored one unless this is lower; the commit succeeds either way.
    pub order: u64,
    /// The content.
    pub payload: Payload,
}

impl Projection {
    /// A row derived from the entry `source`.
    pub fn new(
        name: impl Into<String>,
        source: impl Into<String>,
        order: u64,
        payload: impl Into<Payload>,
    ) -> Self {
        Self { name: name.into(), source: source.into(), order, payload: payload.into() }
    }
}

mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
