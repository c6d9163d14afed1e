//! The little that the harness itself asks of a preset server.

mod bson;
pub(super) mod mongodb;
pub(super) mod postgres;
pub(super) mod redis;

/// The number of rows, by the words for where they are, such as "the table events".
pub(crate) type RowCounts = std::collections::BTreeMap<String, u64>;
