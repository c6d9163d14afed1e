//! What the rules leave open about the reference host, and the test kit that drives it.

mod format;
mod kit;
mod turns;
mod variants;

use std::time::Duration;

use sessionproof::host::ToolCall;
use sessionproof::testkit::Rig;
use sessionproof_host::Reference;
use sessionproof_jsonl::Jsonl;

/// For events that do come.
const LIMIT: Duration = Duration::from_secs(60);

fn rig() -> Rig {
    Rig::start(Reference::new(Jsonl::new())).unwrap()
}

fn call(id: &str) -> ToolCall {
    ToolCall::new(id, "work", "input")
}
