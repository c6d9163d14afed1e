//! One write as the fields of a JSON object.

use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sessionproof_core::{
    Data, Entry, Error, ErrorKind, Payload, Projection, Result, UsageRow, Write,
};

use super::cursor::Cursor;
use super::frame;

/// What stands between two writes of one commit.
pub(crate) const SEPARATOR: &str = "},{";

/// jq gives up on deep nesting, so deeper payloads are written as strings.
const MAX_INLINE_DEPTH: usize = 100;

/// The line for a commit whose writes are numbered from `first`.
pub(crate) fn encode(writes: &[Write], first: u64, time: u64) -> Result<String> {
    let mut body = Body(String::with_capacity(256));
    for (seq, write) in (first..).zip(writes) {
        let separator = if seq == first { "" } else { SEPARATOR };
        body.0 += &format!(r#"{separator}"seq":{seq},"time":{time}"#);
        body.write(write)?;
    }
    Ok(frame::seal(&body.0, writes.len() > 1))
}

pub(super) struct Body(pub(super) String);

impl Body {
    fn write(&mut self, write: &Write) -> Result<&mut Self> {
        Ok(match write {
            Write::Entry(entry) => self.text("kind", "entry").entry(entry),
            Write::SetValue { namespace, key, data: Data::Json(payload) } => {
                self.keyed("set-value", namespace, key).payload(payload)
            }
            Write::SetValue { namespace, key, data: Data::Bytes(bytes) } => self
                .keyed("set-value", namespace, key)
                .text("bytes", &BASE64_STANDARD.encode(bytes)),
            Write::DeleteValue { namespace, key } => self.keyed("delete-value", namespace, key),
            Write::AppendElement { namespace, key, payload } => {
                self.keyed("append-element", namespace, key).payload(payload)
            }
            Write::DeleteList { namespace, key } => self.keyed("delete-list", namespace, key),
            Write::Usage(row) => self
                .text("kind", "usage")
                .text("id", &row.id)
                .field("entry", json!(row.entry))
                .field("input", row.input)
                .field("output", row.output)
                .field("cost", format_args!("{:?}", row.cost))
                .field("adjustment", row.adjustment),
            Write::Projection(row) => self
                .text("kind", "projection")
                .text("name", &row.name)
                .text("source", &row.source)
                .field("order", row.order)
                .payload(&row.payload),
            Write::Alarm { at } => self.text("kind", "alarm").field("at", json!(at)),
            _ => return Err(Error::new(ErrorKind::Unsupported, "the format has no such write")),
        })
    }

    pub(super) fn field(&mut self, name: &str, json: impl Display) -> &mut Self {
        self.0 += &format!(r#","{name}":{json}"#);
        self
    }

    pub(super) fn text(&mut self, name: &str, text: &str) -> &mut Self {
        self.field(name, json!(text))
    }

    pub(super) fn entry(&mut self, entry: &Entry) -> &mut Self {
        self.text("id", &entry.id)
            .field("parent", json!(entry.parent))
            .text("type", &entry.kind)
            .payload(&entry.payload)
    }

    fn keyed(&mut self, kind: &str, namespace: &str, key: &str) -> &mut Self {
        self.text("kind", kind).text("namespace", namespace).text("key", key)
    }

    pub(super) fn payload(&mut self, payload: &Payload) -> &mut Self {
        if fits_inline(payload.as_str()) {
            return self.field("length", payload.as_str().len()).field("payload", payload);
        }
        let quoted = json!(payload).to_string();
        self.field("length", quoted.len()).field("text", quoted)
    }
}

/// Whether valid JSON can stand in a line as it is, and leave the line readable by common tools.
fn fits_inline(text: &str) -> bool {
    if text.contains('\n') || text.contains('\r') {
        return false;
    }
    let (mut depth, mut rest) = (0usize, text.as_bytes());
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'[' | b'{' if depth == MAX_INLINE_DEPTH => return false,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                // Decoding fails on a lone surrogate, as it does in jq.
                let mut cursor = Cursor(&text.as_bytes()[text.len() - rest.len() - 1..]);
                if cursor.string().is_none() {
                    return false;
                }
                rest = cursor.0;
            }
            _ => {}
        }
    }
    true
}

/// A payload as it stands in the file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stored<'a> {
    pub(crate) bytes: &'a [u8],
    /// The bytes are a JSON string that holds the payload.
    pub(crate) quoted: bool,
}

