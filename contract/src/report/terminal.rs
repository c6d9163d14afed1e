//! A report as plain text.

use std::collections::BTreeMap;
use std::fmt;

use super::causes::{Finding, findings};
use super::words::{run_verdict, selection, tally};
use super::{BackendReport, DurabilityReport, Outcome, Report, RuleResult, Share, SkipReason};
use crate::text::counted;

const INDENT: &str = "      ";
const LIST_WIDTH: usize = 110;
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

impl Finding<'_> {
    /// The cause, the rules that it breaks, and the one failure that shows it best.
    pub fn text(&self, backend: &str) -> String {
        let shown = self.shown();
        let RuleResult { rule, level, source, summary, .. } = shown.result;
        let at = self.cause.location.as_ref().map(|it| format!("   {it}")).unwrap_or_default();
        let reach = self.reach().map(|it| wrapped(&it)).unwrap_or_default();
        let heading = match self.heading() {
            Some(title) => format!(
                "{title}   {level}{at}\n{reach}{INDENT}Shown by {backend}::{rule}   {source}\n"
            ),
            None => format!("{backend}::{rule}   {level}   {source}{at}\n{summary}\n"),
        };
        format!("FAIL  {heading}\n{}\n", shown.text())
    }
}

/// Indented lines, each with its line break.
fn wrapped(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split_inclusive(", ") {
        match lines.last_mut().filter(|line| line.len() + word.len() <= LIST_WIDTH) {
            Some(line) => line.push_str(word),
            None => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| format!("{INDENT}{}\n", line.trim_end())).collect()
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
        write!(f, "shard {} of {}", self.number, self.of)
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
        let mut by_outcome = BTreeMap::<_, Vec<&str>>::new();
        for result in
            self.results.iter().filter(|it| !matches!(it.outcome, Outcome::Pass | Outcome::Skip))
        {
            let once = if result.intermittent { ", intermittent" } else { "" };
            by_outcome
                .entry((result.outcome.name(), result.level, once))
                .or_default()
                .push(&result.rule);
        }
        for ((outcome, level, once), rules) in by_outcome {
            let line = wrapped(&format!("{outcome} {} ({level}{once})", rules.join(", ")));
            write!(f, "  {}", line.trim_start())?;
        }
        self.write_skips(f)?;
        let unmeasured =
            if self.unmeasured.is_empty() { "none".to_owned() } else { self.unmeasured.join("; ") };
        writeln!(f, "  claims not measured: {unmeasured}")?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
    }
}

/// Each cause in full, then the closing summary. With `{:#}`, it names every skipped rule.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for backend in &self.backends {
            for finding in findings(&backend.results) {
                if finding.shown().outcome() == Outcome::Fail {
                    writeln!(f, "{}", finding.text(&backend.name))?;
                }
            }
            for result in backend.results.iter().filter(|it| it.outcome == Outcome::UnexpectedPass)
            {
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
