//! The comparison of payloads, against serde_json. The input is two payloads, a line each.
#![no_main]

use serde_json::Value;
use sessionproof::fuzzing::payloads_equal;

fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.keys().eq(right.keys())
                && left.values().zip(right.values()).all(|(a, b)| same(a, b))
        }
        _ => left == right,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (left, right) = text.split_once('\n').unwrap_or((text, "0"));
    let Some([doubles, exact]) = payloads_equal(left, right) else { return };
    assert!(doubles || !exact, "equal exactly, and not as doubles");
    let Ok(value) = serde_json::from_str::<Value>(left) else { return };
    assert!(payloads_equal(left, &format!("{value:#}")).is_some_and(|[doubles, _]| doubles));
    if let Ok(other) = serde_json::from_str(right) {
        assert_eq!(doubles, same(&value, &other));
    }
});
