//! The sessions in each SQL backend's fixture of format version 1. They use every column.

pub mod edited;

use std::sync::Arc;

use sessionproof::{
    Branch, Clock, Data, Element, Entry, ErrorKind, ForkPoint, Meta, Projection, SessionRepo,
    Totals, UsageRow, Value, Window, Write,
};

const NOW: u64 = 1_700_000_000_000;
const BYTES: [u8; 3] = [0, 159, 255];

struct Stopped;

impl Clock for Stopped {
    fn now(&self) -> u64 {
        NOW
    }
}

pub fn clock() -> Arc<dyn Clock> {
    Arc::new(Stopped)
}

fn log() -> [Entry; 3] {
    [
        Entry::new("e1", None, "message", r#"{"text": "héllo 🌍"}"#).stamped(1, NOW),
        Entry::new("e2", Some("e1".into()), "tool", "9007199254740993").stamped(2, NOW),
        Entry::new("e\0'3", Some("e1".into()), "message", r#""\u0000""#).stamped(3, NOW),
    ]
}

fn ledger() -> [UsageRow; 2] {
    let (mut spent, mut refund) =
        (UsageRow::new("u1", 10, 20, 0.75), UsageRow::new("u2", -1, -2, -0.25));
    (spent.entry, spent.seq) = (Some("e1".into()), Some(8));
    (refund.adjustment, refund.seq) = (true, Some(9));
    [spent, refund]
}

fn projection() -> Projection {
    Projection::new("context", "e2", u64::MAX, "30")
}

pub fn write(store: &mut dyn SessionRepo) {
    let set = |key: &str, data| Write::SetValue { namespace: "app".into(), key: key.into(), data };
    let append = |payload: &str| Write::AppendElement {
        namespace: "app".into(),
        key: "inbox".into(),
        payload: payload.into(),
    };
    let mut writes = Vec::from(log().map(Write::Entry));
    writes
        .extend([set("title", Data::Json("null".into())), set("icon", Data::Bytes(BYTES.into()))]);
    writes.extend(["1", "2"].map(append));
    writes.extend(ledger().map(Write::Usage));
    writes.extend([Write::Projection(projection()), Write::Alarm { at: Some(NOW + 1) }]);
    store.create("chat").unwrap();
    store.commit("chat", &writes).unwrap();
    store.fork("chat", "copy").unwrap();
    store.fork_at("copy", "branch", &ForkPoint::at("e2")).unwrap();
    store.create("").unwrap();
}

/// Reads all of the sample, then writes to the store.
pub fn assert_whole(store: &mut dyn SessionRepo) {
    let all = Window::default();
    let lineage = [("chat", None), ("copy", Some("chat")), ("branch", Some("copy")), ("", None)];
    let sessions = lineage.map(|(id, source)| Meta::new(id, source.map(String::from)));
    assert_eq!(store.list().unwrap(), sessions);
    for id in ["chat", "copy"] {
        let [root, _, leaf] = log();
        assert_eq!(store.entries(id).unwrap(), log());
        assert_eq!(store.branch(id, &Branch::new(&leaf.id)).unwrap(), [leaf, root]);
        assert_eq!(
            store.values(id, "app", "").unwrap(),
            [
                Value::new("icon", Data::Bytes(BYTES.into()), Some(5)),
                Value::new("title", Data::Json("null".into()), Some(4))
            ]
        );
        let inbox = store.elements(id, "app", "inbox", &all).unwrap();
        assert_eq!(inbox, [Element::new("1", 6), Element::new("2", 7)]);
        assert_eq!(store.projection(id, "context").unwrap(), Some(projection()));
    }
    assert_eq!(store.usage("chat", &all).unwrap(), ledger());
    assert_eq!(store.totals("chat").unwrap(), Totals::new(2, 9, 18, 0.5));
    assert_eq!(store.alarm("chat").unwrap(), Some(NOW + 1));
    assert_eq!(store.totals("copy").unwrap(), Totals::new(2, 0, 0, 0.0));
    assert_eq!(store.entries("branch").unwrap(), log()[..2]);
    assert_eq!(store.entries("").unwrap(), []);

    let child = |id| [Entry::new(id, Some("e2".into()), "message", "{}").into()];
    assert_eq!(store.commit("chat", &child("u1")).unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(store.commit("branch", &child("e4")).unwrap().unwrap().first, 12);
    store.create("new").unwrap();
    assert_eq!(store.entries("new").unwrap(), []);
}
