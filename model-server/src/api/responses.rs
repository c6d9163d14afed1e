//! OpenAI Responses.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::json::{
    CREATED, TOKENS, content, elements, format_schema, role, string, text_block, tool,
};
use super::stream::Stream;
use crate::conversation::{Call, Message, Part, Request, Role, ToolResult, joined_text};
use crate::reply::{Point, Reply};

/// What the provider keeps unless told not to, and a later request may name in place of sending it:
/// each response with the conversation before it, and each item of a response.
#[derive(Default)]
pub(crate) struct Stored(Mutex<HashMap<String, Vec<Message>>>);

impl Stored {
    pub(super) fn keep(&self, request: &Request, reply: &Reply, id: &str) {
        if request.body["store"] == false {
            return;
        }
        // Instructions do not carry over to the next response.
        let instructions = usize::from(request.body["instructions"].is_string());
        let mut conversation = request.messages[instructions..].to_vec();
        let mut stored = self.lock();
        for item in output(reply, id) {
            let message = message(&item).expect("the server's own items are well formed");
            stored.insert(string(&item["id"]), vec![message.clone()]);
            conversation.push(message);
        }
        stored.insert(format!("resp_{id}"), conversation);
    }

    fn get(&self, id: &Value) -> Result<Vec<Message>, String> {
        self.lock()
            .get(&string(id))
            .cloned()
            .ok_or(format!("no response or item is stored as {id}"))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<Message>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn read(request: &mut Request, stored: &Stored) -> Result<(), String> {
    let (body, messages) = (&request.body, &mut request.messages);
    if body["instructions"].is_string() {
        messages.push(Message::new(Role::System, content(&body["instructions"], text_block)));
    }
    if body["previous_response_id"].is_string() {
        messages.extend(stored.get(&body["previous_response_id"])?);
    }
    if body["input"].is_string() {
        messages.push(Message::new(Role::User, content(&body["input"], text_block)));
    }
    for item in elements(&body["input"]) {
        if item["type"] == "item_reference" || item["type"].is_null() && item["role"].is_null() {
            messages.extend(stored.get(&item["id"])?);
        } else {
            messages.push(message(item)?);
        }
    }
    if messages.is_empty() {
        return Err("`input` is missing".to_owned());
    }
    let functions = elements(&body["tools"]).iter().filter(|it| it["type"] == "function");
    request.tools = functions.filter_map(|it| tool(it, "parameters")).collect();
    let format = &body["text"]["format"];
    request.reply_schema = format_schema(&format["type"], &format["schema"]);
    Ok(())
}

fn message(item: &Value) -> Result<Message, String> {
    let call_id = string(&item["call_id"]);
    let (role, parts) = match item["type"].as_str().unwrap_or("message") {
        "message" => (role(&item["role"])?, content(&item["content"], text_block)),
        "function_call" => {
            let arguments =
                item["arguments"].as_str().ok_or("a call's `arguments` must be a string")?;
            let call =
                Call { id: call_id, name: string(&item["name"]), arguments: arguments.to_owned() };
            (Role::Assistant, vec![Part::Call(call)])
        }
        "function_call_output" => {
            let text = joined_text(&content(&item["output"], text_block));
            (Role::Tool, vec![Part::Result(ToolResult { call_id, text, is_error: false })])
        }
        other => (Role::Assistant, vec![Part::Other(other.to_owned())]),
    };
    Ok(Message { role, id: item["id"].as_str().map(str::to_owned), parts })
}

fn output(reply: &Reply, id: &str) -> Vec<Value> {
    let text = (!reply.text.is_empty()).then(|| {
        json!({
            "type": "message", "id": format!("msg_{id}"), "status": "completed", "role": "assistant",
            "content": [text_part(&reply.text)],
        })
    });
    let calls = reply.calls.iter().enumerate().map(|(index, call)| {
        json!({
            "type": "function_call", "id": format!("fc_{id}_{index}"), "status": "completed",
            "call_id": call.id, "name": call.name, "arguments": call.arguments,
        })
    });
    text.into_iter().chain(calls).collect()
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}

pub(super) fn whole(request: &Request, reply: &Reply, id: &str) -> Value {
    json!({
        "id": format!("resp_{id}"), "object": "response", "created_at": CREATED, "status": "completed",
        "model": request.model, "output": output(reply, id), "error": null, "incomplete_details": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": {
            "input_tokens": TOKENS, "output_tokens": TOKENS, "total_tokens": 2 * TOKENS,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    })
}

pub(super) fn stream(request: &Request, reply: &Reply, id: &str) -> Stream {
    let response = whole(request, reply, id);
    let begun = with(&response, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut stream = Stream::default();
    send(&mut stream, "created", json!({"response": begun}));
    send(&mut stream, "in_progress", json!({"response": begun}));
    stream.mark(Point::Start);
    let items = elements(&response["output"]);
    let texts = items.len() - reply.calls.len();
    for (index, item) in items.iter().enumerate() {
        match index.checked_sub(texts) {
            None => stream_text(&mut stream, item, &reply.text),
            Some(call) => stream_call(&mut stream, item, index, call),
        }
    }
    stream.mark(Point::BeforeEnd);
    send(&mut stream, "completed", json!({"response": response}));
    stream
}

fn stream_text(stream: &mut Stream, item: &Value, text: &str) {
    let place = json!({"item_id": item["id"], "output_index": 0, "content_index": 0});
    let begun = with(item, json!({"status": "in_progress", "content": []}));
    send(stream, "output_item.added", json!({"output_index": 0, "item": begun}));
    send(stream, "content_part.added", with(&place, json!({"part": text_part("")})));
    stream.halves(text, Point::InText, |stream, half| {
        send(stream, "output_text.delta", with(&place, json!({"delta": half, "logprobs": []})));
    });
    send(stream, "output_text.done", with(&place, json!({"text": text, "logprobs": []})));
    send(stream, "content_part.done", with(&place, json!({"part": text_part(text)})));
    send(stream, "output_item.done", json!({"output_index": 0, "item": item}));
}

fn stream_call(stream: &mut Stream, item: &Value, index: usize, call: usize) {
    let place = json!({"item_id": item["id"], "output_index": index});
    let begun = with(item, json!({"status": "in_progress", "arguments": ""}));
    send(stream, "output_item.added", json!({"output_index": index, "item": begun}));
    stream.halves(&string(&item["arguments"]), Point::InArguments(call), |stream, half| {
        send(stream, "function_call_arguments.delta", with(&place, json!({"delta": half})));
    });
    let done = json!({"name": item["name"], "arguments": item["arguments"]});
    send(stream, "function_call_arguments.done", with(&place, done));
    send(stream, "output_item.done", json!({"output_index": index, "item": item}));
    stream.mark(Point::AfterCall(call));
}

fn send(stream: &mut Stream, kind: &str, mut event: Value) {
    event["type"] = format!("response.{kind}").into();
    event["sequence_number"] = stream.pieces.len().into();
    stream.event(event);
}

/// A copy of `object` in which `fields` are set.
fn with(object: &Value, fields: Value) -> Value {
    let both = [object, &fields].into_iter().filter_map(Value::as_object).flatten();
    both.map(|(name, value)| (name.clone(), value.clone())).collect()
}
