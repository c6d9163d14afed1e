//! What a session is made of.

use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Record {
    Message(String),
    Reply(Reply),
    Result { call: String, text: String },
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Call {
    pub id: String,
    /// As JSON text.
    pub arguments: String,
}
