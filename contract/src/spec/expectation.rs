//! What follows a step's `->`.

use super::terms::unquote;
use super::word;
use crate::layer::Reply;
use crate::model::{Fidelity, Mismatch, Row, Tolerance, has_strict_lifecycle, rows_of};
use crate::{Claims, ErrorKind, Result};

/// The answers that a step allows, divided by `|`. The model must allow the answer too.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    choices: Vec<Choice>,
}

#[derive(Clone, Debug)]
enum Choice {
    Ok,
    Any,
    Error,
    Refused,
    Kind(ErrorKind),
    Empty,
    /// The session does not exist.
    Missing,
    Rows(Vec<String>),
}

impl Choice {
    fn in_words(&self) -> String {
        match self {
            Self::Ok => "ok".into(),
            Self::Any => "any answer".into(),
            Self::Error => "an error".into(),
            Self::Refused => "a refusal".into(),
            Self::Kind(kind) => kind.name().into(),
            Self::Empty => "ok, with no rows".into(),
            Self::Missing => "not_found or no rows".into(),
            Self::Rows(terms) => format!("ok, with {}", terms.join(" ")),
        }
    }
}

impl Expectation {
    pub(super) fn parse(terms: &[&str]) -> Result<Self, String> {
        let choice = |terms: &[&str]| {
            Ok(match terms {
                [] => {
                    return Err(
                        "an expected result is missing; for no rows, write `empty`".to_owned()
                    );
                }
                ["ok"] => Choice::Ok,
                ["any"] => Choice::Any,
                ["error"] => Choice::Error,
                ["refused"] => Choice::Refused,
                ["empty"] => Choice::Empty,
                ["missing"] => Choice::Missing,
                [name] if let Some(kind) = ErrorKind::named(name) => Choice::Kind(kind),
                rows => Choice::Rows(rows.iter().map(|row| (*row).to_owned()).collect()),
            })
        };
        let choices = terms.split(|term| *term == "|").map(choice).collect::<Result<_, _>>()?;
        Ok(Self { choices })
    }

    /// Checks the answer, and says how strictly the model should then judge it.
    pub fn check(&self, result: &Result<Reply>, claims: &Claims) -> Result<Tolerance, Mismatch> {
        let rows = result.as_ref().map(rows_of).map_err(crate::Error::kind);
        // Without `lifecycle`, an empty session and a missing one may look alike.
        let alike = !has_strict_lifecycle(claims);
        let due: Vec<_> = self.choices.iter().map(Choice::in_words).collect();
        let mut mismatch = Mismatch::Expected(due.join(" or "));
        for choice in &self.choices {
            match (choice, &rows) {
                (Choice::Any | Choice::Error, Err(_)) => return Ok(Tolerance::AnyError),
                (Choice::Refused, Err(kind)) if kind.is_refusal() => {
                    return Ok(Tolerance::AnyError);
                }
                (Choice::Kind(due), Err(kind)) if due == kind => return Ok(Tolerance::AnyError),
                (Choice::Ok | Choice::Any, Ok(_)) | (Choice::Missing, Err(ErrorKind::NotFound)) => {
                }
                (Choice::Empty, Err(ErrorKind::NotFound)) if alike => {}
                (Choice::Missing, Ok(rows)) if rows.is_empty() => {}
                (Choice::Empty, Ok(rows)) if rows.is_empty() => {}
                (Choice::Rows(terms), Ok(rows))
                    if terms.len() == rows.len()
                        && terms.iter().zip(rows).all(|(term, row)| names(term, row)) => {}
                (Choice::Rows(terms), Ok(rows)) => {
                    mismatch = differing(terms, rows);
                    continue;
                }
                (Choice::Empty, Ok(rows)) => {
                    mismatch = differing(&[], rows);
                    continue;
                }
                _ => continue,
            }
            return Ok(Tolerance::Strict);
        }
        Err(mismatch)
    }
}

/// Whether a term stands for the row. The model judges how exact a payload's spelling must be.
fn names(term: &str, row: &Row) -> bool {
    match &row.content {
        Some(content) => (term.strip_prefix(&row.label))
            .is_some_and(|json| Fidelity::Doubles.equal(&json.into(), content)),
        None => term == row.label || unquote(term).is_ok_and(|id| word(&id) == row.label),
    }
}

fn differing(terms: &[String], rows: &[Row]) -> Mismatch {
    let spelt = |row: &Row| {
        terms.iter().find(|term| names(term, row)).cloned().unwrap_or_else(|| row.notation())
    };
    Mismatch::Rows {
        expected: terms.iter().cloned().map(Row::plain).collect(),
        actual: rows.iter().map(spelt).map(Row::plain).collect(),
    }
}
