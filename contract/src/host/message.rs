//! What passes between a host, its model and its tools.

use serde::{Deserialize, Serialize};

/// One item of a transcript. A host leaves out what fits no role, such as a system prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Message {
    /// What the user sent.
    #[non_exhaustive]
    User {
        /// The content.
        text: String,
    },
    /// What the model replied.
    #[non_exhaustive]
    Assistant {
        /// The content.
        text: String,
        /// The tools that it asked for.
        #[serde(default)]
        calls: Vec<ToolCall>,
    },
    /// The result of a tool call.
    #[non_exhaustive]
    Tool {
        /// The call's id.
        call: String,
        /// How the call ended.
        status: ToolStatus,
        /// The tool's output, or why there is none.
        text: String,
    },
}

impl Message {
    /// What the user sent.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into() }
    }

    /// What the model replied, and the tools that it asked for.
    pub fn assistant(text: impl Into<String>, calls: Vec<ToolCall>) -> Self {
        Self::Assistant { text: text.into(), calls }
    }

    /// The result of the tool call with the id `call`.
    pub fn tool(call: impl Into<String>, status: ToolStatus, text: impl Into<String>) -> Self {
        Self::Tool { call: call.into(), status, text: text.into() }
    }

    /// The content.
    pub fn text(&self) -> &str {
        let (Self::User { text } | Self::Assistant { text, .. } | Self::Tool { text, .. }) = self;
        text
    }

    /// The tools that it asks for.
    pub fn calls(&self) -> &[ToolCall] {
        if let Self::Assistant { calls, .. } = self { calls } else { &[] }
    }

    /// How the call with this id ended, if this is its result.
    pub fn result_of(&self, id: &str) -> Option<ToolStatus> {
        match self {
            Self::Tool { call, status, .. } if call == id => Some(*status),
            _ => None,
        }
    }
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ToolStatus {
    /// The tool ran and succeeded.
    Ok,
    /// The tool failed, or could not be started.
    Error,
    /// The turn was cancelled before the tool was started.
    Aborted,
    /// The host died before it had recorded a result. The tool may have run.
    Unknown,
}

/// A request to run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Unique within the session. A host keeps it as it is.
    pub id: String,
    /// The tool. The rules only use `work`.
    pub name: String,
    /// The tool's one argument.
    pub input: String,
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), input: input.into() }
    }
}

/// What a host sends to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The session that it is made for, if any.
    pub session: Option<String>,
    /// The conversation so far.
    pub messages: Vec<Message>,
}

impl Request {
    /// A request for a session, or for none.
    pub fn new(session: Option<&str>, messages: Vec<Message>) -> Self {
        Self { session: session.map(str::to_owned), messages }
    }
}

/// What the model answers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reply {
    /// The content.
    pub text: String,
    /// The tools to run. A reply with none ends the turn.
    pub calls: Vec<ToolCall>,
    /// The model that answered.
    pub model: String,
    /// The size of the request.
    pub input_tokens: u64,
    /// The largest request that the model takes.
    pub context_window: u64,
}

impl Reply {
    /// A reply that calls no tool and reports no usage.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds a tool call.
    #[must_use]
    pub fn calling(mut self, call: ToolCall) -> Self {
        self.calls.push(call);
        self
    }

    /// Sets who answered, and how full its context was.
    #[must_use]
    pub fn usage(self, model: impl Into<String>, input_tokens: u64, context_window: u64) -> Self {
        Self { model: model.into(), input_tokens, context_window, ..self }
    }
}

/// The row that a host derives from a session's newest successful model call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LatestContext {
    /// The model that answered.
    pub model: String,
    /// The size of the request.
    pub input_tokens: u64,
    /// The largest request that the model takes.
    pub context_window: u64,
    /// What the request was made of.
    pub composition: Composition,
}

impl LatestContext {
    /// The row for one exchange with the model.
    pub fn of(request: &Request, reply: &Reply) -> Self {
        let mut composition = Composition::default();
        for message in &request.messages {
            match message {
                Message::User { .. } => composition.user += 1,
                Message::Assistant { .. } => composition.assistant += 1,
                Message::Tool { .. } => composition.tool += 1,
            }
        }
        let Reply { input_tokens, context_window, .. } = *reply;
        Self { model: reply.model.clone(), input_tokens, context_window, composition }
    }
}

/// The number of messages of each role in a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Composition {
    /// Messages from the user.
    pub user: u64,
    /// Replies of the model.
    pub assistant: u64,
    /// Tool results.
    pub tool: u64,
}
