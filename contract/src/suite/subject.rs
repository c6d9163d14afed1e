//! What rules are run on.

use std::sync::Arc;

use crate::harness::{Context, Run, Stop, Store, Verdict, unless_the_machine_failed};
use crate::report::{Skip, SkipReason};
use crate::spec::needs;
use crate::{Capability, Durability, Rule, Writers};

/// The claims that one group of rules measures. Any other is measured by the rules that need it.
const GROUPS: [(&str, &str); 4] =
    [("restart", "restart."), ("process", "crash."), ("power", "power."), ("many", "concurrency.")];

/// A store or a host, ready for rules.
pub(crate) trait Subject: Send + Sync {
    fn name(&self) -> String;

    /// Whether the rule is about this kind of subject at all.
    fn covers(&self, rule: &Rule) -> bool;

    /// The rules that it brings itself.
    fn own_rules(&self) -> Vec<Rule> {
        Vec::new()
    }

    /// The names of what it declares, but for the durability below.
    fn claims(&self) -> Vec<String>;

    /// Whether the rule is one of those that measure the claim.
    fn measures(&self, rule: &Rule, claim: &str) -> bool {
        match GROUPS.iter().find(|(name, _)| *name == claim) {
            Some((_, group)) => rule.id.starts_with(group),
            // A claim does not depend on which frameworks are installed.
            None if rule.scenario().is_some() => false,
            None => claim != Durability::None.name() && rule.has_need(claim),
        }
    }

    /// All that it declares, with each durability level up to its own.
    fn declared(&self) -> Vec<String> {
        let claimed = self.durability().map(|(claimed, _)| claimed);
        let levels = Durability::ALL.iter().filter(|level| Some(**level) <= claimed);
        levels.map(Durability::to_string).chain(self.claims()).collect()
    }

    /// The durability that it declares, and the one that is tested.
    fn durability(&self) -> Option<(Durability, Durability)>;

    /// Why the rule is skipped, if that is known before it runs.
    fn skip_reason(&self, rule: &Rule) -> Option<Skip> {
        let unclaimed = rule.needs.iter().find_map(|need| match need.parse::<Durability>() {
            Ok(level) => {
                (self.tested_durability() < level).then(|| format!("durability `{level}`"))
            }
            Err(_) => self.missing_claim(need),
        });
        let unclaimed = unclaimed.map(|it| SkipReason::Unclaimed.because(format!("needs {it}")));
        let waiver = rule.unless.as_ref().filter(|it| self.claims().contains(it));
        let waived =
            waiver.map(|it| SkipReason::Unclaimed.because(format!("the store claims `{it}`")));
        unclaimed.or(waived).or_else(|| self.obstacle(rule))
    }

    fn tested_durability(&self) -> Durability;

    /// The claim that a need asks for and the subject does not make. It completes "needs …".
    fn missing_claim(&self, need: &str) -> Option<String>;

    /// What keeps the harness from judging a rule that the claims allow.
    fn obstacle(&self, rule: &Rule) -> Option<Skip>;

