//! Finding a text, or the results of a call, among messages.

use crate::host::{Message, ToolStatus};

/// Whether a message has the text, or a call with it as its input.
pub(super) fn mentions(messages: &[Message], text: &str) -> bool {
    messages
        .iter()
        .any(|it| it.text().contains(text) || it.calls().iter().any(|it| it.input == text))
}

pub(super) fn results_of(messages: &[Message], call: &str) -> Vec<ToolStatus> {
    messages.iter().filter_map(|message| message.result_of(call)).collect()
}
