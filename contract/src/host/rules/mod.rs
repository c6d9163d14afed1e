//! The body of each rule in `specs/hosts.md`, bound to it by id.

mod admission;
mod alarms;
mod cancel;
mod checkpoints;
mod context;
mod eviction;
mod exemptions;
mod recovery;
mod turns;

use super::stage::Context;
use super::{Message, ToolStatus};
use crate::Rule;
use crate::harness::{Stop, Verdict};

type Check = fn(&Context) -> Verdict;
type Table = &'static [(&'static str, Check)];

const TABLES: &[Table] = &[
    turns::RULES,
    checkpoints::RULES,
    cancel::RULES,
    exemptions::RULES,
    recovery::RULES,
    context::RULES,
    eviction::RULES,
    alarms::RULES,
    admission::RULES,
];

fn functions() -> impl Iterator<Item = (&'static str, Check)> {
    TABLES.iter().copied().flatten().copied()
}

pub(super) fn check(cx: &Context, rule: &Rule) -> Verdict {
    let function = functions().find(|(id, _)| *id == rule.id);
    function.ok_or_else(|| Stop::Trouble("the rule has no function".to_owned()))?.1(cx)
}

/// Whether a message has the text, or a call with it as its input.
fn mentions(messages: &[Message], text: &str) -> bool {
    messages
        .iter()
        .any(|it| it.text().contains(text) || it.calls().iter().any(|it| it.input == text))
}

fn results_of(messages: &[Message], call: &str) -> Vec<ToolStatus> {
    messages.iter().filter_map(|message| message.result_of(call)).collect()
}

#[cfg(test)]
mod tests {
    use super::functions;
    use crate::host::Feature;
    use crate::host::candidate::{CONTROLS, PROBE};
    use crate::{Durability, rules};

    #[test]
    fn every_text_has_one_body_and_every_function_has_a_text() {
        let texts = rules().iter().filter(|rule| rule.is_for_hosts());
        let mut texts: Vec<_> = texts.map(|rule| rule.id.as_str()).collect();
        let mut bound: Vec<_> = functions().map(|(id, _)| id).collect();
        texts.sort_unstable();
        bound.sort_unstable();
        assert_eq!(texts, bound);
    }

    #[test]
    fn every_need_is_known_and_every_feature_has_a_rule() {
        let rules = rules().iter().filter(|rule| rule.is_for_hosts());
        let needs: Vec<_> = rules.flat_map(|rule| &rule.needs).map(String::as_str).collect();
        for need in &needs {
            let is_claim = need.parse::<Feature>().is_ok() || need.parse::<Durability>().is_ok();
            assert!(is_claim || [CONTROLS, PROBE].contains(need), "{need}");
        }
        for feature in Feature::ALL.iter().filter(|it| **it != Feature::Server) {
            assert!(needs.contains(&feature.name()), "{feature}");
        }
    }
}
