//! Patterns for groups of operations.
//!
//! The model names every operation and never matches a wildcard, so a new one does not compile
//! until the model says what it does.

macro_rules! session_reads {
    () => {
        Op::Entries { .. }
            | Op::Open { .. }
            | Op::Export { .. }
            | Op::Locate { .. }
            | Op::Value { .. }
            | Op::Values { .. }
            | Op::Elements { .. }
            | Op::Usage { .. }
            | Op::Totals { .. }
            | Op::Projection { .. }
            | Op::Alarm { .. }
            | Op::Entry { .. }
            | Op::Scan { .. }
            | Op::Branch { .. }
            | Op::Recent { .. }
            | Op::Metadata { .. }
    };
}

macro_rules! sessionless {
    () => {
        Op::Disconnect {} | Op::List {} | Op::ListPage { .. } | Op::Flush {}
    };
}

macro_rules! edits {
    () => {
        Op::Pop { .. }
            | Op::Rewind { .. }
            | Op::Update { .. }
            | Op::Compact { .. }
            | Op::Annotate { .. }
    };
}

macro_rules! writes {
    () => {
        Op::Commit { .. }
            | Op::Create { .. }
            | Op::Delete { .. }
            | Op::Fork { .. }
            | Op::Import { .. }
            | $crate::model::kinds::edits!()
    };
}

pub(super) use {edits, session_reads, sessionless, writes};
