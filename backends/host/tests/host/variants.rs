//! Hosts that differ from the reference, and that no rule may accuse.

use std::time::Duration;

use sessionproof::report::{BackendReport, Outcome};
use sessionproof::{Result, Suite};
use sessionproof_host::{Boundary, Checkpoints, Flush, Layer, Reference};
use sessionproof_jsonl::Jsonl;

fn run(policy: impl Layer + 'static, filters: &[&str]) -> BackendReport {
    let suite = Suite::new().host(Reference::new(Jsonl::new()).policy(policy));
    let mut report = filters.iter().copied().fold(suite, Suite::filter).run().unwrap();
    assert!(report.conforms(), "{report}");
    report.backends.remove(0)
}

/// Idles for longer than a rule holds a write.
struct Slow;

impl Layer for Slow {
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        let flushed = Checkpoints.cross(boundary, flush);
        if boundary == Boundary::ToolCall {
            std::thread::sleep(Duration::from_millis(400));
        }
        flushed
    }
}

#[test]
fn a_slow_host_passes() {
    assert_eq!(run(Slow, &["host.call-", "host.cancel-"]).count(Outcome::Pass), 5);
}

struct Retries;

impl Layer for Retries {
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        while Checkpoints.cross(boundary, flush).is_err() {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}

#[test]
fn a_host_that_retries_until_the_store_heals_passes() {
    assert_eq!(run(Retries, &["-fails-closed"]).count(Outcome::Pass), 4);
}
