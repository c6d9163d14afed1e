//! One statement of the contract, as it was read.

use super::Step;
use crate::store::named;

named! {
    /// How much a broken rule matters.
    Level, "a level" {
        /// Data is lost, changed, leaked or locked away.
        Safety = "safety",
        /// The contract's choice, where real stores differ.
        Convention = "convention",
    }
}

/// Steps, each with its line.
pub(crate) type Block = Vec<(usize, Step)>;

/// One statement of the contract.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// `group.name`, which never changes.
    pub id: String,
    /// How much it matters.
    pub level: Level,
    /// The claims without which it is skipped, and any of `recorder`, `new-process`, `corpus` and
    /// `thorough`.
    pub needs: Vec<String>,
    /// What it demands, in a sentence or two.
    pub summary: String,
    /// All of its Markdown.
    pub text: String,
    /// The file that it is written in.
    pub file: String,
    /// The line of its heading.
    pub line: usize,
    /// The claim under which it does not apply.
    pub(crate) unless: Option<String>,
    pub(crate) cause: Option<String>,
    /// A rule without any is a Rust function, bound to it by id.
    pub(crate) blocks: Vec<Block>,
}

impl Rule {
    pub(super) fn new(id: String, file: &str, line: usize) -> Self {
        Self {
            id,
            level: Level::Safety,
            needs: Vec::new(),
            summary: String::new(),
            text: String::new(),
            file: file.to_owned(),
            line,
            unless: None,
            cause: None,
            blocks: Vec::new(),
        }
    }

    pub(crate) fn has_need(&self, name: &str) -> bool {
        self.needs.iter().any(|need| need == name)
    }

    /// The name of its scenario, and what follows that in its id.
    pub(crate) fn scenario(&self) -> Option<(&str, &str)> {
        let rest = self.id.strip_prefix("scenario.").filter(|_| self.blocks.is_empty())?;
        Some(rest.split_once('.').unwrap_or((rest, "")))
    }

    pub(crate) fn is_for_hosts(&self) -> bool {
        self.id.starts_with("host.")
    }

    pub(crate) fn is_for_stores(&self) -> bool {
        !self.is_for_hosts() && !self.id.starts_with("agent.")
    }
}
