//! Making a payload smaller, to learn which part of it a store gets wrong.

use serde_json::{Value as Json, json};

use crate::Payload;

const KEY: &str = "v";
const LONG_TEXT: usize = 200;

/// Each gives a smaller payload, unless it is as small as that edit can make it. A number or a
/// surrogate that parsing would change then no longer goes wrong, and the edit is not kept.
pub(super) const EDITS: [fn(&Payload) -> Option<Payload>; 5] = [
    |payload| edited(payload, |it| half(it, true)),
    |payload| edited(payload, |it| half(it, false)),
    |payload| edited(payload, unwrapped),
    |payload| edited(payload, |it| is_empty(it).then_some(Json::Null)),
    |payload| edited(payload, |it| (is_empty(it) && !it.is_null()).then_some(0.into())),
];

/// What many languages take for false. A store that drops one of these mostly drops them all.
fn is_empty(value: &Json) -> bool {
    [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})].contains(value)
}

fn edited(payload: &Payload, edit: impl Fn(&Json) -> Option<Json>) -> Option<Payload> {
    let value = serde_json::from_str(payload.as_str()).ok()?;
    edit(&value).filter(|smaller| *smaller != value).map(|it| it.to_string().into())
}

/// Half of the outermost thing that has several parts.
fn half(value: &Json, first: bool) -> Option<Json> {
    let part = |count: usize| if first { 0..count / 2 } else { count / 2..count };
    match value {
        Json::Array(items) if items.len() > 1 => Some(items[part(items.len())].into()),
        Json::Array(items) => Some(json!([half(items.first()?, first)?])),
        Json::Object(fields) if fields.len() > 1 => {
            let kept = fields.clone().into_iter().collect::<Vec<_>>()[part(fields.len())].to_vec();
            Some(kept.into_iter().collect())
        }
        Json::Object(fields) => {
            let (name, child) = fields.iter().next()?;
            Some(json!({ name: half(child, first)? }))
        }
        Json::String(text) => {
            let chars: Vec<_> = text.chars().collect();
            (chars.len() > 1).then(|| String::from_iter(&chars[part(chars.len())]).into())
        }
        _ => None,
    }
}

/// One value, with one wrapper less around it, under a plain key.
fn unwrapped(value: &Json) -> Option<Json> {
    let child = only_child(value)?;
    let is_plain = value.get(KEY).is_some();
    Some(json!({ KEY: if is_plain { only_child(child)? } else { child } }))
}

fn only_child(value: &Json) -> Option<&Json> {
    match value {
        Json::Array(items) if items.len() == 1 => items.first(),
        Json::Object(fields) if fields.len() == 1 => fields.values().next(),
        _ => None,
    }
}

/// The kind of the one value that a payload holds under a plain key, if it is that small.
pub(super) fn kind(payload: &Payload) -> Option<&'static str> {
    let value: Json = serde_json::from_str(payload.as_str()).ok()?;
    Some(match only_child(&value).and(value.get(KEY))? {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "float",
        Json::Number(_) => "integer",
        Json::Array(items) if items.is_empty() => "empty array",
        Json::Object(fields) if fields.is_empty() => "empty object",
        Json::String(text) if text.len() > LONG_TEXT => "long text",
        Json::String(text) if text.is_empty() => "empty text",
        Json::String(text) if text.contains('\0') => "NUL",
        Json::String(text) if text.contains(char::is_control) => "control character",
        Json::String(text) if text.contains(|it| it > '\u{ffff}') => "astral character",
        Json::String(text) if !text.is_ascii() => "non-ASCII text",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{EDITS, kind};
    use crate::Payload;

    #[test]
    fn a_payload_shrinks_to_the_value_that_goes_wrong() {
        let whole = r#"{"a":[1,{"b":"x\u0000y","c":{}}],"d":"text"}"#;
        for (harmful, due) in [("\\u0000", "NUL"), ("{}", "empty object")] {
            let fails = |it: &Payload| it.as_str().contains(harmful);
            let smaller = |it: &Payload| EDITS.iter().filter_map(|edit| edit(it)).find(fails);
            let smallest = std::iter::successors(Some(whole.into()), smaller).last().unwrap();
            assert_eq!(kind(&smallest), Some(due), "{smallest}");
        }
    }
}
