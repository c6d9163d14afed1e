//! An agent program, as a subject of rules.

use std::path::Path;
use std::sync::Arc;

use super::builder::Suite;
use super::files::read_text_within;
use super::source::Source;
use super::subject::Subject;
use crate::agent::{self, BadProgram, Candidate, Program};
use crate::harness::{Run, Stop, Verdict};
use crate::report::Skip;
use crate::spec::needs;
use crate::{Durability, Rule};

impl Program {
    /// Reads a TOML file of at most 1 MiB.
    ///
    /// # Errors
    /// If it cannot be read, or is [wrong](Self::parse).
    pub fn read(file: impl AsRef<Path>) -> Result<Self, BadProgram> {
        let file = file.as_ref();
        let text = read_text_within(file, 1).map_err(BadProgram)?;
        let whole = std::path::absolute(file).map_err(|cause| BadProgram(cause.to_string()))?;
        Self::parse(&text, &file.display().to_string(), whole.parent().unwrap_or(&whole))
    }
}

impl Suite {
    /// Adds a whole agent program, for the `agent.` rules and some of the `host.` rules.
    pub fn agent(mut self, program: Program) -> Self {
        self.sources.push(Source::Agent(Arc::new(program)));
        self
    }

    /// Checks the upgrade from an earlier release of the suite's one [`agent`](Self::agent).
    pub fn upgrade_from_agent(mut self, program: Program) -> Self {
        self.releases.earlier.push(Source::Agent(Arc::new(program)));
        self
    }
}

pub(super) fn open(program: &Arc<Program>, suite: &Suite) -> Result<Arc<dyn Subject>, String> {
    let earlier = suite.releases.earlier.iter().map(|source| match source {
        Source::Agent(program) => Ok(Arc::clone(program)),
        _ => Err("an agent program is upgraded from an agent program".to_owned()),
    });
    let earlier: Vec<_> = earlier.collect::<Result<_, _>>()?;
    match Candidate::open(program, &earlier, suite.durability, &suite.settings) {
        Ok(candidate) => Ok(Arc::new(candidate)),
        Err(Stop::Trouble(cause)) => Err(cause),
        Err(Stop::NotMeasured(skip)) => Err(skip.text),
        Err(Stop::Fail(failure)) => Err(failure.evidence.explanation),
    }
}

impl Subject for Candidate {
    fn name(&self) -> String {
        Candidate::name(self)
    }

    fn covers(&self, rule: &Rule) -> bool {
        agent::covers(rule)
    }

    fn claims(&self) -> Vec<String> {
        Vec::new()
    }

    fn measures(&self, rule: &Rule, claim: &str) -> bool {
        agent::level_measured_by(rule).is_some_and(|level| level.name() == claim)
    }

    fn durability(&self) -> Option<(Durability, Durability)> {
        Some((self.declared_durability, self.durability))
    }

    fn tested_durability(&self) -> Durability {
        self.durability
    }

    fn missing_claim(&self, _: &str) -> Option<String> {
        None
    }

    fn obstacle(&self, rule: &Rule) -> Option<Skip> {
        let untraceable = || sessionproof_faults::available().err().map(Skip::from);
        agent::lack_of_a_tool(self, rule)
            .or_else(|| rule.has_need(needs::RECORDER).then(untraceable)?)
    }

    fn run_rule(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict {
        agent::check(&self, rule, run)
    }

    fn finish(&self) -> Vec<String> {
        self.close()
    }
}
