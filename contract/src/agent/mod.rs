//! Whole agent programs, checked as a black box. It needs the feature `agent`.
//!
//! The harness plays the model on loopback. What a [`Program`] sends to it after a resume shows what
//! its session holds. Add one to a suite with [`Suite::agent`](crate::Suite::agent).

mod base;
mod candidate;
mod child;
mod flaw;
mod greeting;
mod habits;
mod ledger;
mod oracle;
mod program;
mod rules;
mod sandbox;
mod script;
mod session_files;
mod stage;
mod toolbox;
mod trial;
mod wording;

pub(crate) use candidate::Candidate;
pub use program::{BadProgram, Program};
pub(crate) use rules::{check, covers, lack_of_a_tool, level_measured_by};
