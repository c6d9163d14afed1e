//! What is particular to the SQLite backend, within one process.

mod format;
#[path = "../../../sql/tests/sample/mod.rs"]
mod sample;
mod settings;

use std::path::Path;

use rusqlite::Connection;
use sessionproof::{Backend, Place, Result, SessionRepo};
use sessionproof_sqlite::Sqlite;

const FILE: &str = "sessions.db";

fn connect(backend: Sqlite, dir: &Path) -> Result<Box<dyn SessionRepo>> {
    backend.clock(sample::clock()).connect(&Place::new(dir, ""))
}

/// The database, as another program opens it.
fn raw(dir: &Path) -> Connection {
    Connection::open(dir.join(FILE)).unwrap()
}