impl<'a> Stored<'a> {
    pub(super) fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let length = cursor.skip(r#","length":"#)?.scalar()?;
        let quoted = cursor.skip(r#","payload":"#).is_none();
        if quoted {
            cursor.skip(r#","text":"#)?;
        }
        Some(Self { bytes: cursor.take(length)?, quoted })
    }

    pub(crate) fn payload(self) -> Option<Payload> {
        if self.quoted {
            serde_json::from_slice::<String>(self.bytes).ok().map(Payload::from)
        } else {
            str::from_utf8(self.bytes).ok().map(Payload::from)
        }
    }
}

/// A write read back from a line.
pub(crate) struct Record<'a> {
    /// An entry's payload is left empty here.
    pub(crate) write: Write,
    /// An entry's payload, which is the last thing that the cursor passed.
    pub(crate) stored: Stored<'a>,
}

/// Reads what every record starts with: its number, time and kind.
pub(crate) fn stamp(cursor: &mut Cursor) -> Option<(u64, u64, String)> {
    let seq = cursor.skip(r#""seq":"#)?.scalar()?;
    let time = cursor.skip(r#","time":"#)?.scalar()?;
    Some((seq, time, cursor.skip(r#","kind":"#)?.string()?))
}

/// Reads the rest of a write, or says why it cannot.
pub(crate) fn decode<'a>(kind: &str, cursor: &mut Cursor<'a>) -> Result<Record<'a>, String> {
    let mut stored = Stored::default();
    let write = match kind {
        "entry" => entry(cursor, &mut stored).map(Write::Entry),
        "set-value" => set_value(cursor),
        "delete-value" => key(cursor).map(|(namespace, key)| Write::DeleteValue { namespace, key }),
        "append-element" => append_element(cursor),
        "delete-list" => key(cursor).map(|(namespace, key)| Write::DeleteList { namespace, key }),
        "usage" => usage(cursor),
        "projection" => projection(cursor),
        "alarm" => alarm(cursor),
        _ => return Err(format!("unknown record kind {kind:?}")),
    };
    let write = write.ok_or_else(|| format!("malformed {kind} record"))?;
    Ok(Record { write, stored })
}

pub(super) fn entry<'a>(cursor: &mut Cursor<'a>, stored: &mut Stored<'a>) -> Option<Entry> {
    let id = cursor.skip(r#","id":"#)?.string()?;
    let parent = cursor.skip(r#","parent":"#)?.nullable(Cursor::string)?;
    let kind = cursor.skip(r#","type":"#)?.string()?;
    *stored = Stored::read(cursor)?;
    Some(Entry::new(id, parent, kind, ""))
}

fn key(cursor: &mut Cursor) -> Option<(String, String)> {
    Some((cursor.skip(r#","namespace":"#)?.string()?, cursor.skip(r#","key":"#)?.string()?))
}

fn set_value(cursor: &mut Cursor) -> Option<Write> {
    let (namespace, key) = key(cursor)?;
    let data = match cursor.skip(r#","bytes":"#) {
        Some(cursor) => Data::Bytes(BASE64_STANDARD.decode(cursor.string()?).ok()?),
        None => Data::Json(Stored::read(cursor)?.payload()?),
    };
    Some(Write::SetValue { namespace, key, data })
}

fn append_element(cursor: &mut Cursor) -> Option<Write> {
    let (namespace, key) = key(cursor)?;
    Some(Write::AppendElement { namespace, key, payload: Stored::read(cursor)?.payload()? })
}

fn usage(cursor: &mut Cursor) -> Option<Write> {
    let id = cursor.skip(r#","id":"#)?.string()?;
    let entry = cursor.skip(r#","entry":"#)?.nullable(Cursor::string)?;
    let input = cursor.skip(r#","input":"#)?.scalar()?;
    let output = cursor.skip(r#","output":"#)?.scalar()?;
    let mut row = UsageRow::new(id, input, output, cursor.skip(r#","cost":"#)?.scalar()?);
    row.entry = entry;
    row.adjustment = cursor.skip(r#","adjustment":"#)?.scalar()?;
    Some(Write::Usage(row))
}

fn projection(cursor: &mut Cursor) -> Option<Write> {
    let name = cursor.skip(r#","name":"#)?.string()?;
    let source = cursor.skip(r#","source":"#)?.string()?;
    let order = cursor.skip(r#","order":"#)?.scalar()?;
    Some(Write::Projection(Projection::new(name, source, order, Stored::read(cursor)?.payload()?)))
}

fn alarm(cursor: &mut Cursor) -> Option<Write> {
    Some(Write::Alarm { at: cursor.skip(r#","at":"#)?.nullable(Cursor::scalar)? })
}
