//! The results of a whole run, and the options that chose its rules.

use serde::{Deserialize, Serialize};

use super::{BackendReport, Outcome};
use crate::Level;

/// The results of a run. It serializes as the JSON report, and displays as the terminal's.
///
/// Its text has secrets masked, and control characters escaped, already.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON report.
    pub schema: u32,
    /// Repeats the run.
    pub seed: u64,
    /// The rules that the run was asked for.
    #[serde(default)]
    pub selection: Selection,
    /// The run was interrupted, or one of its shards is missing. It then never conforms.
    #[serde(default)]
    pub partial: bool,
    /// One for each store or host, in the order given.
    pub backends: Vec<BackendReport>,
    /// What fails the run though it belongs to no rule, such as an unmet requirement.
    pub problems: Vec<String>,
}

/// The options that chose a run's rules. By default, every rule is chosen.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Selection {
    /// Texts, of which a rule's id had to contain one, unless it is in `rules`.
    pub filters: Vec<String>,
    /// Whole ids.
    pub rules: Vec<String>,
    /// The only level that was chosen.
    pub level: Option<Level>,
    /// Whether the run was thorough.
    pub thorough: bool,
    /// Texts, of which a rule's id could contain none.
    pub skips: Vec<String>,
    /// Whether the run was quick.
    pub quick: bool,
    /// The only shard of the chosen rules that was run.
    pub shard: Option<Share>,
    /// The claims that had to be measured.
    pub required: Vec<String>,
}

/// One of the shards into which a run is split.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Which one, counting from 1.
    pub number: usize,
    /// How many there are.
    pub of: usize,
}

impl Report {
    /// Whether the [exit status](Self::exit_status) is 0. A selection may have left claims
    /// [unmeasured](BackendReport::unmeasured).
    pub fn conforms(&self) -> bool {
        self.exit_status() == 0
    }

    /// 1 if anything fails the run. Otherwise 2 if no rule ran, the run is partial, or a store was
    /// [not traced](BackendReport::untraced). Otherwise 0.
    pub fn exit_status(&self) -> u8 {
        let mut outcomes = self.backends.iter().flat_map(|it| &it.results).map(|it| it.outcome);
        if !self.problems.is_empty() || outcomes.clone().any(Outcome::fails_the_run) {
            1
        } else if self.partial
            || self.backends.iter().any(|it| it.untraced.is_some())
            || outcomes.all(|outcome| outcome == Outcome::Skip)
        {
            2
        } else {
            0
        }
    }
}
