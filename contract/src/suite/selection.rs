//! Which rules a run is asked for.

use super::job::Job;
use crate::Rule;
use crate::report::{Selection, Share, SkipReason};
use crate::spec::needs;
use crate::text::shortened;

/// The rules of a quick run: the plainest of each kind, and those that published stores break most.
const QUICK: &[&str] = &[
    "lifecycle.create-keeps",
    "lifecycle.delete-spares-others",
    "list.exact",
    "log.order",
    "log.isolation",
    "log.places",
    "restart.reconnect",
    "fork.diverge",
    "transfer.round-trip",
    "tail.torn",
    "damage.wrong-key",
    "ids.ordinary",
    "payload.ordinary",
    "payload.surrogates",
    "payload.markers",
    "commit.mixed",
    "values.independent",
    "concurrency.two-connections",
    "concurrency.threads",
    "pop.last",
    "rewind.removes-later",
    "update.in-place",
    "compact.replaces",
    "metadata.fields",
    "owners.unseen",
    "crash.create",
    "crash.commit",
    "crash.delete",
    "power.create",
    "power.commit",
    "fault.commit",
    "upgrade.read",
    "corpus.round-trip",
    "host.turn-reply",
    "host.turn-tool",
    "host.request-durable",
    "host.call-durable",
    "host.call-fails-closed",
    "host.reply-durable",
    "host.recovery-once",
    "agent.kill-in-tool",
    "agent.power-loss",
    "agent.torn-tail",
    "agent.damaged-head",
    "agent.damaged-middle",
];

/// The jobs that are selected, and the others.
pub(super) fn partition(
    selection: &Selection,
    all: Vec<Job>,
) -> Result<(Vec<Job>, Vec<Job>), String> {
    for (option, texts) in [("filter", &selection.filters), ("skip", &selection.skips)] {
        let is_idle = |text: &&String| !all.iter().any(|job| job.rule.id.contains(*text));
        if let Some(text) = texts.iter().find(is_idle) {
            return Err(format!("no rule matches the {option} `{}`", shortened(text, 80)));
        }
    }
    if selection.quick && selection.thorough {
        return Err("a run cannot be both quick and thorough".to_owned());
    }
    let Share { number, of } = selection.shard.unwrap_or(Share { number: 1, of: 1 });
    if !(1..=of).contains(&number) {
        return Err(format!("there is no shard {number} of {of}; shards count from 1"));
    }
    // Rules are dealt out in turn, those that take no time by themselves. Only the claims decide
    // which those are, so every machine deals alike.
    let mut dealt = [0, 0];
    let (jobs, others): (Vec<_>, _) = all.into_iter().partition(|job| {
        let is_unclaimed = job.skip.as_ref().is_some_and(|it| it.reason == SkipReason::Unclaimed);
        selects(selection, &job.rule) && {
            let count = &mut dealt[usize::from(is_unclaimed)];
            *count += 1;
            (*count - 1) % of + 1 == number
        }
    });
    match (jobs.is_empty(), dealt) {
        (true, [0, 0]) => Err("no rule matches the filters".to_owned()),
        (true, _) => Err(format!("shard {number} of {of} has no rule; make fewer shards")),
        (false, _) => Ok((jobs, others)),
    }
}

/// A rule that is asked for by name runs in a quick run too, with that run's smaller budget.
fn selects(selection: &Selection, rule: &Rule) -> bool {
    let Selection { filters, rules, skips, level, quick, .. } = selection;
    let is_wanted = match filters.is_empty() && rules.is_empty() {
        true => !quick || is_quick(rule),
        false => rules.contains(&rule.id) || filters.iter().any(|it| rule.id.contains(it)),
    };
    is_wanted
        && !skips.iter().any(|it| rule.id.contains(it))
        && level.is_none_or(|level| level == rule.level)
}

/// Every scenario is played straight through, and the user's own are also asked their questions.
pub(super) fn is_quick(rule: &Rule) -> bool {
    QUICK.contains(&rule.id.as_str())
        || rule.scenario().is_some_and(|(_, variant)| variant.is_empty())
        || rule.has_need(needs::OWN_SCENARIO)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_rules_exist() {
        for id in super::QUICK {
            assert!(crate::spec::rules().iter().any(|rule| rule.id == *id), "{id}");
        }
    }
}