    /// Runs the rule. Nothing that the machine caused counts against the subject.
    fn check(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict {
        unless_the_machine_failed(run, || Arc::clone(&self).run_rule(rule, run))
    }

    fn run_rule(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict;

    /// Does what every rule relies on.
    fn plainest_use(self: Arc<Self>, _run: &Run) -> Verdict {
        Ok(())
    }

    /// How a rule ends whose thread hangs in a call. This must not call into this process's store.
    fn after_a_hang(self: Arc<Self>, _run: &Run, hang: Stop) -> Stop {
        hang
    }

    /// Ends its processes, and gives remarks for the closing summary.
    fn finish(&self) -> Vec<String>;

    /// No rule is left that needs the recorder.
    fn end_recording(&self) {}
}

impl Subject for Store {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn covers(&self, rule: &Rule) -> bool {
        rule.is_for_stores()
    }

    fn own_rules(&self) -> Vec<Rule> {
        self.scenarios.iter().flat_map(crate::spec::rules_for).collect()
    }

    fn claims(&self) -> Vec<String> {
        let many = (self.claims.writers == Writers::Many).then(|| Writers::Many.to_string());
        self.claims.capabilities().map(|it| it.to_string()).chain(many).collect()
    }

    fn durability(&self) -> Option<(Durability, Durability)> {
        Some((self.declared_durability, self.claims.durability))
    }

    fn run_rule(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict {
        let cx = Context::new(run, &self);
        let works_on_the_folder = rule.has_need(needs::RECORDER)
            || [Capability::LogFile, Capability::Checksums]
                .iter()
                .any(|it| rule.has_need(it.name()));
        let checked =
            cx.on_the_device_of_its_drafts(|| crate::rules::check(&cx, rule)).map_err(|stop| {
                match self.claims.has(Capability::Server) {
                    true => (self.holdings.server)
                        .unless_it_was_down(cx.unless_the_server_is_down(stop), || {
                            crate::rules::check(&cx, rule)
                        }),
                    false if works_on_the_folder => cx.unless_the_data_is_elsewhere(stop),
                    false => stop,
                }
            });
        checked.map_err(|stop| crate::engine::conclude(&cx, stop))
    }

    fn plainest_use(self: Arc<Self>, run: &Run) -> Verdict {
        Context::new(run, &self).driver()?.steps("create s1\ncommit s1 e1\nentries s1")
    }

    fn after_a_hang(self: Arc<Self>, run: &Run, hang: Stop) -> Stop {
        if self.claims.has(Capability::Server) && self.launch.is_some() {
            return Context::new(run, &self).unless_the_server_is_down(hang);
        }
        hang
    }

    fn finish(&self) -> Vec<String> {
        self.close()
    }

    fn end_recording(&self) {
        self.end_traced();
    }

    fn tested_durability(&self) -> Durability {
        self.claims.durability
    }

    fn missing_claim(&self, need: &str) -> Option<String> {
        if let Ok(capability) = need.parse::<Capability>() {
            let mut chain = [capability].into_iter().chain(capability.prerequisite());
            chain.find(|it| !self.claims.has(*it)).map(|it| format!("the claim `{it}`"))
        } else if [needs::RELAY, needs::OWN_SERVER].contains(&need) {
            self.missing_claim(Capability::Server.name())
        } else {
            (need == Writers::Many.name() && self.claims.writers != Writers::Many)
                .then(|| "writers `many`".to_owned())
        }
    }

    fn obstacle(&self, rule: &Rule) -> Option<Skip> {
        let out_of_reach = |text| SkipReason::OutOfReach.because(text);
        let (is_remote, server) =
            (self.claims.has(Capability::Server), self.holdings.server.given());
        let can_kill_it = server.as_ref().is_some_and(|server| server.is_started());
        let is_held = rule.has_need(needs::HOLDS);
        let traced = rule.has_need(needs::RECORDER) || (is_held && !is_remote);
        if server.is_none() && (rule.has_need(needs::RELAY) || (is_held && is_remote)) {
            Some(SkipReason::NeedsInput.because("needs --server or --upstream"))
        } else if rule.has_need(needs::OWN_SERVER) && !can_kill_it {
            Some(SkipReason::NeedsInput.because("needs --server"))
        } else if traced && is_remote && !crate::rules::can_crash_a_server(rule) {
            Some(out_of_reach("the data lives on a server, whose files this rule does not look at"))
        } else if traced && is_remote && !can_kill_it {
            Some(out_of_reach(
                "the data lives on a server, out of the recorder's sight without --server",
            ))
        } else if (traced || rule.has_need(needs::NEW_PROCESS)) && self.launch.is_none() {
            Some(out_of_reach("the store has no command that serves it in another process"))
        } else if traced {
            sessionproof_faults::available().err().map(Skip::from)
        } else {
            None
        }
    }
}
