//! How a function is bound to a rule's id.

use crate::harness::Verdict;
use crate::host::stage::Context;

pub(super) type Check = fn(&Context) -> Verdict;
pub(super) type Table = &'static [(&'static str, Check)];
