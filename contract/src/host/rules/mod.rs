//! The body of each rule in `specs/hosts.md`, bound to it by id.

mod admission;
mod alarms;
mod cancel;
mod checkpoints;
mod compaction;
mod context;
mod damage;
mod eviction;
mod exemptions;
mod recovery;
mod search;
mod table;
mod turns;

use std::sync::Arc;

use self::search::mentions;
use self::table::{Check, Table};
use super::stage::{Context, SESSION};
use super::{Candidate, Feature, Reply};
use crate::Rule;
use crate::harness::{Run, Stop, Verdict};

const TABLES: &[Table] = &[
    turns::RULES,
    checkpoints::RULES,
    cancel::RULES,
    exemptions::RULES,
    recovery::RULES,
    damage::RULES,
    context::RULES,
    eviction::RULES,
    alarms::RULES,
    admission::RULES,
    compaction::RULES,
];

fn functions() -> impl Iterator<Item = (&'static str, Check)> {
    TABLES.iter().copied().flatten().copied()
}

pub(crate) fn check(candidate: Arc<Candidate>, rule: &Rule, run: &Run) -> Verdict {
    let function = functions().find(|(id, _)| *id == rule.id);
    let (_, function) = function.ok_or_else(|| Stop::Trouble("the rule has no function".into()))?;
    // A run of its own, so that the rule's words and counts do not depend on who asked first.
    let aside = Run::new(run.settings.clone(), String::new());
    let aside = Context::new(&aside, Arc::clone(&candidate));
    if !candidate.is_probed() && candidate.lack_of_controls().is_none() {
        candidate.keeps_data_outside.get_or_init(|| turn_outlives_its_folder(&aside));
    }
    if let Some(obstacle) = candidate.obstacle(rule) {
        return Err(Stop::NotMeasured(obstacle));
    }
    let check = || function(&Context::new(run, Arc::clone(&candidate)));
    check().map_err(|stop| {
        if !candidate.claims.has(Feature::Server) {
            return stop;
        }
        let server = &candidate.holdings.server;
        let stop = server.unless_it_is_down(stop, || aside.play(|stage| stage.warm_up()));
        server.unless_it_was_down(stop, check)
    })
}

/// Puts the folder back as it was before a turn, and asks a new instance for that turn.
fn turn_outlives_its_folder(cx: &Context) -> bool {
    let mut is_there = false;
    // A host that cannot get this far is left for the rules to judge.
    let _ = cx.play(|stage| {
        stage.warm_up()?;
        let (earlier, answer) = (stage.snapshot()?, stage.word("answer"));
        stage.turn(SESSION, Reply::new(&answer))?;
        stage.crash_to(earlier, "before the turn")?;
        is_there = mentions(&stage.transcript()?, &answer);
        Ok(())
    });
    is_there
}

#[cfg(test)]
mod tests {
    use super::functions;
    use crate::host::Feature;
    use crate::host::candidate::{CONTROLS, FILES, PROBE};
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
            assert!(is_claim || [CONTROLS, FILES, PROBE].contains(need), "{need}");
        }
        for feature in Feature::ALL.iter().filter(|it| it.can_be_measured()) {
            assert!(needs.contains(&feature.name()), "{feature}");
        }
    }
}
