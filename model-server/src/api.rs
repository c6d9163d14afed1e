//! The wire formats: a module for each API, which reads its requests and writes its replies.

mod chat;
mod gemini;
mod json;
mod messages;
mod responses;
mod stream;

use hyper::StatusCode;
use serde_json::{Value, json};

use crate::conversation::{Api, Request};
use crate::reply::Reply;
pub(crate) use json::TOKENS;
pub(crate) use responses::Stored;
pub(crate) use stream::Stream;

/// Reads a body. The error says what keeps it from being a request of this API.
pub(crate) fn parse(api: Api, body: Value, stored: &Stored) -> Result<Request, String> {
    let mut request = Request {
        api,
        model: json::string(&body["model"]),
        streamed: body["stream"] == true,
        messages: Vec::new(),
        tools: Vec::new(),
        reply_schema: None,
        body,
    };
    match api {
        Api::ChatCompletions => chat::read(&mut request),
        Api::Responses => responses::read(&mut request, stored),
        Api::Messages => messages::read(&mut request),
        Api::Gemini => gemini::read(&mut request),
    }?;
    Ok(request)
}

/// The body of a reply. `id` is unique to it.
pub(crate) fn render(request: &Request, reply: &Reply, id: &str, stored: &Stored) -> Stream {
    if request.api == Api::Responses {
        stored.keep(request, reply, id);
    }
    match (request.api, request.streamed) {
        (Api::ChatCompletions, true) => chat::stream(request, reply, id),
        (Api::ChatCompletions, false) => Stream::whole(&chat::whole(request, reply, id)),
        (Api::Responses, true) => responses::stream(request, reply, id),
        (Api::Responses, false) => Stream::whole(&responses::whole(request, reply, id)),
        (Api::Messages, true) => messages::stream(request, reply, id),
        (Api::Messages, false) => Stream::whole(&messages::whole(request, reply, id)),
        (Api::Gemini, true) => gemini::stream(request, reply, id),
        (Api::Gemini, false) => Stream::whole(&gemini::whole(request, reply, id)),
    }
}

/// The body of an error.
pub(crate) fn error(api: Api, status: StatusCode, message: &str) -> Value {
    let (openai, anthropic, gemini) = match status.as_u16() {
        429 => ("rate_limit_exceeded", "rate_limit_error", "RESOURCE_EXHAUSTED"),
        500 => ("server_error", "api_error", "INTERNAL"),
        404 => ("invalid_request_error", "not_found_error", "NOT_FOUND"),
        _ => ("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    };
    match api {
        Api::ChatCompletions | Api::Responses => {
            json!({"error": {"message": message, "type": openai, "param": null, "code": openai}})
        }
        Api::Messages => json!({"type": "error", "error": {"type": anthropic, "message": message}}),
        Api::Gemini => {
            json!({"error": {"code": status.as_u16(), "message": message, "status": gemini}})
        }
    }
}
