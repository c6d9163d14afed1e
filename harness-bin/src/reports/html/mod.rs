//! One page that needs no script and no other file. The templates escape all that they show.

mod ladder;
mod matrix;
mod race;
mod timeline;

use std::collections::HashSet;

use anyhow::Result;
use askama::Template;
use sessionproof::cli::escaped;
use sessionproof::report::{BackendReport, Outcome, Report, RuleResult};

use super::words;
use matrix::Group;
use timeline::Timeline;

/// A longer list of failures is easier to survey folded.
const OPEN_FINDINGS: usize = 5;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
    findings: Vec<CauseSection<'a>>,
    groups: Vec<Group<'a>>,
}

struct CauseSection<'a> {
    item: words::Item<'a>,
    /// Those of the rules that it is the first to explain.
    anchors: Vec<String>,
    open: bool,
}

pub fn render(report: &Report) -> Result<String> {
    let (mut findings, mut anchored) = (Vec::new(), HashSet::new());
    for item in words::items(report) {
        let open = findings.len() < OPEN_FINDINGS && item.shown.outcome().fails_the_run();
        let failures = item.finding.iter().flat_map(|it| &it.failures).chain([&item.shown]);
        let all = failures.map(|it| anchor(report, item.backend, it.result));
        let anchors = all.filter(|it| anchored.insert(it.clone())).collect();
        findings.push(CauseSection { item, anchors, open });
    }
    Ok(escaped(&Page { report, findings, groups: matrix::groups(report) }.render()?))
}

/// The id of a failure's evidence. It has the store's position, since a name may be any text.
fn anchor(report: &Report, backend: &BackendReport, result: &RuleResult) -> String {
    format!("{}-{}", result.rule, report.backends.element_offset(backend).unwrap_or(0) + 1)
}

impl Page<'_> {
    fn outcome(&self) -> Outcome {
        if self.report.exit_status() == 1 {
            return Outcome::Fail;
        }
        let is_unmeasured =
            self.report.backends.iter().any(|it| it.unmeasured_durability.is_some());
        if is_unmeasured || !self.report.conforms() {
            return Outcome::Skip;
        }
        words::gravest(self.report.backends.iter().flat_map(|backend| &backend.results))
    }
}

/// Outcomes differ in shape as well as in colour.
fn symbol(outcome: Outcome) -> char {
    match outcome {
        Outcome::Pass => '✓',
        Outcome::Fail | Outcome::KnownFailure => '✕',
        Outcome::UnexpectedPass => '!',
        _ => '–',
    }
}

/// The outcomes that occurred, each with its count.
fn shares(backend: &BackendReport) -> Vec<(Outcome, usize)> {
    use Outcome::{Fail, KnownFailure, Pass, Skip, UnexpectedPass};
    let counts = [Pass, Fail, UnexpectedPass, KnownFailure, Skip].map(|it| (it, backend.count(it)));
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}

fn diff_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('-') => "missing",
        Some('+') => "extra",
        _ => "same",
    }
}
