//! What the wire formats share.

use serde_json::{Value, json};

use crate::conversation::{Call, Part, Role, Tool};

/// Every count of tokens. It is small, so that no program compacts its history.
pub(crate) const TOKENS: u32 = 10;

/// Every reply's time of creation.
pub(super) const CREATED: u32 = 1_700_000_000;

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The elements of an array. Anything else has none.
pub(super) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn required_list<'a>(body: &'a Value, field: &str) -> Result<&'a [Value], String> {
    match elements(&body[field]) {
        [] => Err(format!("`{field}` must be a list that is not empty")),
        list => Ok(list),
    }
}

pub(super) fn role(value: &Value) -> Result<Role, String> {
    match value.as_str() {
        Some("system" | "developer") => Ok(Role::System),
        Some("user") => Ok(Role::User),
        Some("assistant" | "model") => Ok(Role::Assistant),
        Some("tool" | "function") => Ok(Role::Tool),
        _ => Err(format!("{value} is not a role")),
    }
}

/// Content that is a string, or a list of blocks which `read` reads.
pub(super) fn content(value: &Value, read: fn(&Value) -> Part) -> Vec<Part> {
    match value {
        Value::String(text) => vec![Part::Text(text.clone())],
        _ => elements(value).iter().map(read).collect(),
    }
}

pub(super) fn text_block(block: &Value) -> Part {
    match block["text"].as_str() {
        Some(text) => Part::Text(text.to_owned()),
        None => Part::Other(string(&block["type"])),
    }
}

/// A declared function, whose schema is in the field `schema`. A provider's own tool has no name.
pub(super) fn tool(declared: &Value, schema: &str) -> Option<Tool> {
    Some(Tool { name: declared["name"].as_str()?.to_owned(), parameters: declared[schema].clone() })
}

/// The schema that an OpenAI format asks for.
pub(super) fn format_schema(kind: &Value, schema: &Value) -> Option<Value> {
    (kind == "json_schema" || kind == "json_object").then(|| schema.clone())
}

pub(super) fn arguments_object(call: &Call) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}))
}
