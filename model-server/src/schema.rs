//! Values that fit a JSON Schema.

use serde_json::{Value, json};

/// The schema's type in lower case, since Gemini writes it in capitals.
pub(crate) fn type_of(schema: &Value) -> String {
    let named = schema["type"].as_str().or(schema["type"][0].as_str());
    named.unwrap_or_default().to_ascii_lowercase()
}

/// A small value that fits. An object has its required properties only.
pub(crate) fn example(schema: &Value) -> Value {
    let given = [&schema["const"], &schema["default"], &schema["enum"][0]];
    if let Some(value) = given.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return example(first);
    }
    match type_of(schema).as_str() {
        "string" => json!("Session check"),
        // Large enough for a tool's timeout, whether that is in seconds or milliseconds.
        "integer" | "number" => schema.get("maximum").cloned().unwrap_or(json!(60_000)),
        "boolean" => json!(false),
        "array" => json!([]),
        "null" => Value::Null,
        _ => {
            let required =
                schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required.map(|name| (name, example(&schema["properties"][name]))).collect()
        }
    }
}
