//! The `host.` rules on the reference host, as a user's test runs them.

use sessionproof::host::{Host, HostClaims, Runtime, Setup};
use sessionproof::{Result, Suite};
use sessionproof_host::Reference;
use sessionproof_jsonl::Jsonl;
use sessionproof_sqlite::Sqlite;
use sessionproof_write_behind::WriteBehind;

/// Names no store, so the suite starts this binary again, under the recorder.
struct OwnFiles(Reference);

impl Runtime for OwnFiles {
    fn name(&self) -> String {
        "own-files".to_owned()
    }

    fn claims(&self) -> HostClaims {
        self.0.claims()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        self.0.start(setup)
    }
}

fn main() {
    Suite::new()
        .host(Reference::new(Sqlite::new()))
        // Here the probe's checkpoints are flushes, not commits.
        .host(Reference::new(WriteBehind::new(Jsonl::new())))
        .host(OwnFiles(Reference::new(Jsonl::new())))
        .main()
}
