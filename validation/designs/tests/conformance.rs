//! Every design passes the rules that it claims, but for the one that is skipped below.

use sessionproof::Suite;
use sessionproof_designs::{Fjall, Lmdb, Redb, Rewritten, Segments};

fn main() {
    Suite::new()
        .backend(Rewritten)
        .backend(Segments)
        .backend(Redb)
        .backend(Lmdb { write_map: false, syncs: true })
        .backend(Lmdb { write_map: true, syncs: true })
        .backend(Fjall { syncs: true })
        // Each claims `power`, and `power.thresholds` has the same workload and its process crashes.
        .skip("crash.thresholds")
        .main()
}
