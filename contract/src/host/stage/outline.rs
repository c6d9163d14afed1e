//! A message as text.

use crate::host::{Message, ToolCall};

pub(super) fn in_full(message: &Message) -> String {
    match message {
        Message::User { text } => format!("user {text}"),
        Message::Assistant { text, calls } => {
            let call = |it: &ToolCall| format!(" [{} {}({})]", it.id, it.name, it.input);
            format!("assistant {text}{}", calls.iter().map(call).collect::<String>())
        }
        Message::Tool { call, status, text } => {
            format!("result of {call} ({}) {text}", format!("{status:?}").to_lowercase())
        }
    }
}

/// A message on one short line.
pub(super) fn outline(message: &Message) -> String {
    crate::text::shortened(&in_full(message), 120)
}
