//! The conversations that each provider refuses with status 400.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use crate::conversation::{Api, Message, Part, Request, Role};

/// Why the provider would refuse a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What is wrong.
    pub kind: RefusalKind,
    /// Where, as an index into [`Request::messages`].
    pub message: usize,
    /// The id of the call or item, if it is about one.
    pub id: Option<String>,
}

/// What a provider refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RefusalKind {
    /// A call has no result where the provider wants it.
    CallWithoutResult,
    /// A result has no call where the provider wants it.
    ResultWithoutCall,
    /// An id of a call, a result or an item comes twice.
    RepeatedId,
    /// A message, or a text in it, is empty.
    EmptyMessage,
    /// A call's arguments are not a JSON object.
    ArgumentsNotJson,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.id.as_deref().unwrap_or_default();
        match self.kind {
            RefusalKind::CallWithoutResult => {
                write!(f, "the call {id:?} is not followed by its result")
            }
            RefusalKind::ResultWithoutCall => {
                write!(f, "the result for {id:?} does not follow its call")
            }
            RefusalKind::RepeatedId => write!(f, "the id {id:?} comes twice"),
            RefusalKind::EmptyMessage => write!(f, "a message is empty"),
            RefusalKind::ArgumentsNotJson => {
                write!(f, "the arguments of the call {id:?} are not a JSON object")
            }
        }
    }
}

impl Request {
    /// Why the provider of this request's API would refuse it, if it would.
    pub fn refusal(&self) -> Option<Refusal> {
        let messages = &self.messages;
        match self.api {
            Api::ChatCompletions => chat_completions(self),
            Api::Responses => responses(messages),
            Api::Messages => anthropic(messages),
            Api::Gemini => gemini(messages),
        }
        .err()
    }
}

type Checked = Result<(), Refusal>;

fn refuse(kind: RefusalKind, message: usize, id: &str) -> Checked {
    Err(Refusal { kind, message, id: Some(id.to_owned()) })
}

fn refuse_empty(message: usize) -> Checked {
    Err(Refusal { kind: RefusalKind::EmptyMessage, message, id: None })
}

/// The calls of the model's latest turn, which want their results at once.
#[derive(Default)]
struct OpenCalls<'a> {
    waiting: Vec<(usize, &'a str)>,
    answered: HashSet<&'a str>,
}

impl<'a> OpenCalls<'a> {
    fn open(&mut self, index: usize, message: &'a Message) {
        self.waiting.extend(message.calls().map(|call| (index, call.id.as_str())));
    }

    fn answer(&mut self, index: usize, id: &'a str) -> Checked {
        if !self.answered.insert(id) {
            return refuse(RefusalKind::RepeatedId, index, id);
        }
        if self.waiting.extract_if(.., |(_, call)| *call == id).count() == 0 {
            return refuse(RefusalKind::ResultWithoutCall, index, id);
        }
        Ok(())
    }

    fn close(&mut self) -> Checked {
        self.answered.clear();
        self.waiting
            .first()
            .map_or(Ok(()), |(index, id)| refuse(RefusalKind::CallWithoutResult, *index, id))
    }
}

/// Ids may come again in a later turn, arguments are any string, and `""` is content.
fn chat_completions(request: &Request) -> Checked {
    let mut calls = OpenCalls::default();
    for (index, message) in request.messages.iter().enumerate() {
        if message.role == Role::Tool {
            message.results().try_for_each(|result| calls.answer(index, &result.call_id))?;
            continue;
        }
        calls.close()?;
        let listed = request.body["messages"][index]["tool_calls"].as_array();
        if message.parts.is_empty() || listed.is_some_and(Vec::is_empty) {
            return refuse_empty(index);
        }
        calls.open(index, message);
    }
    calls.close()
}

/// A result may come any time after its call. Only the ids of items must differ.
fn responses(messages: &[Message]) -> Checked {
    let (mut items, mut called) = (HashSet::new(), HashSet::new());
    let answered: HashSet<_> =
        messages.iter().flat_map(Message::results).map(|it| &it.call_id).collect();
    for (index, message) in messages.iter().enumerate() {
        if let Some(id) = message.id.as_ref().filter(|id| !items.insert(*id)) {
            return refuse(RefusalKind::RepeatedId, index, id);
        }
        if let Some(call) = message.calls().find(|call| !answered.contains(&call.id)) {
            return refuse(RefusalKind::CallWithoutResult, index, &call.id);
        }
        called.extend(message.calls().map(|call| &call.id));
        if let Some(result) = message.results().find(|result| !called.contains(&result.call_id)) {
            return refuse(RefusalKind::ResultWithoutCall, index, &result.call_id);
        }
    }
    Ok(())
}

/// Neighbours of one role are one turn, and results come first in theirs.
fn anthropic(messages: &[Message]) -> Checked {
    let (mut calls, mut ids) = (OpenCalls::default(), HashSet::new());
    let mut previous = Role::System;
    for (index, message) in messages.iter().enumerate().filter(|(_, it)| it.role != Role::System) {
        let is_prefill = message.role == Role::Assistant && index + 1 == messages.len();
        let is_blank = |part: &Part| matches!(part, Part::Text(text) if text.is_empty());
        if !is_prefill && (message.parts.is_empty() || message.parts.iter().any(is_blank)) {
            return refuse_empty(index);
        }
        if message.role == Role::Assistant && previous != Role::Assistant {
            calls.close()?;
        }
        arguments_are_objects(index, message)?;
        for part in &message.parts {
            match part {
                Part::Call(call) if !ids.insert(&call.id) => {
                    return refuse(RefusalKind::RepeatedId, index, &call.id);
                }
                Part::Result(result) => calls.answer(index, &result.call_id)?,
                _ if message.role == Role::User => calls.close()?,
                _ => {}
            }
        }
        calls.open(index, message);
        previous = message.role;
    }
    calls.close()
}

/// Results are counted, not matched by id.
fn gemini(messages: &[Message]) -> Checked {
    let mut calls = OpenCalls::default();
    for (index, message) in messages.iter().enumerate().filter(|(_, it)| it.role != Role::System) {
        if message.parts.is_empty() {
            return refuse_empty(index);
        }
        arguments_are_objects(index, message)?;
        for result in message.results() {
            if calls.waiting.is_empty() {
                return refuse(RefusalKind::ResultWithoutCall, index, &result.call_id);
            }
            let named = calls.waiting.iter().position(|(_, id)| *id == result.call_id);
            calls.waiting.remove(named.unwrap_or(0));
        }
        if message.role == Role::User {
            calls.close()?;
        }
        calls.open(index, message);
    }
    calls.close()
}

fn arguments_are_objects(index: usize, message: &Message) -> Checked {
    let is_object = |text| serde_json::from_str(text).is_ok_and(|value: Value| value.is_object());
    let malformed = message.calls().find(|call| !is_object(&call.arguments));
    malformed.map_or(Ok(()), |call| refuse(RefusalKind::ArgumentsNotJson, index, &call.id))
}
