use std::fs;
use std::path::Path;

use sessionproof::{Backend, ErrorKind, Place};
use sessionproof_sqlite::Sqlite;
use tempfile::{TempDir, tempdir};

use crate::{FILE, connect, raw, sample};

const VERSION_1: &[u8] = include_bytes!("../fixtures/v1.db");

fn folder_with(bytes: &[u8]) -> TempDir {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join(FILE), bytes).unwrap();
    dir
}

fn assert_refused_untouched(dir: &Path, kind: ErrorKind, reason: &str) {
    let before = fs::read(dir.join(FILE)).unwrap();
    let error = connect(Sqlite::new(), dir).err().unwrap();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(reason) && error.message().contains(FILE), "{error}");
    assert!(fs::read(dir.join(FILE)).unwrap() == before, "the file changed");
}

#[test]
fn version_1_opens_whole() {
    let dir = folder_with(VERSION_1);
    sample::assert_whole(&mut *connect(Sqlite::new(), dir.path()).unwrap());
}

#[test]
fn version_2_opens_whole() {
    let dir = folder_with(include_bytes!("../fixtures/v2.db"));
    sample::edited::assert_whole(&Sqlite::new(), &Place::new(dir.path(), ""));
    let mut store = connect(Sqlite::new(), dir.path()).unwrap();
    store.delete("edited").unwrap();
    sample::assert_whole(&mut *store);
}

#[test]
fn the_sessions_of_version_1_go_to_the_default_owner_alone() {
    let dir = folder_with(VERSION_1);
    let count = |owner| {
        let place = Place::new(dir.path(), "").owned_by(owner);
        Sqlite::new().connect(&place).unwrap().list().unwrap().len()
    };
    assert_eq!([count("ann"), count(Place::DEFAULT_OWNER)], [0, 4]);
}

#[test]
fn a_connection_of_version_1_finds_no_session_once_another_has_migrated() {
    let dir = folder_with(VERSION_1);
    let old = raw(dir.path());
    let mut find = old.prepare("SELECT number FROM sessions WHERE id = 'chat'").unwrap();
    assert!(find.exists([]).unwrap());
    connect(Sqlite::new(), dir.path()).unwrap();
    assert!(find.exists([]).is_err());
}

#[test]
fn a_new_store_has_the_tables_of_a_migrated_one() {
    let (old, new) = (folder_with(VERSION_1), tempdir().unwrap());
    sample::write(&mut *connect(Sqlite::new(), new.path()).unwrap());
    connect(Sqlite::new(), old.path()).unwrap();
    let tables = |dir: &TempDir| -> String {
        let sql = "SELECT group_concat(sql ORDER BY name) FROM sqlite_schema";
        raw(dir.path()).query_row(sql, [], |row| row.get(0)).unwrap()
    };
    assert_eq!(tables(&new), tables(&old));
    sample::assert_whole(&mut *connect(Sqlite::new(), new.path()).unwrap());
}

#[test]
fn a_newer_version_is_refused() {
    let dir = folder_with(VERSION_1);
    raw(dir.path()).execute_batch("PRAGMA user_version=3").unwrap();
    assert_refused_untouched(dir.path(), ErrorKind::Unsupported, "format version 3 is newer");
}

#[test]
fn another_programs_database_is_refused() {
    let dir = tempdir().unwrap();
    raw(dir.path()).execute_batch("CREATE TABLE sessions (token)").unwrap();
    assert_refused_untouched(dir.path(), ErrorKind::Unsupported, "another program");
}

#[test]
fn a_file_that_is_no_database_is_refused() {
    let mut blanked = VERSION_1.to_vec();
    blanked[..4096].fill(0);
    for bytes in [b"some notes\n".as_slice(), &blanked] {
        assert_refused_untouched(folder_with(bytes).path(), ErrorKind::Corrupt, "not a database");
    }
}

#[test]
#[cfg(unix)]
fn a_first_page_that_never_reached_the_disk_is_a_new_store() {
    let dir = folder_with(&[0; 4096]);
    assert_eq!(connect(Sqlite::new(), dir.path()).unwrap().list().unwrap(), []);
}

#[test]
fn a_damaged_row_is_corrupt_and_spares_other_sessions() {
    let dir = folder_with(VERSION_1);
    let damage = "UPDATE log SET payload = CAST(x'ff' AS TEXT) WHERE session = 1 AND id = 'e2'";
    raw(dir.path()).execute_batch(damage).unwrap();
    let mut store = connect(Sqlite::new(), dir.path()).unwrap();
    assert_eq!(store.entries("chat").unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(store.entries("copy").unwrap().len(), 3);
}

#[test]
fn a_missing_folder_is_named_and_not_made() {
    let parent = tempdir().unwrap();
    let dir = parent.path().join("absent");
    let error = connect(Sqlite::new(), &dir).err().unwrap();
    assert!(error.message().contains("absent"), "{error}");
    assert!(!dir.exists());
}
