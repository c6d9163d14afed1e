//! The four APIs, from the client's side. It shares no code with the model server.

use serde_json::{Value, json};

use super::record::{Call, Record, Reply};

const TOOL: &str = "bash";

#[derive(Clone, Copy)]
pub(super) enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
}

impl Api {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Messages, Self::Gemini];

    pub fn name(self) -> &'static str {
        ["chat", "responses", "messages", "gemini"][self as usize]
    }

    /// The path and the body of a request for a stream.
    pub fn request(self, history: &[Record]) -> (&'static str, Value) {
        let schema = json!({"type": "object", "properties": {"command": {"type": "string"}}});
        let each =
            |render: fn(&Record) -> Vec<Value>| Value::from_iter(history.iter().flat_map(render));
        match self {
            Self::Chat => (
                "/v1/chat/completions",
                json!({
                    "model": "small", "stream": true, "messages": each(chat),
                    "tools": [{"type": "function", "function": {"name": TOOL, "parameters": schema}}],
                }),
            ),
            Self::Responses => (
                "/v1/responses",
                json!({
                    "model": "small", "stream": true, "store": false, "input": each(responses),
                    "tools": [{"type": "function", "name": TOOL, "parameters": schema}],
                }),
            ),
            Self::Messages => (
                "/v1/messages",
                json!({
                    "model": "small", "stream": true, "max_tokens": 1024, "messages": each(messages),
                    "tools": [{"name": TOOL, "input_schema": schema}],
                }),
            ),
            Self::Gemini => (
                "/v1beta/models/small:streamGenerateContent?alt=sse",
                json!({
                    "contents": gemini(history),
                    "tools": [{"functionDeclarations": [{"name": TOOL, "parameters": schema}]}],
                }),
            ),
        }
    }

    /// Adds an event of the stream to the reply, and says whether that is now whole.
    pub fn take(self, event: &Value, reply: &mut Reply) -> bool {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let call =
            |id: &Value| id.as_str().map(|id| Call { id: id.to_owned(), arguments: String::new() });
        let (words, new_call, arguments, is_last) = match (self, event["type"].as_str()) {
            (Self::Chat, _) => {
                let (choice, piece) =
                    (&event["choices"][0], &event["choices"][0]["delta"]["tool_calls"][0]);
                let arguments = text(&piece["function"]["arguments"]);
                (
                    text(&choice["delta"]["content"]),
                    call(&piece["id"]),
                    arguments,
                    choice["finish_reason"].is_string(),
                )
            }
            (Self::Responses, kind) => {
                let delta = |wanted| {
                    if kind == Some(wanted) { text(&event["delta"]) } else { String::new() }
                };
                let new_call = call(&event["item"]["call_id"])
                    .filter(|_| kind == Some("response.output_item.added"));
                let arguments = delta("response.function_call_arguments.delta");
                (
                    delta("response.output_text.delta"),
                    new_call,
                    arguments,
                    kind == Some("response.completed"),
                )
            }
            (Self::Messages, kind) => {
                let (delta, new_call) = (&event["delta"], call(&event["content_block"]["id"]));
                (
                    text(&delta["text"]),
                    new_call,
                    text(&delta["partial_json"]),
                    kind == Some("message_stop"),
                )
            }
            (Self::Gemini, _) => {
                let (candidate, part) =
                    (&event["candidates"][0], &event["candidates"][0]["content"]["parts"][0]);
                let arguments =
                    part["functionCall"].get("args").map(Value::to_string).unwrap_or_default();
                (
                    text(&part["text"]),
                    call(&part["functionCall"]["id"]),
                    arguments,
                    candidate["finishReason"].is_string(),
                )
            }
        };
        reply.text.push_str(&words);
        reply.calls.extend(new_call);
        reply.calls.last_mut().into_iter().for_each(|call| call.arguments.push_str(&arguments));
        is_last
    }
}

/// Arguments that are not JSON stay a string.
fn parsed(call: &Call) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.clone().into())
}

fn text_of(reply: &Reply) -> Option<&str> {
    Some(&*reply.text).filter(|it| !it.is_empty())
}

fn chat(record: &Record) -> Vec<Value> {
    vec![match record {
        Record::Message(text) => json!({"role": "user", "content": text}),
        Record::Result { call, text } => {
            json!({"role": "tool", "tool_call_id": call, "content": text})
        }
        Record::Reply(reply) if reply.calls.is_empty() => {
            json!({"role": "assistant", "content": reply.text})
        }
        Record::Reply(reply) => {
            let call = |it: &Call| json!({"id": it.id, "type": "function", "function": {"name": TOOL, "arguments": it.arguments}});
            json!({"role": "assistant", "content": text_of(reply), "tool_calls": Value::from_iter(reply.calls.iter().map(call))})
        }
    }]
}

fn responses(record: &Record) -> Vec<Value> {
    match record {
        Record::Message(text) => vec![json!({"role": "user", "content": text})],
        Record::Result { call, text } => {
            vec![json!({"type": "function_call_output", "call_id": call, "output": text})]
        }
        Record::Reply(reply) => {
            let call = |it: &Call| json!({"type": "function_call", "call_id": it.id, "name": TOOL, "arguments": it.arguments});
            let text = text_of(reply).map(|text| json!({"role": "assistant", "content": text}));
            text.into_iter().chain(reply.calls.iter().map(call)).collect()
        }
    }
}

fn messages(record: &Record) -> Vec<Value> {
    vec![match record {
        Record::Message(text) => json!({"role": "user", "content": text}),
        Record::Result { call, text } => {
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": text}]})
        }
        Record::Reply(reply) => {
            let call = |it: &Call| json!({"type": "tool_use", "id": it.id, "name": TOOL, "input": parsed(it)});
            let text = text_of(reply).map(|text| json!({"type": "text", "text": text}));
            json!({"role": "assistant", "content": Value::from_iter(text.into_iter().chain(reply.calls.iter().map(call)))})
        }
    }]
}

/// The results of one reply share a content.
fn gemini(history: &[Record]) -> Value {
    let parts = |record: &Record| match record {
        Record::Message(text) => vec![json!({"text": text})],
        Record::Result { call, text } => {
            vec![
                json!({"functionResponse": {"id": call, "name": TOOL, "response": {"output": text}}}),
            ]
        }
        Record::Reply(reply) => {
            let call = |it: &Call| json!({"functionCall": {"id": it.id, "name": TOOL, "args": parsed(it)}});
            let text = text_of(reply).map(|text| json!({"text": text}));
            text.into_iter().chain(reply.calls.iter().map(call)).collect()
        }
    };
    let groups =
        history.chunk_by(|a, b| matches!((a, b), (Record::Result { .. }, Record::Result { .. })));
    Value::from_iter(groups.map(|group| {
        let role = if matches!(group[0], Record::Reply(_)) { "model" } else { "user" };
        json!({"role": role, "parts": Value::from_iter(group.iter().flat_map(parts))})
    }))
}
