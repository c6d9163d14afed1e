//! Each storage engine is measured: with its syncs off it survives a crash, and fails a power loss.

use std::sync::Arc;

use sessionproof::Backend;
use sessionproof_designs::{Fjall, Lmdb};

use crate::{Test, failures, run, suite};

pub const TESTS: &[Test] = &[
    ("lmdb_without_syncs_loses_commits", || loses_commits("lmdb-unsynced")),
    ("lmdb_without_msync_loses_commits", || loses_commits("lmdb-write-map-unsynced")),
    ("fjall_without_syncs_loses_commits", || loses_commits("fjall-unsynced")),
];

pub fn store(name: &str) -> Option<Arc<dyn Backend>> {
    Some(match name {
        "lmdb-unsynced" => Arc::new(Lmdb { write_map: false, syncs: false }),
        "lmdb-write-map-unsynced" => Arc::new(Lmdb { write_map: true, syncs: false }),
        "fjall-unsynced" => Arc::new(Fjall { syncs: false }),
        _ => return None,
    })
}

fn loses_commits(name: &str) {
    assert_eq!(failures(&run(suite(name, &["crash.commit", "power.commit"]))), ["power.commit"]);
}
