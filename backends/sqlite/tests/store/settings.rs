use std::time::Duration;

use sessionproof::{Entry, ErrorKind};
use sessionproof_sqlite::{JournalMode, Sqlite};
use tempfile::tempdir;

use crate::{connect, raw, sample};

#[test]
fn the_journal_mode_can_change_between_connections() {
    let dir = tempdir().unwrap();
    let mode = || -> String {
        raw(dir.path()).query_row("PRAGMA journal_mode", [], |row| row.get(0)).unwrap()
    };
    sample::write(&mut *connect(Sqlite::new(), dir.path()).unwrap());
    assert_eq!(mode(), "wal");
    let rollback = Sqlite::new().journal_mode(JournalMode::Delete);
    sample::assert_whole(&mut *connect(rollback, dir.path()).unwrap());
    assert_eq!(mode(), "delete");
}

#[test]
fn a_held_lock_refuses_writes_as_busy_and_lets_reads_through() {
    let dir = tempdir().unwrap();
    let impatient = Sqlite::new().lock_timeout(Duration::ZERO);
    connect(impatient.clone(), dir.path()).unwrap().create("chat").unwrap();
    let other = raw(dir.path());
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    let mut store = connect(impatient, dir.path()).unwrap();
    let writes = [Entry::new("e1", None, "message", "1").into()];
    assert_eq!(store.commit("chat", &writes).unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(store.entries("chat").unwrap(), []);
    other.execute_batch("ROLLBACK").unwrap();
    assert_eq!(store.commit("chat", &writes).unwrap().unwrap().first, 1);
}
