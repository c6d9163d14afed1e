//! What SQLite's documentation says of its journal modes and `synchronous` levels.

use std::sync::Arc;

use sessionproof::report::BackendReport;
use sessionproof::{Backend, Durability};
use sessionproof_sqlite::{JournalMode, Sqlite, Synchronous};

use crate::{Test, failures, run, suite};

pub const TESTS: &[Test] = &[
    ("wal_full_survives_power_loss", || assert_eq!(failures(&crashed("wal-full")), [""; 0])),
    ("wal_normal_loses_commits_and_is_never_corrupt", wal_normal),
    ("wal_off_loses_commits_and_is_corrupted", wal_off),
    ("delete_full_loses_the_last_commit", delete_full),
    ("delete_extra_survives_power_loss", || {
        assert_eq!(failures(&crashed("delete-extra")), [""; 0])
    }),
];

pub fn store(name: &str) -> Option<Arc<dyn Backend>> {
    let (mode, level) = match name {
        "wal-full" => (JournalMode::Wal, Synchronous::Full),
        "wal-normal" => (JournalMode::Wal, Synchronous::Normal),
        "wal-off" => (JournalMode::Wal, Synchronous::Off),
        "delete-full" => (JournalMode::Delete, Synchronous::Full),
        "delete-extra" => (JournalMode::Delete, Synchronous::Extra),
        _ => return None,
    };
    Some(Arc::new(Sqlite::new().journal_mode(mode).synchronous(level)))
}

fn crashed(name: &str) -> BackendReport {
    run(suite(name, &["crash.commit", "power.commit", "power.integrity"])
        .durability(Durability::Power))
}

fn wal_normal() {
    let report = crashed("wal-normal");
    assert_eq!(failures(&report), ["power.commit"]);
    let detail = &report.result("power.commit").unwrap().detail;
    assert!(detail.contains("write sessions.db-wal"), "{detail}");
}

fn wal_off() {
    assert_eq!(failures(&crashed("wal-off")), ["power.commit", "power.integrity"]);
}

fn delete_full() {
    let report = crashed("delete-full");
    assert_eq!(failures(&report), ["power.commit"]);
    let evidence = report.result("power.commit").unwrap().evidence.as_ref().unwrap();
    let lost: Vec<_> = evidence.timeline.iter().filter(|it| it.lost).map(|it| &it.label).collect();
    assert_eq!(lost, ["unlink sessions.db-journal"]);
    assert_eq!(evidence.diff.iter().filter(|line| line.starts_with('-')).count(), 1, "{evidence}");
}
