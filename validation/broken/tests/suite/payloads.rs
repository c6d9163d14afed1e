//! Correct stores that print payloads their own way, or refuse all that they may.

use serde_json::Value;
use sessionproof::Capability::{ExactNumbers, Verbatim};
use sessionproof::layer::Call;
use sessionproof::{Data, Error, ErrorKind, Payload, Result, Write};
use sessionproof_memory::Memory;

use crate::rig::{assert_safe, variant};

fn refused() -> Error {
    Error::new(ErrorKind::Invalid, "too awkward")
}

fn payloads(call: &mut Call) -> Vec<&mut Payload> {
    match call {
        Call::Import { entries, .. } => entries.iter_mut().map(|it| &mut it.payload).collect(),
        Call::Commit { writes, .. } => (writes.iter_mut())
            .filter_map(|write| match write {
                Write::Entry(it) => Some(&mut it.payload),
                Write::Projection(it) => Some(&mut it.payload),
                Write::SetValue { data: Data::Json(payload), .. }
                | Write::AppendElement { payload, .. } => Some(payload),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// Replaces each number of a JSON text.
fn map_numbers(json: &str, mut change: impl FnMut(&str) -> String) -> String {
    let (mut result, mut chars, mut quoted) = (String::new(), json.chars().peekable(), false);
    while let Some(c) = chars.next() {
        let mut token = c.to_string();
        quoted ^= c == '"';
        if c == '\\' {
            token.extend(chars.next());
        } else if !quoted && (c == '-' || c.is_ascii_digit()) {
            token
                .extend(std::iter::from_fn(|| chars.next_if(|it| "0123456789+-.eE".contains(*it))));
            token = change(&token);
        }
        result += &token;
    }
    result
}

/// Sorts keys and makes every number a double. serde_json may misread the last digit of one, so it
/// sees only their positions.
fn reprinted(json: &str) -> Result<String> {
    let mut doubles = Vec::new();
    let numbered = map_numbers(json, |number| {
        doubles.push(number.parse::<f64>().unwrap());
        (doubles.len() - 1).to_string()
    });
    let value: Value = serde_json::from_str(&numbered).map_err(|_| refused())?;
    Ok(map_numbers(&format!("{value:#}"), |at| {
        format!("{:e}", doubles[at.parse::<usize>().unwrap()])
    }))
}

#[test]
fn sorted_keys_and_doubles() {
    let store = variant(Memory::new(), |inner, mut call| {
        for payload in payloads(&mut call) {
            // With some of its features, serde_json takes these keys for its own.
            if payload.as_str().len() > 1 << 20 || payload.as_str().contains("$serde_json") {
                return Err(refused());
            }
            *payload = reprinted(payload.as_str())?.into();
        }
        inner(call)
    });
    assert_safe(store.without([Verbatim, ExactNumbers]));
}

fn is_ordinary_id(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

fn is_ordinary_payload(json: &str) -> bool {
    let marks = ["\\u0000", "\\\\u", "null", "\"$", "__", "Buffer", "\\r"];
    json.len() < 300_000
        && !marks.iter().any(|it| json.contains(it))
        && !json
            .contains(['\n', '\u{85}', '\u{301}', '\u{2028}', '\u{2029}', '\u{feff}', '\u{ffff}'])
        && serde_json::from_str::<Value>(json).is_ok()
}

fn is_ordinary_write(write: &Write) -> bool {
    match write {
        Write::Entry(it) => {
            is_ordinary_id(&it.id)
                && is_ordinary_id(&it.kind)
                && it.payload.as_str().starts_with('{')
        }
        Write::SetValue { namespace, key, .. } => is_ordinary_id(namespace) && is_ordinary_id(key),
        _ => true,
    }
}

#[test]
fn refuses_every_awkward_id_and_payload() {
    let report = assert_safe(variant(Memory::new(), |inner, mut call| {
        let is_ordinary = call.session().is_none_or(is_ordinary_id)
            && payloads(&mut call).iter().all(|it| is_ordinary_payload(it.as_str()))
            && match &call {
                Call::Commit { writes, .. } => writes.iter().all(is_ordinary_write),
                Call::Values { prefix, .. } => prefix.is_empty() || is_ordinary_id(prefix),
                _ => true,
            };
        if is_ordinary { inner(call) } else { Err(refused()) }
    }));
    assert_eq!(report.result("payload.surrogates").unwrap().detail, "0 kept, 4 refused");
}
