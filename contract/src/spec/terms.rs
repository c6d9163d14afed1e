//! The words, JSON values and bracketed groups that a step is made of.

use std::collections::{BTreeMap, VecDeque};
use std::str::FromStr;

use serde::de::IgnoredAny;

use crate::Payload;
use crate::notation::{is_bare, word};
use crate::text::shortened;

/// The inverse of [`word`].
pub(super) fn unquote(term: &str) -> Result<String, String> {
    if is_bare(term) {
        return Ok(term.to_owned());
    }
    serde_json::from_str(term).map_err(|_| {
        format!("`{}` is neither a plain word nor a string in double quotes", shortened(term, 60))
    })
}

pub(super) fn json(term: &str) -> Result<Payload, String> {
    let payload = Payload::from(term);
    payload
        .validate()
        .map_err(|cause| format!("`{}` is {}", shortened(term, 60), cause.message()))?;
    Ok(payload)
}

/// Splits at the spaces outside strings and brackets, up to a `#`.
pub(super) fn split(text: &str) -> Result<Vec<&str>, String> {
    let mut terms = Vec::new();
    let (mut start, mut end, mut depth) = (0, text.len(), 0_usize);
    let (mut in_string, mut escaped) = (false, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = in_string,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => {
                depth = depth.checked_sub(1).ok_or(format!("`{c}` closes nothing"))?
            }
            '#' if depth == 0 => {
                end = at;
                break;
            }
            _ if depth == 0 && c.is_whitespace() => {
                terms.push(&text[start..at]);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    if in_string || depth > 0 {
        return Err(format!("a {} is not closed", if in_string { "string" } else { "bracket" }));
    }
    terms.push(&text[start..end]);
    terms.retain(|term| !term.is_empty());
    Ok(terms)
}

/// The term with each plain word that is a key of `ids` replaced. Strings are left alone.
pub(super) fn with_words_replaced(term: &str, ids: &BTreeMap<String, String>) -> String {
    let (mut replaced, mut rest) = (String::new(), term);
    while let Some(first) = rest.chars().next() {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = match first {
            '"' => strings.next().map_or(1, |_| strings.byte_offset().max(1)),
            _ => rest.find(|c: char| !is_bare(c.encode_utf8(&mut [0; 4]))).unwrap_or(rest.len()),
        };
        let (piece, after) = rest.split_at(length.max(first.len_utf8()));
        replaced += &ids.get(piece).map_or(piece.to_owned(), |id| word(id));
        rest = after;
    }
    replaced
}

/// Takes `head(inside)` apart. A term without brackets has an empty inside.
pub(super) fn group(term: &str) -> (&str, Option<&str>) {
    let mut strings = serde_json::Deserializer::from_str(term).into_iter::<String>();
    let quoted = if matches!(strings.next(), Some(Ok(_))) { strings.byte_offset() } else { 0 };
    match (term[quoted..].find('('), term.strip_suffix(')')) {
        (Some(open), Some(whole)) => (&term[..quoted + open], Some(&whole[quoted + open + 1..])),
        _ => (term, None),
    }
}

/// The arguments of a step or a write. Each is taken once, and none may be left.
pub(super) struct Args<'a> {
    plain: VecDeque<&'a str>,
    named: Vec<(&'a str, &'a str)>,
}

impl<'a> Args<'a> {
    pub fn new(terms: impl IntoIterator<Item = &'a str>) -> Self {
        let mut args = Self { plain: VecDeque::new(), named: Vec::new() };
        for term in terms {
            match term.split_once('=') {
                Some((name, value)) if is_bare(name) => args.named.push((name, value)),
                _ => args.plain.push_back(term),
            }
        }
        args
    }

    pub fn next(&mut self) -> Option<&'a str> {
        self.plain.pop_front()
    }

    pub fn term(&mut self, what: &str) -> Result<&'a str, String> {
        self.next().ok_or_else(|| format!("{what} is missing"))
    }

    pub fn word(&mut self, what: &str) -> Result<String, String> {
        unquote(self.term(what)?)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.plain
            .iter()
            .position(|term| *term == name)
            .and_then(|at| self.plain.remove(at))
            .is_some()
    }

    pub fn named(&mut self, name: &str) -> Option<&'a str> {
        let at = self.named.iter().position(|(known, _)| *known == name)?;
        Some(self.named.remove(at).1)
    }

    pub fn named_word(&mut self, name: &str) -> Result<Option<String>, String> {
        self.named(name).map(unquote).transpose()
    }

    pub fn number<T: FromStr>(&mut self, name: &str) -> Result<Option<T>, String> {
        self.named(name).map(number).transpose()
    }

    pub fn finish(self) -> Result<(), String> {
        let named = self.named.first().map(|(name, _)| format!("{name}="));
        match named.as_deref().or(self.plain.front().copied()) {
            Some(left) => Err(format!("`{}` does not belong here", shortened(left, 60))),
            None => Ok(()),
        }
    }
}

pub(super) fn number<T: FromStr>(term: &str) -> Result<T, String> {
    let finite = json(term).is_ok() && term.parse::<f64>().is_ok_and(f64::is_finite);
    let parsed = term.parse().ok().filter(|_| finite);
    parsed.ok_or_else(|| format!("`{}` is not a number that fits here", shortened(term, 60)))
}
