//! Every kind of answer as rows, so that one comparison, one diff and one spec notation serve all.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::json::Fidelity;
use crate::layer::Reply;
use crate::layer::table::Answer;
use crate::notation::word;
use crate::{
    Capability, Claims, Data, Entry, Listing, Meta, Payload, Projection, Totals, UsageRow,
};

/// An answer that no correct store could have given.
#[derive(Clone, Debug)]
pub(crate) enum Mismatch {
    /// In words, what was due.
    Expected(String),
    /// The rows that were due, and those that came.
    Rows { expected: Vec<Row>, actual: Vec<Row> },
}

impl Mismatch {
    pub(super) fn expected(text: impl Into<String>) -> Self {
        Self::Expected(text.into())
    }

    /// Lower is closer; of several allowed states, the closest makes the clearest diff.
    pub(super) fn distance(&self) -> usize {
        match self {
            // An error is no evidence that rows are missing, if the session may have none.
            Self::Expected(due) if due == "ok" => 0,
            Self::Expected(_) => usize::MAX,
            Self::Rows { expected, actual } => expected.len().abs_diff(actual.len()),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// What a spec calls the row: `e1`, `s2<s1`, `colour=`.
    pub label: String,
    /// JSON that a spec writes straight after the label: `"blue"`.
    pub content: Option<Payload>,
    pub(super) fields: Vec<(&'static str, Field)>,
}

#[derive(Clone, Debug)]
pub(super) enum Field {
    Text(Option<String>),
    Json(Payload),
    /// A number that the store chooses. The model's is none until the store has told it.
    Issued(Option<u64>),
    Amount(f64),
    Unspecified,
}

impl Field {
    pub fn admits(&self, actual: &Self, claims: &Claims) -> bool {
        match (self, actual) {
            (Self::Unspecified, _) => true,
            (Self::Text(expected), Self::Text(actual)) => expected == actual,
            (Self::Json(expected), Self::Json(actual)) => {
                Fidelity::of(claims).equal(expected, actual)
            }
            (Self::Issued(expected), Self::Issued(actual)) => {
                !claims.has(Capability::Seq)
                    || (actual.is_some() && (expected.is_none() || expected == actual))
            }
            // A sum of costs depends, in its last digits, on the order of adding.
            (Self::Amount(expected), Self::Amount(actual)) => {
                (expected - actual).abs() <= 1e-9 * expected.abs().max(1e-3)
            }
            _ => false,
        }
    }
}

impl Row {
    fn new(label: String, fields: Vec<(&'static str, Field)>) -> Self {
        Self { label, content: None, fields }
    }

    /// A row that is only its label.
    pub(crate) fn plain(label: String) -> Self {
        Self::new(label, Vec::new())
    }

    fn holding(label: String, payload: &Payload, mut fields: Vec<(&'static str, Field)>) -> Self {
        fields.push(("payload", Field::Json(payload.clone())));
        Self { label, content: Some(payload.clone()), fields }
    }

    pub(crate) fn admits(&self, actual: &Self, claims: &Claims) -> bool {
        self.label == actual.label
            && self.fields.len() == actual.fields.len()
            && self
                .fields
                .iter()
                .zip(&actual.fields)
                .all(|((_, due), (_, got))| due.admits(got, claims))
    }

    /// What tells the row from the others of its answer.
    pub(crate) fn key(&self) -> String {
        if self.label.is_empty() { self.notation() } else { self.label.clone() }
    }

    pub(crate) fn differing_field(&self, actual: &Self, claims: &Claims) -> Option<&'static str> {
        let mut fields = self.fields.iter().zip(&actual.fields);
        fields.find(|((_, due), (_, got))| !due.admits(got, claims)).map(|((name, _), _)| *name)
    }

    /// Lets the row of an entry have any parent, and that of the ledger any entry.
    pub(super) fn orphan(&mut self) {
        for (_, field) in self.fields.iter_mut().filter(|it| matches!(it.0, "parent" | "entry")) {
            *field = Field::Unspecified;
        }
    }

    /// The row as a spec writes it.
    pub(crate) fn notation(&self) -> String {
        format!("{}{}", self.label, self.content.as_ref().map_or("", Payload::as_str))
    }
}

pub(super) fn compare(
    expected: Vec<Row>,
    actual: Vec<Row>,
    claims: &Claims,
) -> Result<(), Mismatch> {
    let same = expected.len() == actual.len()
        && expected.iter().zip(&actual).all(|(due, got)| due.admits(got, claims));
    if same { Ok(()) } else { Err(Mismatch::Rows { expected, actual }) }
}

pub(crate) fn rows_of(reply: &Reply) -> Vec<Row> {
    let value = |it: &crate::Value| value_row(&it.key, &it.data, it.seq);
    match reply.answer() {
        Answer::Done | Answer::Committed(_) | Answer::Path(_) => Vec::new(),
        Answer::Entries(entries) => entry_rows(entries),
        Answer::Entry(entry) => entry_rows(entry),
        Answer::Meta(meta) => vec![meta_row(meta)],
        Answer::Metadata(fields) => fields.iter().map(field_row).collect(),
        Answer::Sessions(sessions) | Answer::Listing(Listing { sessions, .. }) => {
            let mut sorted: Vec<_> = sessions.iter().collect();
            sorted.sort_by_key(|meta| &meta.id);
            sorted.into_iter().map(meta_row).collect()
        }
        Answer::Value(found) => found.iter().map(value).collect(),
        Answer::Values(found) => found.iter().map(value).collect(),
        Answer::Elements(list) => {
            list.iter().map(|it| element_row(&it.payload, Some(it.seq))).collect()
        }
        Answer::Usage(rows) => rows.iter().map(usage_row).collect(),
        Answer::Totals(totals) => vec![totals_row(totals)],
        Answer::Projection(row) => row.iter().map(projection_row).collect(),
        Answer::Alarm(at) => at.iter().map(|at| Row::new(at.to_string(), Vec::new())).collect(),
    }
}

pub(crate) fn entry_rows<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Row> {
    let row = |entry: &Entry| {
        let fields = vec![
            ("parent", Field::Text(entry.parent.clone())),
            ("type", Field::Text(Some(entry.kind.clone()))),
            ("payload", Field::Json(entry.payload.clone())),
            ("seq", Field::Issued(entry.seq)),
            ("timestamp", Field::Issued(entry.timestamp)),
        ];
        Row::new(word(&entry.id), fields)
    };
    entries.into_iter().map(row).collect()
}

pub(super) fn meta_row(meta: &Meta) -> Row {
    let lineage = meta.forked_from.as_deref().map(|source| format!("<{}", word(source)));
    Row::new(word(&meta.id) + &lineage.unwrap_or_default(), Vec::new())
}

pub(super) fn value_row(key: &str, data: &Data, seq: Option<u64>) -> Row {
    let fields = vec![("seq", Field::Issued(seq))];
    match data {
        Data::Json(payload) => Row::holding(format!("{}=", word(key)), payload, fields),
        Data::Bytes(bytes) => {
            Row::new(format!("{}=bytes(\"{}\")", word(key), BASE64_STANDARD.encode(bytes)), fields)
        }
        other => Row::new(format!("{}={other:?}", word(key)), fields),
    }
}

pub(super) fn field_row((name, payload): (&String, &Payload)) -> Row {
    Row::holding(format!("{}=", word(name)), payload, Vec::new())
}

pub(super) fn element_row(payload: &Payload, seq: Option<u64>) -> Row {
    Row::holding(String::new(), payload, vec![("seq", Field::Issued(seq))])
}

pub(super) fn usage_row(row: &UsageRow) -> Row {
    let fields = vec![
        ("entry", Field::Text(row.entry.clone())),
        ("input", Field::Text(Some(row.input.to_string()))),
        ("output", Field::Text(Some(row.output.to_string()))),
        ("cost", Field::Amount(row.cost)),
        ("adjustment", Field::Text(Some(row.adjustment.to_string()))),
        ("seq", Field::Issued(row.seq)),
    ];
    Row::new(word(&row.id), fields)
}

pub(super) fn totals_row(totals: &Totals) -> Row {
    let Totals { messages, input, output, cost, .. } = totals;
    let label = format!("totals(messages={messages} input={input} output={output})");
    Row::new(label, vec![("cost", Field::Amount(*cost))])
}

pub(super) fn projection_row(row: &Projection) -> Row {
    let fields = vec![
        ("name", Field::Text(Some(row.name.clone()))),
        ("order", Field::Text(Some(row.order.to_string()))),
    ];
    Row::holding(format!("{}=", word(&row.source)), &row.payload, fields)
}
