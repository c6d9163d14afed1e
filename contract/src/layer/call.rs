//! One operation, and its result.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Branch, Element, Entry, ForkPoint, Meta, Projection, Receipt, Result, Scan, SessionRepo,
    Totals, UsageRow, Value, Window, Write,
};

/// A call of the [`SessionRepo`] method of the same name, with that method's arguments.
///
/// A variant's fields are fixed, as a method's arguments are. A later release may add variants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "the trait's methods document them")]
#[non_exhaustive]
pub enum Call {
    /// `commit`, or with `expected_seq`, `commit_if`.
    Commit {
        session: String,
        writes: Vec<Write>,
        #[serde(skip_serializing_if = "Option::is_none")]
        expected_seq: Option<u64>,
    },
    Entries {
        session: String,
    },
    Disconnect {},
    Create {
        session: String,
    },
    Open {
        session: String,
    },
    List {},
    Delete {
        session: String,
    },
    /// `fork`, or with `point`, `fork_at`.
    Fork {
        source: String,
        session: String,
        #[serde(flatten)]
        point: Option<ForkPoint>,
    },
    Export {
        session: String,
    },
    Import {
        session: String,
        entries: Vec<Entry>,
    },
    Locate {
        session: String,
    },
    Value {
        session: String,
        namespace: String,
        key: String,
    },
    Values {
        session: String,
        namespace: String,
        prefix: String,
    },
    Elements {
        session: String,
        namespace: String,
        key: String,
        #[serde(flatten)]
        window: Window,
    },
    Usage {
        session: String,
        #[serde(flatten)]
        window: Window,
    },
    Totals {
        session: String,
    },
    Projection {
        session: String,
        name: String,
    },
    Alarm {
        session: String,
    },
    Entry {
        session: String,
        id: String,
    },
    Scan {
        session: String,
        #[serde(flatten)]
        scan: Scan,
    },
    Branch {
        session: String,
        #[serde(flatten)]
        branch: Branch,
    },
    Flush {},
}

/// What a [`Call`] returned.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// From `disconnect`, `delete`, `import` and `flush`.
    Done,
    /// From `commit` and `commit_if`.
    Committed(Option<Receipt>),
    /// From `entries`, `export`, `scan` and `branch`.
    Entries(Vec<Entry>),
    /// From `create`, `open`, `fork` and `fork_at`.
    Meta(Meta),
    /// From `list`.
    Sessions(Vec<Meta>),
    /// From `locate`.
    Path(PathBuf),
    /// From `value`.
    Value(Option<Value>),
    /// From `values`.
    Values(Vec<Value>),
    /// From `elements`.
    Elements(Vec<Element>),
    /// From `usage`.
    Usage(Vec<UsageRow>),
    /// From `totals`.
    Totals(Totals),
    /// From `projection`.
    Projection(Option<Projection>),
    /// From `alarm`.
    Alarm(Option<u64>),
    /// From `entry`.
    Entry(Option<Entry>),
}

impl Call {
    /// Makes the call on a connection.
    pub fn apply<R: SessionRepo + ?Sized>(&self, repo: &mut R) -> Result<Reply> {
        let done = |()| Reply::Done;
        match self {
            Self::Commit { session, writes, expected_seq: None } => {
                repo.commit(session, writes).map(Reply::Committed)
            }
            Self::Commit { session, writes, expected_seq: Some(seq) } => {
                repo.commit_if(session, *seq, writes).map(Some).map(Reply::Committed)
            }
            Self::Entries { session } => repo.entries(session).map(Reply::Entries),
            Self::Disconnect {} => repo.disconnect().map(done),
            Self::Create { session } => repo.create(session).map(Reply::Meta),
            Self::Open { session } => repo.open(session).map(Reply::Meta),
            Self::List {} => repo.list().map(Reply::Sessions),
            Self::Delete { session } => repo.delete(session).map(done),
            Self::Fork { source, session, point: None } => {
                repo.fork(source, session).map(Reply::Meta)
            }
            Self::Fork { source, session, point: Some(point) } => {
                repo.fork_at(source, session, point).map(Reply::Meta)
            }
            Self::Export { session } => repo.export(session).map(Reply::Entries),
            Self::Import { session, entries } => repo.import(session, entries).map(done),
            Self::Locate { session } => repo.locate(session).map(Reply::Path),
            Self::Value { session, namespace, key } => {
                repo.value(session, namespace, key).map(Reply::Value)
            }
            Self::Values { session, namespace, prefix } => {
                repo.values(session, namespace, prefix).map(Reply::Values)
            }
            Self::Elements { session, namespace, key, window } => {
                repo.elements(session, namespace, key, window).map(Reply::Elements)
            }
            Self::Usage { session, window } => repo.usage(session, window).map(Reply::Usage),
            Self::Totals { session } => repo.totals(session).map(Reply::Totals),
            Self::Projection { session, name } => {
                repo.projection(session, name).map(Reply::Projection)
            }
            Self::Alarm { session } => repo.alarm(session).map(Reply::Alarm),
            Self::Entry { session, id } => repo.entry(session, id).map(Reply::Entry),
            Self::Scan { session, scan } => repo.scan(session, scan).map(Reply::Entries),
            Self::Branch { session, branch } => repo.branch(session, branch).map(Reply::Entries),
            Self::Flush {} => repo.flush().map(done),
        }
    }

    /// The session that the call reads or changes; for a fork, the new one.
    pub fn session(&self) -> Option<&str> {
        match self {
            Self::Disconnect {} | Self::List {} | Self::Flush {} => None,
            Self::Commit { session, .. }
            | Self::Entries { session }
            | Self::Create { session }
            | Self::Open { session }
            | Self::Delete { session }
            | Self::Fork { session, .. }
            | Self::Export { session }
            | Self::Import { session, .. }
            | Self::Locate { session }
            | Self::Value { session, .. }
            | Self::Values { session, .. }
            | Self::Elements { session, .. }
            | Self::Usage { session, .. }
            | Self::Totals { session }
            | Self::Projection { session, .. }
            | Self::Alarm { session }
            | Self::Entry { session, .. }
            | Self::Scan { session, .. }
            | Self::Branch { session, .. } => Some(session),
        }
    }

    /// Whether the call can change a session.
    pub fn is_write(&self) -> bool {
        matches!(
            self,
            Self::Commit { .. }
                | Self::Create { .. }
                | Self::Delete { .. }
                | Self::Fork { .. }
                | Self::Import { .. }
        )
    }
}
