//! A request, in one form for all the APIs.

use std::fmt;

use serde_json::Value;

/// The API that a request came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// OpenAI's `/chat/completions`.
    ChatCompletions,
    /// OpenAI's `/responses`.
    Responses,
    /// Anthropic's `/messages`.
    Messages,
    /// Gemini's `:generateContent` and `:streamGenerateContent`.
    Gemini,
}

impl Api {
    /// Every API that the server speaks.
    pub const ALL: [Self; 4] =
        [Self::ChatCompletions, Self::Responses, Self::Messages, Self::Gemini];
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ChatCompletions => "OpenAI Chat Completions",
            Self::Responses => "OpenAI Responses",
            Self::Messages => "Anthropic Messages",
            Self::Gemini => "Gemini",
        })
    }
}

/// A request for the model's next reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The API that it came in.
    pub api: Api,
    /// The model that it names.
    pub model: String,
    /// Whether it asks for a stream.
    pub streamed: bool,
    /// The conversation, a message for each message, item or content that was sent. Instructions
    /// that the API keeps apart come first, as a [`Role::System`] message.
    pub messages: Vec<Message>,
    /// The functions that the model may call.
    pub tools: Vec<Tool>,
    /// The JSON Schema of the reply, if it must be JSON.
    pub reply_schema: Option<Value>,
    /// The body as it came.
    pub body: Value,
}

impl Request {
    /// The parts of all the messages in order, each with its message's role.
    pub fn parts(&self) -> impl Iterator<Item = (Role, &Part)> {
        self.messages
            .iter()
            .flat_map(|message| message.parts.iter().map(|part| (message.role, part)))
    }

    /// Whether it looks like a request for a title, a summary or a choice of model: it offers no
    /// tool, or wants JSON. Every request of a program without tools looks like that.
    pub fn is_side_request(&self) -> bool {
        self.tools.is_empty() || self.reply_schema.is_some()
    }
}

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The program's instructions, also under the name `developer`.
    System,
    /// The user. Anthropic and Gemini carry results in these messages too.
    User,
    /// The model.
    Assistant,
    /// A tool, in the OpenAI APIs.
    Tool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// The id of a Responses item.
    pub id: Option<String>,
    /// What it holds. An empty string is a part, and `null` is none.
    pub parts: Vec<Part>,
}

impl Message {
    /// A message without an id.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, id: None, parts }
    }

    /// Its texts, joined by line breaks.
    pub fn text(&self) -> String {
        joined_text(&self.parts)
    }

    /// Its calls.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    /// Its results.
    pub fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| match part {
            Part::Result(result) => Some(result),
            _ => None,
        })
    }
}

pub(crate) fn joined_text(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// A piece of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Text.
    Text(String),
    /// A call of a tool.
    Call(Call),
    /// What a tool gave.
    Result(ToolResult),
    /// Anything else, such as an image or reasoning, by the API's name for it.
    Other(String),
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// What its result refers to. Gemini lets a client leave it out, and pairs by position. Such a
    /// call and its result get an id that starts with `#`.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments as JSON text, which in a request may be malformed.
    pub arguments: String,
}

/// What a tool gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    /// The id of its call.
    pub call_id: String,
    /// Its texts, joined by line breaks. Of Gemini's object, these are the values.
    pub text: String,
    /// Whether it is marked as an error, which only Anthropic and Gemini can say.
    pub is_error: bool,
}

/// A function that a request offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// The JSON Schema of its arguments, or `null`.
    pub parameters: Value,
}
