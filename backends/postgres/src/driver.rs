//! Transactions and statements on one connection, which is replaced when it breaks.

use std::collections::HashMap;

use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{ToSql, Type};
use postgres::{Client, RowIter, Statement};
use sessionproof_core::{Error, ErrorKind, Result};
use sessionproof_sql::{Access, Cell, Driver, Param, Row};

use crate::error::{commit_failed, failed};
use crate::schema::Schema;
use crate::server::Server;

/// The server hangs up on a message of 1 GiB, so a row near that size is refused here.
const MAX_ROW_BYTES: usize = 1_000_000_000;

pub(crate) struct Connection {
    server: Server,
    schema: Schema,
    /// None after it broke, until the next transaction opens another.
    client: Option<Client>,
    statements: HashMap<&'static str, Statement>,
}

impl Connection {
    pub fn open(server: Server, schema: Schema) -> Result<Self> {
        let mut client = server.connect()?;
        schema.ensure(&mut client)?;
        Ok(Self { server, schema, client: Some(client), statements: HashMap::new() })
    }

    /// Runs a statement that starts or ends a transaction. If that fails, the transaction's
    /// state is unknown, so the connection is closed.
    fn control(&mut self, sql: &str) -> Result<()> {
        let mut client = self.client.take().ok_or_else(closed)?;
        client.batch_execute(sql).map_err(commit_failed)?;
        self.client = Some(client);
        Ok(())
    }

    fn run(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<RowIter<'_>> {
        if params.iter().filter_map(|param| bytes(*param)).map(<[u8]>::len).sum::<usize>()
            > MAX_ROW_BYTES
        {
            let message = format!("one write may hold at most {MAX_ROW_BYTES} bytes");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let client = self.client.as_mut().ok_or_else(closed)?;
        let (values, types): (Vec<_>, Vec<_>) = params.iter().copied().map(encode).unzip();
        if !self.statements.contains_key(sql) {
            let statement = client.prepare_typed(&self.schema.translate(sql), &types);
            self.statements.insert(sql, statement.map_err(failed)?);
        }
        client.query_raw(&self.statements[sql], values.iter().map(AsRef::as_ref)).map_err(failed)
    }
}

impl Driver for Connection {
    fn begin(&mut self, access: Access) -> Result<()> {
        let sql = match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            // Each statement takes a new snapshot, so it sees the work of the lock's last holder.
            Access::Write => "BEGIN ISOLATION LEVEL READ COMMITTED",
        };
        // An idle connection may have been cut. Nothing has been sent that could happen twice.
        self.control(sql).or_else(|_| {
            *self = Self::open(self.server.clone(), self.schema.clone())?;
            self.control(sql)
        })
    }

    fn commit(&mut self) -> Result<()> {
        self.control("COMMIT")
    }

    fn rollback(&mut self) {
        // A failure closes the connection, which rolls back too.
        let _ = self.control("ROLLBACK");
    }

    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64> {
        let mut rows = self.run(sql, params)?;
        while rows.next().map_err(failed)?.is_some() {}
        rows.rows_affected().ok_or_else(closed)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.run(sql, params)?;
        while let Some(row) = rows.next().map_err(failed)? {
            each(&Columns(row))?;
        }
        Ok(())
    }
}

fn closed() -> Error {
    Error::io("the connection to PostgreSQL is closed")
}

fn bytes(param: Param<'_>) -> Option<&[u8]> {
    match param {
        Param::Text(text) => text.map(str::as_bytes),
        Param::Bytes(bytes) => Some(bytes),
        Param::Int(_) | Param::Real(_) => None,
    }
}

/// Strings travel as `bytea`: `text` cannot hold U+0000, and depends on the database's encoding.
fn encode(param: Param<'_>) -> (Box<dyn ToSql + '_>, Type) {
    match param {
        Param::Int(number) => (Box::new(number), Type::INT8),
        Param::Real(number) => (Box::new(number), Type::FLOAT8),
        Param::Text(_) | Param::Bytes(_) => (Box::new(bytes(param)), Type::BYTEA),
    }
}

struct Columns(postgres::Row);

impl Row for Columns {
    fn cell(&self, column: usize) -> Result<Cell<'_>> {
        let row = &self.0;
        let cell = match row.columns().get(column).map(postgres::Column::type_) {
            Some(&Type::INT8) => row.try_get(column).map(|held: Option<_>| held.map(Cell::Int)),
            Some(&Type::FLOAT8) => row.try_get(column).map(|held: Option<_>| held.map(Cell::Real)),
            _ => row.try_get(column).map(|held: Option<_>| held.map(Cell::Bytes)),
        };
        Ok(cell.map_err(failed)?.unwrap_or(Cell::Null))
    }
}
