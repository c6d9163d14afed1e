//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::json::{
    CREATED, TOKENS, content, elements, format_schema, required_list, role, string, text_block,
    tool,
};
use super::stream::Stream;
use crate::conversation::{Call, Message, Part, Request, Role, ToolResult, joined_text};
use crate::reply::{Point, Reply};

pub(super) fn read(request: &mut Request) -> Result<(), String> {
    let body = &request.body;
    request.messages =
        required_list(body, "messages")?.iter().map(message).collect::<Result<_, _>>()?;
    request.tools = elements(&body["tools"])
        .iter()
        .filter_map(|it| tool(&it["function"], "parameters"))
        .collect();
    let format = &body["response_format"];
    request.reply_schema = format_schema(&format["type"], &format["json_schema"]["schema"]);
    Ok(())
}

fn message(sent: &Value) -> Result<Message, String> {
    let role = role(&sent["role"])?;
    let mut parts = content(&sent["content"], text_block);
    if role == Role::Tool {
        let (call_id, text) = (string(&sent["tool_call_id"]), joined_text(&parts));
        parts = vec![Part::Result(ToolResult { call_id, text, is_error: false })];
    }
    for call in elements(&sent["tool_calls"]) {
        let function = &call["function"];
        let arguments =
            function["arguments"].as_str().ok_or("a call's `arguments` must be a string")?;
        parts.push(Part::Call(Call {
            id: string(&call["id"]),
            name: string(&function["name"]),
            arguments: arguments.to_owned(),
        }));
    }
    Ok(Message::new(role, parts))
}

pub(super) fn whole(request: &Request, reply: &Reply, id: &str) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text, "refusal": null});
    if !reply.calls.is_empty() {
        message["tool_calls"] = reply.calls.iter().map(|it| call(it, &it.arguments)).collect();
        if reply.text.is_empty() {
            message["content"] = Value::Null;
        }
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply)});
    let mut completion = envelope(request, id, "chat.completion", &[choice]);
    completion["usage"] = usage();
    completion
}

pub(super) fn stream(request: &Request, reply: &Reply, id: &str) -> Stream {
    let chunk = |choices: &[Value]| envelope(request, id, "chat.completion.chunk", choices);
    let delta = |delta: Value| chunk(&[json!({"index": 0, "delta": delta, "finish_reason": null})]);
    let mut stream = Stream::default();
    stream.data(delta(json!({"role": "assistant", "content": ""})));
    stream.mark(Point::Start);
    if !reply.text.is_empty() {
        stream.halves(&reply.text, Point::InText, |stream, half| {
            stream.data(delta(json!({"content": half})))
        });
    }
    for (index, made) in reply.calls.iter().enumerate() {
        let mut opening = call(made, "");
        opening["index"] = index.into();
        stream.data(delta(json!({"tool_calls": [opening]})));
        stream.halves(&made.arguments, Point::InArguments(index), |stream, half| {
            stream.data(delta(
                json!({"tool_calls": [{"index": index, "function": {"arguments": half}}]}),
            ));
        });
        stream.mark(Point::AfterCall(index));
    }
    stream.mark(Point::BeforeEnd);
    stream.data(chunk(&[json!({"index": 0, "delta": {}, "finish_reason": finish_reason(reply)})]));
    if request.body["stream_options"]["include_usage"] == true {
        let mut last = chunk(&[]);
        last["usage"] = usage();
        stream.data(last);
    }
    stream.data("[DONE]");
    stream
}

fn envelope(request: &Request, id: &str, object: &str, choices: &[Value]) -> Value {
    json!({
        "id": format!("chatcmpl-{id}"), "object": object, "created": CREATED,
        "model": request.model, "choices": choices,
    })
}

fn call(call: &Call, arguments: &str) -> Value {
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

fn finish_reason(reply: &Reply) -> &'static str {
    if reply.calls.is_empty() { "stop" } else { "tool_calls" }
}

fn usage() -> Value {
    json!({"prompt_tokens": TOKENS, "completion_tokens": TOKENS, "total_tokens": 2 * TOKENS})
}
