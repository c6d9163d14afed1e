//! Gemini. It takes each field's name in camel case or in snake case.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::json::{TOKENS, arguments_object, elements, required_list, role, string};
use super::stream::{Stream, data_line};
use crate::conversation::{Call, Message, Part, Request, Role, Tool, ToolResult};
use crate::reply::{Point, Reply};

pub(super) fn read(request: &mut Request) -> Result<(), String> {
    let body = &request.body;
    if let Some(instruction) = field(body, &["systemInstruction", "system_instruction"]) {
        request.messages.push(Message::new(Role::System, parts(instruction)));
    }
    for content in required_list(body, "contents")? {
        let role = field(content, &["role"]).filter(|it| *it != "").map_or(Ok(Role::User), role)?;
        let role = if role == Role::Tool { Role::User } else { role };
        request.messages.push(Message::new(role, parts(content)));
    }
    pair_by_position(&mut request.messages);
    let tools = elements(&body["tools"]).iter();
    let declared =
        tools.filter_map(|it| field(it, &["functionDeclarations", "function_declarations"]));
    request.tools = declared.flat_map(elements).map(tool).collect();
    let config = field(body, &["generationConfig", "generation_config"]).unwrap_or_default();
    if field(config, &["responseMimeType", "response_mime_type"])
        .is_some_and(|it| it == "application/json")
    {
        let names =
            ["responseJsonSchema", "response_json_schema", "responseSchema", "response_schema"];
        request.reply_schema = Some(field(config, &names).cloned().unwrap_or_default());
    }
    Ok(())
}

fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().map(|name| &object[name]).find(|value| !value.is_null())
}

fn tool(declared: &Value) -> Tool {
    let schema = field(declared, &["parametersJsonSchema", "parameters_json_schema", "parameters"]);
    Tool { name: string(&declared["name"]), parameters: schema.cloned().unwrap_or_default() }
}

fn parts(content: &Value) -> Vec<Part> {
    elements(&content["parts"]).iter().map(part).collect()
}

fn part(part: &Value) -> Part {
    if let Some(call) = field(part, &["functionCall", "function_call"]) {
        let arguments = field(call, &["args"]).map_or("{}".to_owned(), Value::to_string);
        Part::Call(Call { id: string(&call["id"]), name: string(&call["name"]), arguments })
    } else if let Some(result) = field(part, &["functionResponse", "function_response"]) {
        Part::Result(ToolResult {
            call_id: string(&result["id"]),
            text: values(&result["response"]),
            is_error: !result["response"]["error"].is_null(),
        })
    } else if part["thought"] == true {
        Part::Other("thought".to_owned())
    } else if let Some(text) = part["text"].as_str() {
        Part::Text(text.to_owned())
    } else {
        Part::Other(part.as_object().and_then(|it| it.keys().next().cloned()).unwrap_or_default())
    }
}

fn values(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(list) => list.iter().map(values).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.values().map(values).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Gives ids to the calls and results that came without.
fn pair_by_position(messages: &mut [Message]) {
    let mut open = VecDeque::new();
    for (index, message) in messages.iter_mut().enumerate() {
        if message.calls().next().is_some() {
            open.clear();
        }
        for (place, part) in message.parts.iter_mut().enumerate() {
            let made_up = || format!("#{index}.{place}");
            match part {
                Part::Call(call) => {
                    if call.id.is_empty() {
                        call.id = made_up();
                    }
                    open.push_back(call.id.clone());
                }
                Part::Result(result) => {
                    let due = open.pop_front();
                    if result.call_id.is_empty() {
                        result.call_id = due.unwrap_or_else(made_up);
                    }
                }
                Part::Text(_) | Part::Other(_) => {}
            }
        }
    }
}

pub(super) fn whole(request: &Request, reply: &Reply, id: &str) -> Value {
    let has_text = !reply.text.is_empty() || reply.calls.is_empty();
    let text = has_text.then(|| json!({"text": reply.text}));
    let parts = text.into_iter().chain(reply.calls.iter().map(function_call)).collect();
    finished(response(request, id, parts))
}

pub(super) fn stream(request: &Request, reply: &Reply, id: &str) -> Stream {
    let chunk = |part| response(request, id, vec![part]);
    let mut stream = Stream::default();
    stream.mark(Point::Start);
    if !reply.text.is_empty() {
        stream.halves(&reply.text, Point::InText, |stream, half| {
            stream.data(chunk(json!({"text": half})))
        });
    }
    for (index, call) in reply.calls.iter().enumerate() {
        let event = data_line(chunk(function_call(call)));
        let field = "\"args\":";
        let start = event.find(field).unwrap_or_default() + field.len();
        let middle = start + arguments_object(call).to_string().len() / 2;
        stream.split(event.as_bytes(), middle, Point::InArguments(index));
        stream.mark(Point::AfterCall(index));
    }
    stream.mark(Point::BeforeEnd);
    stream.data(finished(chunk(json!({"text": ""}))));
    stream
}

fn function_call(call: &Call) -> Value {
    json!({"functionCall": {"id": call.id, "name": call.name, "args": arguments_object(call)}})
}

fn response(request: &Request, id: &str, parts: Vec<Value>) -> Value {
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
        "modelVersion": request.model, "responseId": id,
    })
}

fn finished(mut response: Value) -> Value {
    response["candidates"][0]["finishReason"] = "STOP".into();
    response["usageMetadata"] = json!({"promptTokenCount": TOKENS, "candidatesTokenCount": TOKENS, "totalTokenCount": 2 * TOKENS});
    response
}
