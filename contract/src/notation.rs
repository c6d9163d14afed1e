//! How steps, histories and diffs write an id.

use crate::ErrorKind;

const KEYWORDS: &[&str] = &[
    "adjustment",
    "any",
    "before",
    "desc",
    "empty",
    "error",
    "if-unchanged",
    "last",
    "missing",
    "null",
    "ok",
    "refused",
];

pub(crate) fn is_bare(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// An id or key as a step writes it: bare where it can be, and otherwise as a JSON string.
pub(crate) fn word(text: &str) -> String {
    if is_bare(text) && !KEYWORDS.contains(&text) && ErrorKind::named(text).is_none() {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}
