//! The registry of rules, read from the Markdown in `specs/`.

mod expectation;
mod markdown;
pub(crate) mod needs;
mod scope;
mod step;
mod terms;
mod writes;

use std::sync::LazyLock;

pub(crate) use expectation::Expectation;
pub(crate) use scope::Memory;
pub(crate) use step::{Action, Step};

pub(crate) use crate::notation::word;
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
    pub(crate) unless: Option<crate::Capability>,
    pub(crate) cause: Option<String>,
    /// A rule without any is a Rust function, bound to it by id.
    pub(crate) blocks: Vec<Block>,
}

impl Rule {
    fn new(id: String, file: &str, line: usize) -> Self {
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

    pub(crate) fn is_for_hosts(&self) -> bool {
        self.id.starts_with("host.")
    }
}

/// Every built-in rule, in the order of the specification.
pub fn rules() -> &'static [Rule] {
    static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
        let page = |(file, text): &(&str, &str)| {
            read(file, text).unwrap_or_else(|mistake| panic!("{mistake}"))
        };
        sessionproof_specs::PAGES.iter().flat_map(page).collect()
    });
    &RULES
}

fn read(file: &str, text: &str) -> Result<Vec<Rule>, String> {
    markdown::parse(file, text).map_err(|(line, cause)| format!("{file}:{line}: {cause}"))
}

/// Adds the rules of a user's file to those that are known.
pub(crate) fn extend(known: &mut Vec<Rule>, file: &str, text: &str) -> Result<(), String> {
    let rules = read(file, text)?;
    if rules.is_empty() {
        return Err(format!(
            "{file}:1: there is no rule; one starts with a heading such as \"## `my.rule`\""
        ));
    }
    for rule in rules {
        let Rule { id, line, .. } = &rule;
        if let Some(other) = known.iter().find(|other| other.id == *id) {
            return Err(format!(
                "{file}:{line}: the id `{id}` is taken by {}:{}",
                other.file, other.line
            ));
        } else if rule.blocks.is_empty() {
            return Err(format!("{file}:{line}: the rule `{id}` has no fenced `steps` block"));
        } else if rule.is_for_hosts() {
            return Err(format!(
                "{file}:{line}: steps run on a store, and the group `host.` is for runtimes"
            ));
        }
        known.push(rule);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
