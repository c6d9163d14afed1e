//! File calls: finding them in a recording, and naming them.

use std::path::Path;

use sessionproof_faults::{Call, Event};

use crate::text::shortened;

const LABEL_CHARS: usize = 160;

/// A call as a sentence names it, such as "the rename at store.py:33".
pub(super) fn named(call: &Call) -> String {
    match call.location() {
        Some(location) => format!("the {} at {location}", noun(call)),
        None => format!("the {} of {}", noun(call), brief(call.path())),
    }
}

pub(super) fn noun(call: &Call) -> &'static str {
    use sessionproof_faults::CallKind::{
        Create, Link, Mkdir, Read, Rename, Sync, Truncate, Unlink, Write,
    };
    match call.kind() {
        Write => "write",
        Sync => "sync",
        Read => "read",
        Create | Mkdir => "creation",
        Rename => "rename",
        Truncate => "truncation",
        Unlink => "removal",
        Link => "link",
        _ => "change",
    }
}

pub(super) fn call_at(events: &[Event], index: usize) -> Option<&Call> {
    if let Event::Call(call) = events.get(index)? { Some(call) } else { None }
}

pub(super) fn is_mark(event: &Event) -> bool {
    matches!(event, Event::Mark(_))
}

pub(crate) fn label(call: &impl ToString) -> String {
    shortened(&without_long_hashes(&call.to_string()), LABEL_CHARS)
}

pub(super) fn brief(path: &Path) -> String {
    label(&path.display())
}

/// Stores name their files by hashes, whose start is enough to tell them apart.
fn without_long_hashes(text: &str) -> String {
    let brief = |piece: &str| {
        let digits = piece.bytes().take_while(u8::is_ascii_hexdigit).count();
        if digits < 24 {
            piece.to_owned()
        } else {
            format!("{}…{}", &piece[..8], &piece[digits..])
        }
    };
    text.split_inclusive(|c: char| !c.is_ascii_hexdigit()).map(brief).collect()
}

/// A path without the numbers and hashes that tell one session's file from another's.
pub(super) fn kind_of_file(path: &Path) -> String {
    let path = path.to_string_lossy();
    let words = path.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

/// What tells a call from the store's others, where its line is not known.
pub(super) fn site(call: &Call) -> String {
    format!("{} of {}", noun(call), kind_of_file(call.path()))
}
