//! A program, with what its first turn showed: which requests are turns, and how to call its shell.

use std::sync::Arc;

use serde_json::Value as Json;
use sessionproof_model_server::{Call, Message, Request, ShellTool};

use super::program::Program;

pub(super) struct Agent {
    pub program: Arc<Program>,
    /// The tool that it offers for shell commands, unless its file says how to call one.
    pub shell: Option<ShellTool>,
    /// Each turn offers the model a tool, which tells it from a request for a title or the like.
    pub offers_tools: bool,
    /// Those of its first turn whose replies the user was not shown.
    pub side_requests: Vec<Fingerprint>,
}

/// The model, whether it streams, and how its text starts, before any of the user's.
pub(super) type Fingerprint = (String, bool, String);

pub(super) fn fingerprint(request: &Request) -> Fingerprint {
    let text = request.messages.first().map(Message::text).unwrap_or_default();
    let start = text.split("message-").next().unwrap_or_default().chars().take(40).collect();
    (request.model.clone(), request.streamed, start)
}

impl Agent {
    /// Before its first turn.
    pub fn unknown(program: Arc<Program>) -> Self {
        Self { program, shell: None, offers_tools: false, side_requests: Vec::new() }
    }

    pub fn is_side_request(&self, request: &Request) -> bool {
        request.reply_schema.is_some()
            || (self.offers_tools && request.tools.is_empty())
            || (self.shell.is_some() && request.shell_tool().is_none())
            || self.side_requests.contains(&fingerprint(request))
    }

    pub fn has_a_tool(&self) -> bool {
        self.shell.is_some() || self.program.tool.is_some()
    }

    /// A call of its shell tool. `expand` fills in the placeholders of an argument.
    pub fn call(&self, id: String, command: &str, expand: impl Fn(&str) -> String) -> Option<Call> {
        let Some((name, arguments)) = &self.program.tool else {
            return Some(self.shell.as_ref()?.call(id, command));
        };
        Some(Call { id, name: name.clone(), arguments: filled(arguments, &expand).to_string() })
    }
}

fn filled(value: &Json, expand: &impl Fn(&str) -> String) -> Json {
    match value {
        Json::String(text) => expand(text).into(),
        Json::Array(items) => items.iter().map(|it| filled(it, expand)).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), filled(it, expand))).collect()
        }
        other => other.clone(),
    }
}
