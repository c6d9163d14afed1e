//! Payloads that are changed without a word.

use serde_json::Value;
use sessionproof::layer::{Call, Reply};
use sessionproof::{Capability, Data, ErrorKind, Payload, Write};

use super::base::{Journal, Origin, refusal};
use super::plant::{Draft, defect};
use crate::Defect;

/// Under `verbatim` any change is a fault. Here a rule must see that the value has changed.
fn by_value() -> (&'static str, Journal) {
    ("journal-by-value", Journal::new().claiming(|it| it.without([Capability::Verbatim])))
}

pub(super) fn defects() -> Vec<Defect> {
    [as_text(), as_values(), on_other_paths()].into_iter().flatten().collect()
}

fn as_text() -> Vec<Defect> {
    vec![
        defect("three-byte-utf8", &["payload.ordinary"], "characters beyond U+FFFF become ?")
            .edits_text(|text| text.replace(|it| it > '\u{ffff}', "?")),
        defect("column-of-64-kib", &["payload.ordinary"], "a payload over 64 KiB is refused")
            .answers(|db, call| match &call {
                Call::Commit { writes, .. } if writes.iter().any(|it| length(it) > 0xffff) => {
                    refusal(ErrorKind::Invalid, "data too long for the column")
                }
                _ => db.answer(call),
            }),
        defect("strips-nul", &["payload.nul"], "U+0000 is stripped to please a database")
            .edits_text(without_nul),
        defect("failed-write-reported-saved", &["payload.nul"], "the database's refusal of U+0000 is logged, and the commit acknowledged")
            .after_commit(|session| {
                session.keep(|it| !matches!(it, Write::Entry(it) if without_nul(it.payload.as_str()) != it.payload.as_str()));
            }),
        defect("normalises-line-ends", &["payload.line-breaks"], "CR LF inside a string becomes LF")
            .edits_text(|text| text.replace(r"\r\n", r"\n")),
        defect("replaces-surrogates", &["payload.surrogates"], "half an emoji becomes U+FFFD")
            .edits_text(|text| text.replace(r#" \ud83d""#, r#" \ufffd""#)),
        defect("sanitiser-miscounts", &["payload.lookalikes"], "the pattern that strips U+0000 also matches after an escaped backslash")
            .edits_text(|text| text.replace(r"\\u0000", "")),
        defect("strips-bom", &["payload.unicode"], "U+FEFF is dropped wherever it stands")
            .edits_text(|text| text.replace('\u{feff}', "")),
        defect("composes-accents", &["payload.unicode"], "text is normalised to composed characters")
            .edits_text(|text| text.replace("e\u{301}", "\u{e9}")),
        defect("chunks-split-characters", &["payload.large"], "a payload is decoded in chunks of 1 MiB, each on its own")
            .edits_text(|text| text.as_bytes().chunks(1 << 20).map(String::from_utf8_lossy).collect()),
        defect("strips-colours", &["corpus.round-trip"], "terminal colour codes are stripped from tool output")
            .edits_text(|text| text.replace(r"\u001b[0m", "")),
    ]
}

fn as_values() -> Vec<Defect> {
    vec![
        defect("omits-nulls", &["payload.falsy"], "the serialiser leaves out fields that are null")
            .edits_values(|value| {
                value.as_object_mut().into_iter().for_each(|it| it.retain(|_, it| !it.is_null()))
            }),
        defect(
            "empty-object-is-array",
            &["payload.falsy"],
            "an empty object comes back as an empty array",
        )
        .edits_values(|value| {
            if value.as_object().is_some_and(|it| it.is_empty()) {
                *value = Value::Array(Vec::new());
            }
        }),
        defect(
            "strings-parsed-twice",
            &["payload.scalars"],
            "a payload that is a string is parsed a second time",
        )
        .edits_text(|text| {
            let inner = serde_json::from_str::<String>(text).ok();
            inner
                .filter(|it| Payload::from(&**it).validate().is_ok())
                .unwrap_or_else(|| text.to_owned())
        }),
        defect("fifteen-digits", &["payload.floats"], "fractions are printed with 15 digits")
            .edits_values(|value| {
                if let Some(number) = value.as_f64().filter(|it| it.fract() != 0.0) {
                    *value = format!("{number:.14e}").parse().unwrap_or(number).into();
                }
            }),
        defect("numbers-are-doubles", &["payload.exact-numbers"], "integers pass through a double")
            .edits_values(|value| {
                *value = value.as_f64().map_or_else(|| value.take(), Value::from)
            }),
        defect(
            "revives-buffers",
            &["payload.markers"],
            "the reader takes {\"type\":\"Buffer\"} for its own marker",
        )
        .edits_values(|value| {
            if value["type"] == "Buffer" {
                *value = value["data"].take();
            }
        }),
        defect(
            "revives-bytes",
            &["payload.markers"],
            "the reader decodes any object that has the store's own flag for bytes",
        )
        .edits_values(|value| {
            if value["__bytes_encoded__"] == true {
                *value = value["data"].take();
            }
        }),
        defect(
            "odd-last-record-is-torn",
            &["payload.last"],
            "a new connection drops a last entry that its stricter reader cannot parse",
        )
        .on_reopen(|session| {
            session.rows.pop_if(|row| {
                matches!(&row.write, Write::Entry(it) if serde_json::from_str::<Value>(it.payload.as_str()).is_err())
            });
        }),
        defect(
            "long-last-record-is-torn",
            &["payload.last"],
            "a new connection looks for the start of the last record only in the last 64 KiB",
        )
        .on_reopen(|session| _ = session.rows.pop_if(|row| length(&row.write) > 64 << 10)),
        defect(
            "reader-depth-limit",
            &["payload.nesting"],
            "the writer takes any depth, and a new connection cannot parse more than 128 levels",
        )
        .answers(|db, call| {
            let is_too_deep = |write: &Write| {
                let Write::Entry(entry) = write else { return false };
                serde_json::from_str::<Value>(entry.payload.as_str())
                    .is_err_and(|it| it.to_string().contains("recursion"))
            };
            match &call {
                Call::Commit { session, writes, .. }
                    if db.origin != Origin::Live && writes.iter().any(is_too_deep) =>
                {
                    db.leftovers.entry(session.clone()).or_default();
                }
                Call::Entries { session } if db.leftovers.contains_key(session) => {
                    return refusal(ErrorKind::Corrupt, "recursion limit exceeded");
                }
                _ => {}
            }
            db.answer(call)
        }),
        defect(
            "reprints-payloads",
            &["payload.verbatim"],
            "payloads are parsed and printed again, under the claim verbatim",
        )
        .on_entry(|entry| edit(&mut entry.payload, |text| reprinted(text, |_| {}))),
    ]
}

fn on_other_paths() -> Vec<Defect> {
    vec![
        defect("values-strip-nul", &["payload.values"], "U+0000 is stripped from values").on_write(
            |write| {
                if let Write::SetValue { data: Data::Json(payload), .. } = write {
                    edit(payload, without_nul);
                }
            },
        ),
        defect(
            "elements-strip-nul",
            &["payload.elements"],
            "U+0000 is stripped from list elements",
        )
        .on_write(|write| {
            if let Write::AppendElement { payload, .. } = write {
                edit(payload, without_nul);
            }
        }),
        defect(
            "projections-strip-nul",
            &["payload.projections"],
            "U+0000 is stripped from projections",
        )
        .on_write(|write| {
            if let Write::Projection(row) = write {
                edit(&mut row.payload, without_nul);
            }
        }),
        defect("fork-strips-nul", &["payload.forks"], "a fork copies payloads through a sanitiser")
            .after_fork(|fork, _| {
                for row in &mut fork.rows {
                    if let Write::Entry(entry) = &mut row.write {
                        edit(&mut entry.payload, without_nul);
                    }
                }
            }),
        defect(
            "export-strips-nul",
            &["payload.transfer"],
            "export passes payloads through a sanitiser",
        )
        .after(|_, call, reply| {
            if let (Call::Export { .. }, Reply::Entries(log)) = (call, reply) {
                log.iter_mut().for_each(|it| edit(&mut it.payload, without_nul));
            }
        }),
    ]
}

fn length(write: &Write) -> usize {
    if let Write::Entry(entry) = write { entry.payload.as_str().len() } else { 0 }
}

fn without_nul(text: &str) -> String {
    let between_backslashes = text.split(r"\\").map(|it| it.replace(r"\u0000", ""));
    between_backslashes.collect::<Vec<_>>().join(r"\\")
}

fn edit(payload: &mut Payload, change: impl Fn(&str) -> String) {
    *payload = change(payload.as_str()).into();
}

/// Changes every value within. What does not parse is left alone.
fn reprinted(text: &str, change: fn(&mut Value)) -> String {
    fn visit(value: &mut Value, change: fn(&mut Value)) {
        change(value);
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| visit(it, change)),
            Value::Object(fields) => fields.values_mut().for_each(|it| visit(it, change)),
            _ => {}
        }
    }
    let Ok(mut value) = serde_json::from_str(text) else { return text.to_owned() };
    visit(&mut value, change);
    value.to_string()
}

impl Draft {
    fn edits_text(self, change: impl Fn(&str) -> String + Send + Sync + 'static) -> Defect {
        self.based_on(by_value()).on_entry(move |entry| edit(&mut entry.payload, &change))
    }

    /// A payload that the change does not touch keeps its text, so that parsing adds no second defect.
    fn edits_values(self, change: fn(&mut Value)) -> Defect {
        self.edits_text(move |text| {
            let changed = reprinted(text, change);
            if changed == reprinted(text, |_| {}) { text.to_owned() } else { changed }
        })
    }
}
