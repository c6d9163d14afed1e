//! How a function is bound to a rule's id.

use crate::harness::{Context, Verdict};

pub(super) type Check = fn(&Context) -> Verdict;
pub(super) type Table = &'static [(&'static str, Check)];
