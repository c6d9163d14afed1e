//! The registry of rules, read from the Markdown in `specs/`.

mod expectation;
mod markdown;
pub(crate) mod needs;
mod rule;
mod scope;
mod step;
mod terms;
mod writes;

use std::sync::LazyLock;

pub(crate) use expectation::Expectation;
pub(crate) use rule::Block;
pub use rule::{Level, Rule};
pub(crate) use scope::Memory;
pub(crate) use step::{Action, Step};

pub(crate) use crate::notation::word;
use crate::scenario::Scenario;
use crate::text::shortened;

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

/// The rules for one scenario. Its name must have been validated.
pub(crate) fn rules_for(scenario: &Scenario) -> Vec<Rule> {
    let (file, text) = sessionproof_specs::SCENARIOS;
    let rules =
        read(file, &text.replace("`scenario.NAME", &format!("`scenario.{}", scenario.name)));
    let mut rules = rules.unwrap_or_else(|mistake| panic!("{mistake}"));
    rules.retain(|rule| scenario.own || !rule.has_need(needs::OWN_SCENARIO));
    for rule in &mut rules {
        rule.summary = format!("{} {}", shortened(&scenario.summary, 300), rule.summary);
        rule.needs.extend(scenario.needs.iter().cloned());
        if scenario.convention {
            rule.level = Level::Convention;
        }
    }
    rules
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
        } else if !rule.is_for_stores() {
            return Err(format!(
                "{file}:{line}: steps run on a store, and the groups `host.` and `agent.` are for runtimes"
            ));
        }
        known.push(rule);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
