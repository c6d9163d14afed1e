//! The body of each rule: its `steps` blocks, or a function bound to it by id.

mod age;
mod blocks;
mod chat;
mod concurrency;
mod conventions;
mod corpus;
mod crash;
mod damage;
mod deleted_rows;
mod derived_ids;
mod every_kind;
mod failed_commits;
mod generated;
mod ids;
mod large_log;
mod log_file;
mod net;
mod on_disk;
mod operations;
mod ordered;
mod owners;
mod paging;
mod payloads;
mod places;
mod scale;
mod scenarios;
mod sqlite_file;
mod table;
mod tail;
mod upgrade;

pub(crate) use corpus::validate as validate_corpus;
pub(crate) use on_disk::contents;
pub(crate) use sqlite_file::MAGIC as SQLITE_MAGIC;
pub(crate) use upgrade::freeze;

use self::table::{Check, Table};
use crate::Rule;
use crate::harness::{Context, Stop, Verdict};

const TABLES: &[Table] = &[
    age::RULES,
    concurrency::free::RULES,
    concurrency::peers::RULES,
    concurrency::edits::RULES,
    concurrency::overlap::RULES,
    concurrency::scheduled::RULES,
    conventions::RULES,
    corpus::RULES,
    crash::RULES,
    damage::RULES,
    crash::combined::RULES,
    crash::edits::RULES,
    deleted_rows::RULES,
    derived_ids::RULES,
    failed_commits::RULES,
    generated::RULES,
    ids::RULES,
    large_log::RULES,
    net::RULES,
    ordered::RULES,
    owners::RULES,
    paging::RULES,
    payloads::RULES,
    places::RULES,
    scale::RULES,
    tail::RULES,
    upgrade::RULES,
];

/// Short rules that a correct store may give nothing to judge, and then does on every run.
pub(crate) const MAY_GO_UNEXERCISED: &[&str] = &[
    "commit.atomic",
    "commit.refusal-frees-lock",
    "commit.refusal-is-whole",
    "tail.header",
    "fault.connect",
    "fault.clean-up",
    "fault.reads",
    "concurrency.peer-killed",
    "concurrency.power",
    "net.stall",
    "damage.reported",
    "damage.rescuable",
    "damage.contained",
    "damage.readable-stays",
    "damage.window",
    "age.deleted-rows",
    "age.kept",
    "age.expiry",
    "age.deleted-leave-nothing",
];

/// Whether a rule that needs the recorder can do its work on a server's folder.
pub(crate) fn can_crash_a_server(rule: &Rule) -> bool {
    rule.level == crate::Level::Safety
        && ["crash.", "power."].iter().any(|it| rule.id.starts_with(it))
}

fn functions() -> impl Iterator<Item = (&'static str, Check)> {
    TABLES.iter().copied().flatten().copied()
}

pub(crate) fn check(cx: &Context, rule: &Rule) -> Verdict {
    if !rule.blocks.is_empty() {
        return rule.blocks.iter().try_for_each(|block| blocks::check(cx, &rule.file, block));
    }
    if let Some((name, variant)) = rule.scenario()
        && let Some(scenario) = cx.store.scenarios.iter().find(|it| it.name == name)
    {
        return scenarios::check_scenario(cx, scenario, variant);
    }
    let function = functions().find(|(id, _)| *id == rule.id);
    function.ok_or_else(|| Stop::Trouble("the rule has neither steps nor a function".to_owned()))?.1(
        cx,
    )
}

#[cfg(test)]
mod tests {
    use super::functions;
    use crate::{Capability, rules};

    #[test]
    fn every_text_has_one_body_and_every_function_has_a_text() {
        let for_stores = rules().iter().filter(|rule| rule.is_for_stores());
        let mut texts: Vec<_> =
            for_stores.filter(|it| it.blocks.is_empty()).map(|it| it.id.as_str()).collect();
        let mut bound: Vec<_> = functions().map(|(id, _)| id).collect();
        texts.sort_unstable();
        bound.sort_unstable();
        assert_eq!(texts, bound);
    }

    #[test]
    fn every_capability_has_a_rule() {
        for capability in Capability::ALL {
            assert!(rules().iter().any(|rule| rule.has_need(capability.name())), "{capability}");
        }
    }
}
