//! A report as plain text.

use std::collections::BTreeMap;
use std::fmt;

use super::words::{run_verdict, selection, tally};
use super::{BackendReport, DurabilityReport, Outcome, Report, RuleResult};

impl RuleResult {
    /// The rule, its history and its diff, under a line that names the backend.
    pub(crate) fn failure_text(&self, backend: &str) -> String {
        let Self { rule, level, source, summary, detail, .. } = self;
        let word = if self.outcome == Outcome::UnexpectedPass { "UNEXPECTED PASS" } else { "FAIL" };
        format!("{word}  {backend}::{rule}   {level}   {source}\n{summary}\n\n{detail}\n")
    }
}

impl BackendReport {
    /// The skipped rules, by reason.
    fn write_skips(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for result in self.results.iter().filter(|it| it.outcome == Outcome::Skip) {
            by_reason.entry(&result.detail).or_default().push(&result.rule);
        }
        for (reason, rules) in by_reason {
            let more = if rules.len() > 3 {
                format!(" and {} more", rules.len() - 3)
            } else {
                String::new()
            };
            writeln!(f, "  skipped {}{more}: {reason}", rules[..rules.len().min(3)].join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for DurabilityReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "claimed {}", self.claimed)?;
        if self.tested != self.claimed {
            write!(f, ", tested at {}", self.tested)?;
        }
        match (self.held, self.failed) {
            (Some(held), _) if self.without_thorough => {
                write!(f, ", held {held} (without its thorough-only rules)")
            }
            (Some(held), _) => write!(f, ", held {held}"),
            (None, Some(failed)) => write!(f, ", failed at {failed}"),
            (None, None) => write!(f, ", not measured"),
        }
    }
}

/// The closing summary of one store or host.
impl fmt::Display for BackendReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.name, tally(self))?;
        if let Some(durability) = self.durability {
            writeln!(f, "  durability: {durability}")?;
        }
        for result in
            self.results.iter().filter(|it| !matches!(it.outcome, Outcome::Pass | Outcome::Skip))
        {
            let once = if result.intermittent { ", intermittent" } else { "" };
            writeln!(f, "  {} {} ({}{once})", result.outcome, result.rule, result.level)?;
        }
        self.write_skips(f)?;
        let unmeasured =
            if self.unmeasured.is_empty() { "none".to_owned() } else { self.unmeasured.join("; ") };
        writeln!(f, "  claims not measured: {unmeasured}")?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
    }
}

/// Every failure in full, then the closing summary.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for backend in &self.backends {
            for result in backend.results.iter().filter(|it| it.outcome.fails_the_run()) {
                writeln!(f, "{}", result.failure_text(&backend.name))?;
            }
        }
        self.backends.iter().try_for_each(|backend| writeln!(f, "{backend}"))?;
        selection(self).iter().try_for_each(|rules| writeln!(f, "Selected: {rules}."))?;
        self.problems.iter().try_for_each(|problem| writeln!(f, "FAIL  {problem}"))?;
        writeln!(f, "{} (seed {}).", run_verdict(self), self.seed)
    }
}
