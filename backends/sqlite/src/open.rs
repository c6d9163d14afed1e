//! Opening the file: checking its format, applying the settings, and creating or migrating the tables.

use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use sessionproof_core::{Durability, Error, ErrorKind, Result};

use crate::error::{commit_failed, failed};
use crate::settings::{JournalMode, Settings};

const FILE_NAME: &str = "sessions.db";
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SPRF");
const FORMAT_VERSION: i32 = 2;
const NEW_STORE: &str = concat!(include_str!("sessions.sql"), include_str!("schema.sql"));
/// SQLite cannot change a table's unique key, so the rows move to a new table. Its column `id` is now
/// `name`: a connection of version 1 that is still open must fail, and not reach every owner's rows.
const FROM_VERSION_1: &str = concat!(
    "PRAGMA legacy_alter_table=on; ALTER TABLE sessions RENAME TO sessions_1;",
    "PRAGMA legacy_alter_table=off;",
    include_str!("sessions.sql"),
    "INSERT INTO sessions
     SELECT number, 'default', id, forked_from, next_seq, messages, input, output, cost, alarm
     FROM sessions_1;
     DROP TABLE sessions_1;"
);
/// SQLite's default.
const PAGE_SIZE: u64 = 4096;

/// A connection to the store in `dir`, which is created if need be.
pub(crate) fn open(dir: &Path, settings: Settings) -> Result<Connection> {
    let path = dir.join(FILE_NAME);
    let started = Instant::now();
    loop {
        let attempt = try_open(&path, settings).or_else(|error| match error.kind() {
            ErrorKind::Corrupt if cfg!(unix) => open_if_blank(dir, &path, settings),
            _ => Err(error),
        });
        let error = match attempt {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        // Changing the journal mode upgrades a read lock, and for that SQLite never waits.
        if error.kind() != ErrorKind::Busy || started.elapsed() >= settings.lock_timeout {
            let message = format!("{}: {}", path.display(), error.message());
            return Err(Error::new(error.kind(), message));
        }
        thread::sleep(Duration::from_millis(1));
    }
}

/// Writes the mark of our format, which always dirties the first page.
pub(crate) fn mark(connection: &Connection) -> Result<()> {
    let sql =
        format!("PRAGMA application_id={APPLICATION_ID};PRAGMA user_version={FORMAT_VERSION}");
    connection.execute_batch(&sql).map_err(failed)
}

fn try_open(path: &Path, settings: Settings) -> Result<Connection> {
    let mut connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(settings.lock_timeout).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(64);

    // Nothing is written before the file is known to be ours, or empty.
    let ready = set_up(&*connection.transaction().map_err(failed)?)?.is_none();
    configure(&connection, settings)?;
    if !ready {
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        if let Some(sql) = set_up(&transaction)? {
            transaction.execute_batch(sql).map_err(failed)?;
            mark(&transaction)?;
        }
        transaction.commit().map_err(commit_failed)?;
    }
    Ok(connection)
}

/// Starts again from a first page that never reached the disk. SQLite's journal undoes that by
/// itself, unless the sync of the journal's name failed too, which SQLite ignores.
fn open_if_blank(dir: &Path, path: &Path, settings: Settings) -> Result<Connection> {
    // Without the lock, a slower connection could empty the store that a faster one has started.
    let folder = File::open(dir)?;
    folder.lock()?;
    try_open(path, settings).or_else(|error| {
        let blank = error.kind() == ErrorKind::Corrupt
            && fs::metadata(path)?.len() <= PAGE_SIZE
            && fs::metadata(path.with_extension("db-wal")).map_or(true, |log| log.len() == 0)
            && fs::read(path)?.iter().all(|byte| *byte == 0);
        if !blank {
            return Err(error);
        }
        File::create(path)?.sync_all()?;
        try_open(path, settings)
    })
}

/// What the database needs, if it is empty or of an earlier version. One that is not ours is refused.
fn set_up(connection: &Connection) -> Result<Option<&'static str>> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0)).map_err(failed);
    let refuse = |message: String| Err(Error::new(ErrorKind::Unsupported, message));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, FORMAT_VERSION) => Ok(None),
        (APPLICATION_ID, 1) => Ok(Some(FROM_VERSION_1)),
        (APPLICATION_ID, version) if version > FORMAT_VERSION => refuse(format!(
            "format version {version} is newer than this program, which reads {FORMAT_VERSION}"
        )),
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(Some(NEW_STORE)),
        _ => refuse("not a sessionproof store: the database belongs to another program".into()),
    }
}

fn configure(connection: &Connection, settings: Settings) -> Result<()> {
    let synchronous = settings.synchronous.name();
    // With temporary tables in memory, no session's text is written outside the folder.
    let mut sql = format!("PRAGMA synchronous={synchronous};PRAGMA temp_store=memory;");
    if cfg!(target_vendor = "apple") {
        sql += "PRAGMA fullfsync=on;";
    }
    if settings.journal_mode == JournalMode::Delete && settings.durability() == Durability::Power {
        // No page may reach the database until the journal's name has been synced.
        sql += "PRAGMA cache_spill=off;";
    }
    connection.execute_batch(&sql).map_err(failed)?;

    let wanted = settings.journal_mode.name();
    let mut pragma =
        connection.prepare(&format!("PRAGMA journal_mode={wanted}")).map_err(failed)?;
    // The answer comes before the change is committed, so read on to see that commit's error.
    let answer: Vec<String> =
        pragma.query_map([], |row| row.get(0)).and_then(Iterator::collect).map_err(failed)?;
    if answer != [wanted] {
        let answer = answer.concat();
        return Err(Error::io(format!("SQLite kept journal mode {answer} instead of {wanted}")));
    }
    Ok(())
}
