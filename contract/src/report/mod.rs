//! What a run found, as data. Every front end renders this.

mod backend;
pub(crate) mod causes;
mod coverage;
mod diagnosis;
mod evidence;
mod rule_result;
mod run;
mod skip;
mod standing;
mod terminal;
pub(crate) mod words;

pub use backend::{BackendReport, DurabilityReport};
pub use causes::Cause;
pub(crate) use coverage::LEVELS;
pub use diagnosis::Diagnosis;
pub(crate) use diagnosis::Harm;
pub use evidence::{Evidence, Happening, Moment, MomentKind, Overlap};
pub use rule_result::{Outcome, RuleResult};
pub use run::{Report, Selection, Share};
pub(crate) use skip::Skip;
pub use skip::SkipReason;
pub(crate) use standing::Standing;
