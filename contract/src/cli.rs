//! What `sessionproof-cli` shares with this crate. It is no part of the API: that program takes
//! exactly one version.

pub use crate::cleanup::clean_up_before_exit;
pub use crate::harness::TempPlace;
pub use crate::pool::{cores, try_map};
pub use crate::report::causes::{Failure, Finding, findings};
pub use crate::report::words::{outcome, run_verdict, selection, tally};
pub use crate::suite::join_reports;
pub use crate::text::{counted, escaped, printable};
