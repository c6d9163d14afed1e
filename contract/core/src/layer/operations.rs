//! The table of operations. Each is declared here once.
//!
//! A row gives a variant of [`Call`], its effect, its wire name, its fields and its reply, and then
//! each [`SessionRepo`] method that it stands for, with the capability that the method needs.
//!
//! - `"entries" with "last"`: the row shares a wire name, and is chosen when that param is given.
//! - `as Some`: the field or reply is an `Option`, which this method fills.
//! - `without`: the field is an `Option`, which this method leaves empty.

use std::path::PathBuf;

use super::expand::{operations, replies};
use crate::{
    Annotations, Branch, Element, Entry, ForkPoint, Listing, Meta, Metadata, Page, Payload,
    Projection, Receipt, Scan, Totals, UsageRow, Value, Window, Write,
};

operations! {
    /// `commit`, or with `expected_seq`, `commit_if`.
    Commit: Write "commit" {
        session: String,
        writes: Vec<Write>,
        #[serde(skip_serializing_if = "Option::is_none")]
        expected_seq: Option<u64>
    } -> Committed {
        fn commit(session: &str, writes: &[Write]) without expected_seq -> Option<Receipt>;
        [ConditionalCommit]
        fn commit_if(session: &str, expected_seq: u64 as Some, writes: &[Write]) -> Receipt as Some;
    }
    Entries: Read "entries" { session: String } -> Entries {
        fn entries(session: &str) -> Vec<Entry>;
    }
    Disconnect: Barrier "disconnect" {} -> Done {
        fn disconnect() -> ();
    }
    Create: Write "create" { session: String } -> Meta {
        [Lifecycle] fn create(session: &str) -> Meta;
    }
    Open: Read "open" { session: String } -> Meta {
        [Lifecycle] fn open(session: &str) -> Meta;
    }
    List: Read "list" {} -> Sessions {
        [Listing] fn list() -> Vec<Meta>;
    }
    Delete: Write "delete" { session: String } -> Done {
        [Delete] fn delete(session: &str) -> ();
    }
    /// `fork`, or with `point`, `fork_at`.
    Fork: Write "fork" {
        source: String, session: String, #[serde(flatten)] point: Option<ForkPoint>
    } -> Meta {
        [Fork] fn fork(source: &str, session: &str) without point -> Meta;
        [ForkAt] fn fork_at(source: &str, session: &str, point: &ForkPoint as Some) -> Meta;
    }
    Export: Read "export" { session: String } -> Entries {
        [Transfer] fn export(session: &str) -> Vec<Entry>;
    }
    Import: Write "import" { session: String, entries: Vec<Entry> } -> Done {
        [Transfer] fn import(session: &str, entries: &[Entry]) -> ();
    }
    Locate: Read "locate" { session: String } -> Path {
        [LogFile] fn locate(session: &str) -> PathBuf;
    }
    Value: Read "value" { session: String, namespace: String, key: String } -> Value {
        [Values] fn value(session: &str, namespace: &str, key: &str) -> Option<Value>;
    }
    Values: Read "values" { session: String, namespace: String, prefix: String } -> Values {
        [Values] fn values(session: &str, namespace: &str, prefix: &str) -> Vec<Value>;
    }
    Elements: Read "elements" {
        session: String, namespace: String, key: String, #[serde(flatten)] window: Window
    } -> Elements {
        [Lists]
        fn elements(session: &str, namespace: &str, key: &str, window: &Window) -> Vec<Element>;
    }
    Usage: Read "usage" { session: String, #[serde(flatten)] window: Window } -> Usage {
        [Usage] fn usage(session: &str, window: &Window) -> Vec<UsageRow>;
    }
    Totals: Read "totals" { session: String } -> Totals {
        [Usage] fn totals(session: &str) -> Totals;
    }
    Projection: Read "projection" { session: String, name: String } -> Projection {
        [Projections] fn projection(session: &str, name: &str) -> Option<Projection>;
    }
    Alarm: Read "alarm" { session: String } -> Alarm {
        [Alarms] fn alarm(session: &str) -> Option<u64>;
    }
    Entry: Read "entry" { session: String, id: String } -> Entry {
        [Scans] fn entry(session: &str, id: &str) -> Option<Entry>;
    }
    Scan: Read "scan" { session: String, #[serde(flatten)] scan: Scan } -> Entries {
        [Scans] fn scan(session: &str, scan: &Scan) -> Vec<Entry>;
    }
    Branch: Read "branch" { session: String, #[serde(flatten)] branch: Branch } -> Entries {
        [Scans] fn branch(session: &str, branch: &Branch) -> Vec<Entry>;
    }
    Flush: Barrier "flush" {} -> Done {
        [Flush] fn flush() -> ();
    }
    Rewind: Write "rewind" { session: String, to: String } -> Done {
        [Rewind] fn rewind(session: &str, to: &str) -> ();
    }
    Update: Write "update" { session: String, id: String, payload: Payload } -> Done {
        [Update] fn update(session: &str, id: &str, payload: &Payload) -> ();
    }
    Compact: Write "compact" { session: String, through: String, entries: Vec<Entry> } -> Done {
        [Compact] fn compact(session: &str, through: &str, entries: &[Entry]) -> ();
    }
    Recent: Read "entries" with "last" { session: String, last: usize } -> Entries {
        [Recent] fn recent(session: &str, last: usize) -> Vec<Entry>;
    }
    Annotate: Write "annotate" { session: String, fields: Annotations } -> Done {
        [Metadata] fn annotate(session: &str, fields: &Annotations) -> ();
    }
    Metadata: Read "metadata" { session: String } -> Metadata {
        [Metadata] fn metadata(session: &str) -> Metadata;
    }
    ListPage: Read "list" with "limit" { #[serde(flatten)] page: Page } -> Listing {
        [PagedListing] fn list_page(page: &Page) -> Listing;
    }
    Pop: Write "pop" { session: String } -> Entry {
        [Pop] fn pop(session: &str) -> Option<Entry>;
    }
}

// On the wire a reply is the whole result, or with `in`, that field of it.
replies! {
    /// From `entries`, `export`, `recent`, `scan` and `branch`.
    Entries(Vec<Entry>) in entries,
    /// From `create`, `open`, `fork` and `fork_at`.
    Meta(Meta),
    /// From `list`.
    Sessions(Vec<Meta>) in sessions,
    /// From `locate`.
    Path(PathBuf) in path,
    /// From `value`.
    Value(Option<Value>) in value,
    /// From `values`.
    Values(Vec<Value>) in values,
    /// From `elements`.
    Elements(Vec<Element>) in elements,
    /// From `usage`.
    Usage(Vec<UsageRow>) in rows,
    /// From `totals`.
    Totals(Totals),
    /// From `projection`.
    Projection(Option<Projection>) in projection,
    /// From `alarm`.
    Alarm(Option<u64>) in at,
    /// From `entry` and `pop`.
    Entry(Option<Entry>) in entry,
    /// From `metadata`.
    Metadata(Metadata) in fields,
    /// From `list_page`.
    Listing(Listing),
}
