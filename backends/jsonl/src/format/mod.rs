//! The bytes of a session file, as `docs/formats/jsonl.md` describes them.

pub(crate) mod cursor;
pub(crate) mod edit;
pub(crate) mod frame;
pub(crate) mod header;
pub(crate) mod record;
