//! One edit as a line, from format version 2 on.

use serde_json::json;
use sessionproof_core::Payload;
use sessionproof_state::Edit;

use super::cursor::Cursor;
use super::frame;
use super::record::{self, Body, Stored};

pub(crate) fn encode(edit: &Edit<Payload>, seq: u64, time: u64) -> String {
    let mut body = Body(format!(r#""seq":{seq},"time":{time}"#));
    match edit {
        Edit::Pop => body.text("kind", "pop"),
        Edit::Rewind(to) => body.text("kind", "rewind").text("to", to),
        Edit::Update(id, payload) => body.text("kind", "update").text("id", id).payload(payload),
        Edit::Compact(through, entries) => {
            let entries = array(entries, |item, (entry, _)| {
                item.0 += r#""kind":"entry""#;
                item.entry(entry);
            });
            body.text("kind", "compact").text("through", through).field("entries", entries)
        }
        Edit::Annotate(fields) => {
            let fields = array(fields, |item, (name, value)| {
                item.0 += &format!(r#""name":{}"#, json!(name));
                value.iter().for_each(|value| _ = item.payload(value));
            });
            body.text("kind", "annotate").field("fields", fields)
        }
    };
    frame::seal(&body.0, false)
}

/// A JSON array with an object for each item.
fn array<T>(items: impl IntoIterator<Item = T>, write: impl Fn(&mut Body, T)) -> String {
    let object = |item| {
        let mut body = Body("{".into());
        write(&mut body, item);
        body.0 + "}"
    };
    format!("[{}]", items.into_iter().map(object).collect::<Vec<_>>().join(","))
}

pub(crate) fn is_edit(kind: &str) -> bool {
    matches!(kind, "pop" | "rewind" | "update" | "compact" | "annotate")
}

/// Reads the rest of an edit. `hold` is given each entry's payload, and the cursor just past it.
pub(crate) fn decode<'a, P>(
    kind: &str,
    cursor: &mut Cursor<'a>,
    hold: impl Fn(Stored<'a>, &Cursor<'a>) -> P,
) -> Option<Edit<P>> {
    Some(match kind {
        "pop" => Edit::Pop,
        "rewind" => Edit::Rewind(cursor.skip(r#","to":"#)?.string()?),
        "update" => {
            let id = cursor.skip(r#","id":"#)?.string()?;
            Edit::Update(id, hold(Stored::read(cursor)?, cursor))
        }
        "compact" => {
            let through = cursor.skip(r#","through":"#)?.string()?;
            let entries = objects(cursor.skip(r#","entries":"#)?, |cursor| {
                let mut stored = Stored::default();
                let entry = record::entry(cursor.skip(r#""kind":"entry""#)?, &mut stored)?;
                Some((entry, hold(stored, cursor)))
            });
            Edit::Compact(through, entries?)
        }
        "annotate" => {
            let fields = objects(cursor.skip(r#","fields":"#)?, |cursor| {
                let name = cursor.skip(r#""name":"#)?.string()?;
                let removed = cursor.0.starts_with(b"}");
                Some((name, if removed { None } else { Some(Stored::read(cursor)?.payload()?) }))
            });
            Edit::Annotate(fields?.into_iter().collect())
        }
        _ => return None,
    })
}

fn objects<'a, T>(
    cursor: &mut Cursor<'a>,
    read: impl Fn(&mut Cursor<'a>) -> Option<T>,
) -> Option<Vec<T>> {
    let mut items = Vec::new();
    cursor.skip("[")?;
    while cursor.skip("]").is_none() {
        items.push(read(cursor.skip(if items.is_empty() { "{" } else { ",{" })?)?);
        cursor.skip("}")?;
    }
    Some(items)
}
