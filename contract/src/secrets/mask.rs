//! Replacing the secrets in a text.

use std::ops::Range;

use super::{known, recognise};

pub(super) const MASK: &str = "***";

/// Starts each password that the harness makes, so that even a part of one is recognised.
/// Hexadecimal digits follow.
pub(crate) const SECRET_PREFIX: &str = "spsecret";

/// The text without its secrets.
pub(crate) fn masked(text: &str) -> String {
    // Ids and names are compared with others, so a password that is the same word must not change them.
    if text.bytes().all(|it| it.is_ascii_lowercase() || b"-./".contains(&it)) {
        return text.to_owned();
    }
    let own = text.match_indices(SECRET_PREFIX).map(|(at, prefix)| {
        let after = text[at + prefix.len()..].trim_start_matches(|c: char| c.is_ascii_hexdigit());
        at..text.len() - after.len()
    });
    let by_form = recognise::secrets_in(text).into_iter().map(|it| it.at);
    without(text, own.chain(by_form).chain(known::known_in(text)).collect())
}

pub(super) fn without(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|it| it.start);
    let (mut shown, mut done) = (String::new(), 0);
    for place in places {
        if place.start > done || shown.is_empty() {
            shown.extend([&text[done..place.start], MASK]);
        }
        done = done.max(place.end);
    }
    shown + &text[done..]
}
