//! What a request's path asks for. Only its end counts, so a base URL may have any prefix.

use hyper::Method;
use serde_json::{Value, json};

use crate::api::TOKENS;
use crate::conversation::Api;

pub(crate) enum Route {
    /// A request for a reply. Gemini's path also names the model, and asks for a stream.
    Generate {
        api: Api,
        model: Option<String>,
        streamed: bool,
    },
    /// A request whose answer does not depend on the conversation.
    Fixed(Value),
    Unknown,
}

pub(crate) fn route(method: &Method, path: &str) -> Route {
    let path = path.trim_end_matches('/');
    let (parent, last) = path.rsplit_once('/').unwrap_or_default();
    let generate = |api| Route::Generate { api, model: None, streamed: false };
    if method != Method::POST {
        return match last {
            "" => Route::Fixed(json!({})),
            "models" => Route::Fixed(models()),
            _ if parent.ends_with("/models") => Route::Fixed(model(last)),
            _ => Route::Unknown,
        };
    }
    match (last, last.rsplit_once(':')) {
        ("completions", _) if parent.ends_with("/chat") => generate(Api::ChatCompletions),
        ("responses", _) => generate(Api::Responses),
        ("messages", _) => generate(Api::Messages),
        ("count_tokens" | "input_tokens", _) => {
            Route::Fixed(json!({"object": "response.input_tokens", "input_tokens": TOKENS}))
        }
        (_, Some((_, "countTokens"))) => Route::Fixed(json!({"totalTokens": TOKENS})),
        (_, Some((model, action @ ("generateContent" | "streamGenerateContent")))) => {
            Route::Generate {
                api: Api::Gemini,
                model: Some(model.to_owned()),
                streamed: action == "streamGenerateContent",
            }
        }
        _ => Route::Unknown,
    }
}

/// The providers share this path, so the answer has the fields of each.
fn models() -> Value {
    let all = [model("fake")];
    json!({
        "object": "list", "data": all, "has_more": false, "first_id": "fake", "last_id": "fake",
        "models": all,
    })
}

fn model(id: &str) -> Value {
    json!({
        "id": id, "object": "model", "created": 0, "owned_by": "sessionproof",
        "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z",
        "name": format!("models/{id}"), "inputTokenLimit": 1_000_000, "outputTokenLimit": 32_000,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
    })
}
