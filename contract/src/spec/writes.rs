//! The writes of a `commit` step, and the fields of an `annotate` step.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::scope::Scope;
use super::terms::{Args, group, json, number, split, unquote};
use crate::{Annotations, Data, Entry, Projection, UsageRow, Write};

/// Reads all that is left of `args`. An entry's parent is the entry before it, unless it names one.
pub(super) fn writes(
    args: &mut Args,
    mut parent: Option<String>,
    scope: &mut Scope,
) -> Result<Vec<Write>, String> {
    let mut writes = Vec::new();
    while let Some(term) = args.next() {
        let (head, inside) = group(term);
        let mut fields = Args::new(split(inside.unwrap_or_default())?);
        let write = match inside.and_then(|_| beside_the_log(head, &mut fields).transpose()) {
            Some(write) => write?,
            None => {
                let entry = entry(head, parent, &mut fields, scope)?;
                parent = Some(entry.id.clone());
                entry.into()
            }
        };
        fields.finish()?;
        writes.push(write);
    }
    Ok(writes)
}

/// Reads all that is left of `args`: `set(NAME JSON)` and `unset(NAME)`.
pub(super) fn annotations(args: &mut Args) -> Result<Annotations, String> {
    let mut annotations = Annotations::new();
    while let Some(term) = args.next() {
        let (head @ ("set" | "unset"), Some(inside)) = group(term) else {
            return Err("`annotate` takes only `set(NAME JSON)` and `unset(NAME)`".to_owned());
        };
        let mut fields = Args::new(split(inside)?);
        let name = fields.word("the field's name")?;
        let value = (head == "set").then(|| json(fields.term("the value")?)).transpose()?;
        fields.finish()?;
        annotations.insert(name, value);
    }
    Ok(annotations)
}

fn entry(
    id: &str,
    previous: Option<String>,
    fields: &mut Args,
    scope: &mut Scope,
) -> Result<Entry, String> {
    let parent = match fields.named("parent") {
        None => previous,
        Some("null") => None,
        Some(parent) => Some(unquote(parent)?),
    };
    let kind = fields.named_word("type")?.unwrap_or_else(|| "message".to_owned());
    let payload = fields.named("payload").map_or_else(|| Ok(scope.fresh_payload()), json)?;
    Ok(Entry::new(unquote(id)?, parent, kind, payload))
}

fn beside_the_log(head: &str, fields: &mut Args) -> Result<Option<Write>, String> {
    if matches!(head, "set" | "bytes" | "unset" | "append" | "clear") {
        return keyed(head, fields.word("the namespace")?, fields.word("the key")?, fields)
            .map(Some);
    }
    Ok(Some(match head {
        "usage" => {
            let adjustment = fields.flag("adjustment");
            let mut row = UsageRow::new(
                fields.word("the row's id")?,
                fields.number("input")?.unwrap_or(0),
                fields.number("output")?.unwrap_or(0),
                fields.number("cost")?.unwrap_or(0.0),
            );
            (row.entry, row.adjustment) = (fields.named_word("entry")?, adjustment);
            Write::Usage(row)
        }
        "project" => Write::Projection(Projection::new(
            fields.word("the projection's name")?,
            fields.named_word("source")?.ok_or("`source=` is missing")?,
            fields.number("order")?.ok_or("`order=` is missing")?,
            json(fields.term("the payload")?)?,
        )),
        "alarm" => match fields.term("the time")? {
            "null" => Write::Alarm { at: None },
            time => Write::Alarm { at: Some(number(time)?) },
        },
        _ => return Ok(None),
    }))
}

fn keyed(head: &str, namespace: String, key: String, fields: &mut Args) -> Result<Write, String> {
    Ok(match head {
        "set" => {
            Write::SetValue { namespace, key, data: Data::Json(json(fields.term("the value")?)?) }
        }
        "bytes" => {
            let bytes = BASE64_STANDARD.decode(fields.word("the base64 text")?);
            let data = Data::Bytes(bytes.map_err(|cause| format!("not base64: {cause}"))?);
            Write::SetValue { namespace, key, data }
        }
        "unset" => Write::DeleteValue { namespace, key },
        "append" => {
            Write::AppendElement { namespace, key, payload: json(fields.term("the element")?)? }
        }
        _ => Write::DeleteList { namespace, key },
    })
}
