//! A report as plain text.

use std::collections::BTreeMap;
use std::fmt;

use super::words::{run_verdict, selection, tally};
use super::{BackendReport, DurabilityReport, Outcome, Report, RuleResult, Share, SkipReason};
use crate::text::counted;

const INAPPLICABLE: [(SkipReason, &str); 3] = [
    (SkipReason::Unclaimed, "for what is not claimed"),
    (SkipReason::NeedsInput, "for want of an input"),
    (SkipReason::NeedsThorough, "for a thorough run"),
];

impl RuleResult {
    /// The rule, its history and its diff, under a line that names the backend.
    pub(crate) fn failure_text(&self, backend: &str) -> String {
        let Self { rule, level, source, summary, detail, .. } = self;
        let word = if self.outcome == Outcome::UnexpectedPass { "UNEXPECTED PASS" } else { "FAIL" };
        format!("{word}  {backend}::{rule}   {level}   {source}\n{summary}\n\n{detail}\n")
    }
}

impl BackendReport {
    /// The skipped rules, by reason. Those that do not apply take one line, unless the format is
    /// `{:#}` or no rule ran.
    fn write_skips(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_short = !f.alternate() && self.count(Outcome::Skip) < self.results.len();
        let (mut by_reason, mut inapplicable) = (BTreeMap::<&str, Vec<&str>>::new(), [0; 3]);
        for result in self.results.iter().filter(|it| it.outcome == Outcome::Skip) {
            match INAPPLICABLE.iter().position(|(it, _)| result.skip_reason == Some(*it)) {
                Some(kind) if is_short => inapplicable[kind] += 1,
                _ => by_reason.entry(&result.detail).or_default().push(&result.rule),
            }
        }
        let kinds = inapplicable.iter().zip(INAPPLICABLE).filter(|(count, _)| **count > 0);
        let kinds: Vec<_> =
            kinds.map(|(count, (_, why))| format!("{} {why}", counted(*count, "rule"))).collect();
        if !kinds.is_empty() {
            writeln!(f, "  skipped {} (--show-skips lists them)", kinds.join(", "))?;
        }
        for (reason, rules) in by_reason {
            let (shown, more) =
                rules.split_at(if f.alternate() { rules.len() } else { rules.len().min(3) });
            let more =
                if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            writeln!(f, "  skipped {}{more}: {reason}", shown.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "share {} of {}", self.number, self.of)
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

/// Every failure in full, then the closing summary. With `{:#}`, it names every skipped rule.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for backend in &self.backends {
            for result in backend.results.iter().filter(|it| it.outcome.fails_the_run()) {
                writeln!(f, "{}", result.failure_text(&backend.name))?;
            }
        }
        for backend in &self.backends {
            backend.fmt(f)?;
            writeln!(f)?;
        }
        selection(self).iter().try_for_each(|rules| writeln!(f, "Selected: {rules}."))?;
        self.problems.iter().try_for_each(|problem| writeln!(f, "FAIL  {problem}"))?;
        writeln!(f, "{} (seed {}).", run_verdict(self), self.seed)
    }
}
