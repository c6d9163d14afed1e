//! The reference stores and the reference host.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use sessionproof::host::{LatestContext, Message, Runtime};
use sessionproof::{Backend, Clock, Result};
use sessionproof_host::{Boundary, Checkpoints, Commit, Flush, Layer, Reference};
use sessionproof_jsonl::Jsonl;
use sessionproof_memory::Memory;
use sessionproof_postgres::Postgres;
use sessionproof_sqlite::{JournalMode, Sqlite, Synchronous};
use sessionproof_write_behind::WriteBehind;

use crate::{Plain, Shared, Value};

implement!(Memory, Jsonl, Sqlite, Postgres, WriteBehind => Shared + Clone + Backend);
implement!(Memory, Jsonl, Sqlite => Default);
implement!(Sqlite, Postgres, Commit => Shared + Debug);
implement!(JournalMode, Synchronous, Boundary => Plain);
implement!(Reference => Shared + Clone + Runtime);
implement!(Flush => Shared + Clone);
implement!(Checkpoints => Value + Copy + Layer);
implement!(dyn Layer => Send + Sync);

items! {
    Memory::new => fn() -> Memory;
    Memory::clock => fn(Memory, Arc<dyn Clock>) -> Memory;
    Jsonl::new => fn() -> Jsonl;
    Jsonl::clock => fn(Jsonl, Arc<dyn Clock>) -> Jsonl;
    Sqlite::new => fn() -> Sqlite;
    Sqlite::clock => fn(Sqlite, Arc<dyn Clock>) -> Sqlite;
    Sqlite::journal_mode => fn(Sqlite, JournalMode) -> Sqlite;
    Sqlite::synchronous => fn(Sqlite, Synchronous) -> Sqlite;
    Sqlite::lock_timeout => fn(Sqlite, Duration) -> Sqlite;
    JournalMode::Wal, JournalMode::Delete => JournalMode;
    Synchronous::Off, Synchronous::Normal, Synchronous::Full, Synchronous::Extra => Synchronous;
    Postgres::new => fn(&str) -> Result<Postgres>;
    Postgres::clock => fn(Postgres, Arc<dyn Clock>) -> Postgres;
    Postgres::lock_timeout => fn(Postgres, Duration) -> Postgres;
    WriteBehind::new => fn(Arc<dyn Backend>) -> WriteBehind;
    Reference::new => fn(Arc<dyn Backend>) -> Reference;
    Reference::policy, Reference::layer => fn(Reference, Least) -> Reference;
    Commit::session => fn(&Commit) -> &str;
    Commit::message => fn(&Commit) -> Option<&Message>;
    Commit::context => fn(&Commit) -> Option<&LatestContext>;
    Boundary::Request, Boundary::ToolCall, Boundary::NestedCall => Boundary;
    Boundary::Step, Boundary::TurnEnd => Boundary;
    Flush::run => fn(&Flush) -> Result<()>;
    Checkpoints => Checkpoints;
    Layer::forward => fn(&Least, Commit) -> Result<Commit>;
    Layer::cross => fn(&Least, Boundary, &Flush) -> Result<()>;
}

/// No method was required.
struct Least;

impl Layer for Least {}
