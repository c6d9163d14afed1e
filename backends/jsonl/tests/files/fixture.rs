//! Format version 1, frozen. The files under `fixtures/v1` are never edited.

use std::fs;

use sessionproof::{
    Data, Element, Entry, Meta, Projection, SessionRepo, Totals, UsageRow, Value, Window, Write,
};

use crate::rig::{NOW, Rig};

pub const CHAT: &str = include_str!("../fixtures/v1/s-chat.jsonl");
pub const FORK: &str = include_str!("../fixtures/v1/s-fork.jsonl");

fn log() -> [Entry; 3] {
    [
        Entry::new("e1", None, "message", r#"{"text": "héllo 🦀","n":9007199254740993}"#),
        Entry::new("e2", Some("e1".into()), "tool \"call\"", "{\r\n  \"pretty\": true\n}"),
        Entry::new("e\n3", Some("e1".into()), "message", r#""\ud800""#),
    ]
}

fn ledger() -> [UsageRow; 2] {
    let (mut spent, mut refund) =
        (UsageRow::new("u1", 10, 4, 0.5), UsageRow::new("u2", -1, 0, -0.25));
    (spent.entry, refund.adjustment) = (Some("e1".into()), true);
    [spent, refund]
}

/// Every kind of write, both shapes of line, both ways to hold a payload, and a fork.
fn write_history(repo: &mut dyn SessionRepo) {
    let ([e1, e2, e3], [spent, refund]) = (log(), ledger());
    let namespace = || String::from("app");
    let set = |key: &str, data| Write::SetValue { namespace: namespace(), key: key.into(), data };
    let append = |key: &str, payload: &str| Write::AppendElement {
        namespace: namespace(),
        key: key.into(),
        payload: payload.into(),
    };
    repo.create("chat").unwrap();
    for commit in [
        vec![e1.into()],
        vec![
            e2.into(),
            Write::Usage(spent),
            Write::Projection(Projection::new("size", "e2", 7, "42")),
        ],
        vec![e3.into()],
        vec![set("json", Data::Json("[null]".into())), set("raw", Data::Bytes(vec![0, 255]))],
        vec![set("gone", Data::Json("0".into())), append("gone", "0"), append("todo", "\"milk\"")],
        vec![Write::DeleteValue { namespace: namespace(), key: "gone".into() }],
        vec![Write::DeleteList { namespace: namespace(), key: "gone".into() }],
        vec![Write::Usage(refund)],
        vec![Write::Alarm { at: None }, Write::Alarm { at: Some(NOW + 1) }],
    ] {
        repo.commit("chat", &commit).unwrap();
    }
    repo.fork("chat", "fork").unwrap();
    repo.commit("fork", &[Write::Alarm { at: Some(NOW + 2) }]).unwrap();
}

#[test]
fn version_1_opens_whole() {
    let rig = Rig::empty();
    fs::write(rig.dir.path().join("s-chat.jsonl"), CHAT).unwrap();
    fs::write(rig.dir.path().join("s-fork.jsonl"), FORK).unwrap();
    let mut repo = rig.connect();
    let sessions = [Meta::new("chat", None), Meta::new("fork", Some("chat".into()))];
    assert_eq!(repo.list().unwrap(), sessions);

    let all = Window::default();
    let log =
        Vec::from_iter(log().into_iter().zip([1, 2, 5]).map(|(it, seq)| it.stamped(seq, NOW)));
    let values = [
        Value::new("json", Data::Json("[null]".into()), Some(6)),
        Value::new("raw", Data::Bytes(vec![0, 255]), Some(7)),
    ];
    for (id, alarm, next) in [("chat", NOW + 1, 16), ("fork", NOW + 2, 17)] {
        assert_eq!(repo.entries(id).unwrap(), log);
        assert_eq!(repo.values(id, "app", "").unwrap(), values);
        assert_eq!(repo.elements(id, "app", "todo", &all).unwrap(), [Element::new("\"milk\"", 10)]);
        assert_eq!(repo.elements(id, "app", "gone", &all).unwrap(), []);
        assert_eq!(
            repo.projection(id, "size").unwrap(),
            Some(Projection::new("size", "e2", 7, "42"))
        );
        assert_eq!(repo.alarm(id).unwrap(), Some(alarm));
        assert_eq!(repo.commit(id, &[]).unwrap().unwrap().first, next);
    }

    let mut ledger = ledger();
    (ledger[0].seq, ledger[1].seq) = (Some(3), Some(13));
    assert_eq!(repo.usage("chat", &all).unwrap(), ledger);
    assert_eq!(repo.totals("chat").unwrap(), Totals::new(2, 9, 4, 0.25));
    assert_eq!(repo.totals("fork").unwrap(), Totals::new(2, 0, 0, 0.0));
}

#[test]
fn the_same_history_is_written_as_the_same_bytes() {
    let rig = Rig::empty();
    let mut repo = rig.connect();
    write_history(&mut *repo);
    for (id, frozen) in [("chat", CHAT), ("fork", FORK)] {
        assert_eq!(fs::read_to_string(repo.locate(id).unwrap()).unwrap(), frozen);
    }
}

#[test]
fn every_line_is_plain_json() {
    for line in CHAT.lines().chain(FORK.lines()) {
        let value: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(value.as_array().map_or(value.is_object(), |writes| writes.len() > 1), "{line}");
    }
}
