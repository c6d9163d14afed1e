//! The session `edited` in each backend's fixture of format version 2. It has had every edit, and the
//! owner `ann` has another of the same id.

use sessionproof::{Backend, Branch, Entry, Meta, Metadata, Place};

pub fn assert_whole(backend: &dyn Backend, place: &Place) {
    let log = [
        Entry::new("c1", None, "summary", r#""héllo""#),
        Entry::new("c2", Some("c1".into()), "message", "[]"),
        Entry::new("e3", Some("c2".into()), "message", "3"),
        Entry::new("e4", Some("e3".into()), "message", "{\n\"redacted\": true}"),
    ];
    let unstamped = |entries: Vec<Entry>| {
        Vec::from_iter(
            entries.into_iter().map(|it| Entry::new(it.id, it.parent, it.kind, it.payload)),
        )
    };
    let mut store = backend.connect(place).unwrap();
    assert_eq!(unstamped(store.entries("edited").unwrap()), log);
    assert_eq!(store.branch("edited", &Branch::new("e4")).unwrap().len(), 4);
    assert_eq!(store.totals("edited").unwrap().messages, 3);
    let fields = [("tags", "[null]"), ("title", r#""New""#)];
    let fields = Metadata::from(fields.map(|(name, value)| (name.into(), value.into())));
    assert_eq!(store.metadata("edited").unwrap(), fields);
    assert_eq!(store.pop("edited").unwrap().unwrap().id, "e4");

    let mut hers = backend.connect(&place.clone().owned_by("ann")).unwrap();
    assert_eq!(hers.list().unwrap(), [Meta::new("edited", None)]);
    assert_eq!(
        unstamped(hers.entries("edited").unwrap()),
        [Entry::new("a1", None, "message", "1")]
    );
}
