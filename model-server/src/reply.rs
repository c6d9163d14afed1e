//! What the model can answer.

use crate::conversation::Call;

/// A reply of the model: a text, and then calls. Several calls are parallel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// The text, left out if it is empty.
    pub text: String,
    /// The calls. Anthropic and Gemini carry arguments as an object, so there a whole reply has
    /// `{}` for arguments that are not JSON.
    pub calls: Vec<Call>,
}

impl Reply {
    /// A reply that ends the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), calls: Vec::new() }
    }

    /// A reply of calls alone.
    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { text: String::new(), calls: calls.into_iter().collect() }
    }
}

/// A place inside a streamed reply. One that the reply lacks counts as [`Point::BeforeEnd`].
/// In a reply that is not streamed, each is the middle of the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    /// After the headers and the opening event, before any content.
    Start,
    /// After the first half of the text's characters.
    InText,
    /// Halfway through the arguments of the call with this index. Gemini sends a call as one
    /// event, so there it is inside that event.
    InArguments(usize),
    /// After the whole of the call with this index.
    AfterCall(usize),
    /// After all the content, before the event that gives the reason for stopping.
    BeforeEnd,
}

/// An error that a client is meant to retry. Its headers ask for the shortest wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HttpError {
    /// Status 429.
    RateLimit,
    /// Status 500.
    Internal,
}
