//! The difference between the rows that were due and those that came, in a few lines.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::rows::{Field, Row};
use crate::Claims;
use crate::text::shortened;

/// A run of rows longer than this is shown by its ends.
const RUN: usize = 5;
const MOST_LINES: usize = 30;
/// How many characters of a field are shown.
const WIDTH: usize = 100;

/// Lines that start with `-` (due, and missing), `+` (returned, and not due) or a space.
pub(crate) fn diff(expected: &[Row], actual: &[Row], claims: &Claims) -> Vec<String> {
    let keys = |rows: &[Row]| Vec::from_iter(rows.iter().map(Row::key));
    let mut lines = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, &keys(expected), &keys(actual)) {
        let (due, got) = (&expected[op.old_range()], &actual[op.new_range()]);
        if !matches!(op, DiffOp::Equal { .. }) {
            push_run(&mut lines, '-', due);
            push_run(&mut lines, '+', got);
            continue;
        }
        let mut unchanged_from = 0;
        for (at, (due_row, got_row)) in due.iter().zip(got).enumerate() {
            if !due_row.admits(got_row, claims) {
                push_run(&mut lines, ' ', &due[unchanged_from..at]);
                lines.extend(changed(due_row, got_row, claims));
                unchanged_from = at + 1;
            }
        }
        push_run(&mut lines, ' ', &due[unchanged_from..]);
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines.push("  … and more".to_owned());
    }
    lines
}

fn push_run(lines: &mut Vec<String>, sign: char, rows: &[Row]) {
    let line = |row: &Row| format!("{sign} {}", shortened(&row.notation(), 90));
    if rows.len() <= RUN {
        lines.extend(rows.iter().map(line));
    } else {
        lines.extend(rows[..2].iter().map(line));
        lines.push(format!("{sign} … {} more", rows.len() - 4));
        lines.extend(rows[rows.len() - 2..].iter().map(line));
    }
}

/// Both versions of a row, with just the fields that differ.
fn changed(due: &Row, got: &Row, claims: &Claims) -> [String; 2] {
    let label = shortened(due.label.trim_end_matches('='), 60);
    let mut lines = [format!("- {label}"), format!("+ {label}")];
    for ((name, due), (_, got)) in due.fields.iter().zip(&got.fields) {
        if !due.admits(got, claims) {
            let any = matches!(due, Field::Issued(None));
            let (due, got) = (if any { "(a number)".to_owned() } else { shown(due) }, shown(got));
            let common =
                due.chars().zip(got.chars()).take_while(|(one, other)| one == other).count();
            let both_fit = [&due, &got].iter().all(|it| it.chars().nth(WIDTH).is_none());
            let start = if both_fit { 0 } else { common.saturating_sub(30) };
            for (line, text) in lines.iter_mut().zip([due, got]) {
                line.push_str(&format!("  {name}={}", excerpt(&text, start)));
            }
        }
    }
    lines
}

fn shown(field: &Field) -> String {
    match field {
        Field::Text(None) | Field::Issued(None) => "null".to_owned(),
        Field::Text(Some(text)) => crate::notation::word(text),
        Field::Json(payload) => payload.to_string(),
        Field::Issued(Some(number)) => number.to_string(),
        Field::Unspecified => "(any)".to_owned(),
        Field::Amount(amount) => amount.to_string(),
    }
}

fn excerpt(text: &str, start: usize) -> String {
    let length = text.chars().count();
    let part: String = text.chars().skip(start).take(WIDTH).collect();
    let before = if start > 0 { "…" } else { "" };
    let after =
        if start + WIDTH < length { format!("… ({length} characters)") } else { String::new() };
    format!("{before}{}{after}", part.replace('\n', "\\u000a"))
}
