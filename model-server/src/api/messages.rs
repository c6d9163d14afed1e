//! Anthropic Messages.

use serde_json::{Value, json};

use super::json::{
    TOKENS, arguments_object, content, elements, required_list, role, string, text_block, tool,
};
use super::stream::Stream;
use crate::conversation::{Call, Message, Part, Request, Role, ToolResult, joined_text};
use crate::reply::{Point, Reply};

pub(super) fn read(request: &mut Request) -> Result<(), String> {
    let body = &request.body;
    if !body["system"].is_null() {
        request.messages.push(Message::new(Role::System, content(&body["system"], text_block)));
    }
    for sent in required_list(body, "messages")? {
        request.messages.push(Message::new(role(&sent["role"])?, content(&sent["content"], block)));
    }
    request.tools =
        elements(&body["tools"]).iter().filter_map(|it| tool(it, "input_schema")).collect();
    request.reply_schema = body["output_config"]["format"].get("schema").cloned();
    Ok(())
}

fn block(block: &Value) -> Part {
    match block["type"].as_str() {
        Some("tool_use") => Part::Call(Call {
            id: string(&block["id"]),
            name: string(&block["name"]),
            arguments: block["input"].to_string(),
        }),
        Some("tool_result") => Part::Result(ToolResult {
            call_id: string(&block["tool_use_id"]),
            text: joined_text(&content(&block["content"], text_block)),
            is_error: block["is_error"] == true,
        }),
        _ => text_block(block),
    }
}

pub(super) fn whole(request: &Request, reply: &Reply, id: &str) -> Value {
    let text = (!reply.text.is_empty()).then(|| json!({"type": "text", "text": reply.text}));
    let calls = reply.calls.iter().map(|call| tool_use(call, arguments_object(call)));
    message(request, id, text.into_iter().chain(calls).collect(), Some(stop_reason(reply)))
}

pub(super) fn stream(request: &Request, reply: &Reply, id: &str) -> Stream {
    let mut stream = Stream::default();
    stream
        .event(json!({"type": "message_start", "message": message(request, id, Vec::new(), None)}));
    stream.mark(Point::Start);
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index| json!({"type": "content_block_stop", "index": index});
    let has_text = !reply.text.is_empty();
    if has_text {
        stream.event(start(0, json!({"type": "text", "text": ""})));
        stream.halves(&reply.text, Point::InText, |stream, half| {
            stream.event(delta(0, json!({"type": "text_delta", "text": half})));
        });
        stream.event(stop(0));
    }
    for (number, call) in reply.calls.iter().enumerate() {
        let index = number + usize::from(has_text);
        stream.event(start(index, tool_use(call, json!({}))));
        stream.halves(&call.arguments, Point::InArguments(number), |stream, half| {
            stream.event(delta(index, json!({"type": "input_json_delta", "partial_json": half})));
        });
        stream.event(stop(index));
        stream.mark(Point::AfterCall(number));
    }
    stream.mark(Point::BeforeEnd);
    stream.event(json!({
        "type": "message_delta", "delta": {"stop_reason": stop_reason(reply), "stop_sequence": null},
        "usage": {"output_tokens": TOKENS},
    }));
    stream.event(json!({"type": "message_stop"}));
    stream
}

fn message(request: &Request, id: &str, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request.model,
        "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": TOKENS, "output_tokens": TOKENS},
    })
}

fn tool_use(call: &Call, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
}

fn stop_reason(reply: &Reply) -> &'static str {
    if reply.calls.is_empty() { "end_turn" } else { "tool_use" }
}
