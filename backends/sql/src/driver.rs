//! What the session logic needs from a database.

use sessionproof_core::{Error, ErrorKind, Result};

/// One connection to a database.
///
/// Statements are written for SQLite, in the part of SQL that PostgreSQL shares. Another
/// database rewrites four things in them:
///
/// | Text | Meaning |
/// |---|---|
/// | `?1` | a parameter |
/// | `main.` | the schema of the tables |
/// | `/*key*/(x)` | the form in which the string `x` is indexed |
/// | `/*lock*/` | lock the selected row until the transaction ends |
pub trait Driver: Send {
    /// Starts a transaction.
    fn begin(&mut self, access: Access) -> Result<()>;

    /// Commits. After a write transaction, all that it saw is durable, even if it changed nothing.
    /// The error is a refusal only if the commit surely did not happen.
    fn commit(&mut self) -> Result<()>;

    /// Makes sure that no transaction is open, if need be by closing the connection.
    fn rollback(&mut self);

    /// Runs a statement, and says how many rows it changed.
    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64>;

    /// Runs a statement to its end, and hands over each row.
    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()>;
}

/// What a transaction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read from one snapshot.
    Read,
    /// Write. Once it has locked a session's row, it sees all that was committed to that session.
    Write,
}

/// A statement's argument. A parameter is given the same type each time, also when null.
#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    /// A 64-bit integer.
    Int(Option<i64>),
    /// A double.
    Real(f64),
    /// Any string, compared by its bytes.
    Text(Option<&'a str>),
    /// Bytes, which may stand where text does.
    Bytes(&'a [u8]),
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Self::Int(Some(number))
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a Option<String>> for Param<'a> {
    fn from(text: &'a Option<String>) -> Self {
        Self::Text(text.as_deref())
    }
}

/// What one column of a row holds.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// Nothing.
    Null,
    /// A 64-bit integer.
    Int(i64),
    /// A double.
    Real(f64),
    /// Text or bytes.
    Bytes(&'a [u8]),
}

/// One row of a result.
pub trait Row {
    /// A column, counted from 0.
    fn cell(&self, column: usize) -> Result<Cell<'_>>;
}

impl dyn Row + '_ {
    pub(crate) fn int(&self, column: usize) -> Result<i64> {
        match self.cell(column)? {
            Cell::Int(number) => Ok(number),
            _ => Err(damaged("an integer")),
        }
    }

    /// SQL has no unsigned integers, so one is kept as the signed integer of the same bits.
    pub(crate) fn unsigned(&self, column: usize) -> Result<u64> {
        self.int(column).map(i64::cast_unsigned)
    }

    pub(crate) fn real(&self, column: usize) -> Result<f64> {
        match self.cell(column)? {
            Cell::Real(number) => Ok(number),
            _ => Err(damaged("a double")),
        }
    }

    pub(crate) fn bytes(&self, column: usize) -> Result<&[u8]> {
        match self.cell(column)? {
            Cell::Bytes(bytes) => Ok(bytes),
            _ => Err(damaged("a string")),
        }
    }

    pub(crate) fn text(&self, column: usize) -> Result<&str> {
        str::from_utf8(self.bytes(column)?).map_err(|_| damaged("UTF-8"))
    }

    pub(crate) fn is_null(&self, column: usize) -> Result<bool> {
        Ok(matches!(self.cell(column)?, Cell::Null))
    }

    pub(crate) fn optional_text(&self, column: usize) -> Result<Option<String>> {
        if self.is_null(column)? { Ok(None) } else { Ok(Some(self.text(column)?.to_owned())) }
    }
}

fn damaged(expected: &str) -> Error {
    Error::new(ErrorKind::Corrupt, format!("a stored column is not {expected}"))
}
