//! How far up the durability levels a store got.

use sessionproof::report::{BackendReport, DurabilityReport, Outcome};
use sessionproof::{Durability, Level};

/// Each level, what data survives there, and the group of rules that shows it.
const LEVELS: [(Durability, &str, &str); 3] = [
    (Durability::Restart, "a restart", "restart."),
    (Durability::Process, "kill -9", "crash."),
    (Durability::Power, "power loss", "power."),
];

pub struct Rung {
    pub event: &'static str,
    pub outcome: Outcome,
    pub finding: &'static str,
}

pub fn rungs(backend: &BackendReport, durability: &DurabilityReport) -> [Rung; 3] {
    LEVELS.map(|(level, event, group)| {
        let own = || backend.results.iter().filter(|it| it.rule.starts_with(group));
        let (outcome, finding) = if durability.held >= Some(level) {
            (Outcome::Pass, "held")
        } else if durability.failed == Some(level)
            || own().any(|it| it.outcome.is_broken() && it.level == Level::Safety)
        {
            (Outcome::Fail, "failed")
        } else if level > durability.claimed.max(durability.tested) {
            (Outcome::Skip, "not claimed")
        } else if own().all(|it| it.outcome == Outcome::Skip) {
            (Outcome::Skip, "not measured")
        } else {
            (Outcome::Skip, "not shown")
        };
        Rung { event, outcome, finding }
    })
}
