//! Payloads that are chat messages. A framework's binding sends its rarer features with these.

use std::sync::OnceLock;

use crate::engine::{Executor, Plan, Site};
use crate::harness::{Context, Depth};

#[derive(Default)]
struct StoresChat(OnceLock<bool>);

/// A question, an answer, a tool's result and another answer, as a commit each. Their ids start with
/// `prefix`, and the first is a root.
pub(super) fn conversation(session: &str, prefix: &str) -> String {
    let commit = |(role, number): (&str, usize)| {
        let parent =
            if number == 1 { "null".to_owned() } else { format!("{prefix}{}", number - 1) };
        let payload = format!(r#"{{"role":"{role}","content":"{prefix}{number}"}}"#);
        format!("commit {session} {prefix}{number}(parent={parent} payload={payload});")
    };
    ["user", "assistant", "tool", "assistant"].into_iter().zip(1..).map(commit).collect()
}

/// Whether the store is behind a binding, and keeps a conversation when nothing goes wrong. One that
/// does not keep it fails `payload.ordinary`, and the other rules go on without these payloads.
pub(super) fn is_worth_sending(cx: &Context) -> bool {
    if !cx.store.is_bound {
        return false;
    }
    let steps = format!("connect; create s1; {} reconnect; audit", conversation("s1", "m"));
    let plan = Plan::at(Site::Fast(Depth::Shallow), cx.claims(), &steps);
    *cx.store.state::<StoresChat>().0.get_or_init(|| Executor::after(cx, &plan).is_ok())
}
