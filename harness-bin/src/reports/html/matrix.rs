//! Rules down, stores across.

use sessionproof::report::{BackendReport, Outcome, Report, RuleResult};

use crate::reports::words;

/// The rules whose ids start with the same word.
pub struct Group<'a> {
    pub name: &'a str,
    pub rows: Vec<Row<'a>>,
    /// One for each store.
    pub totals: Vec<Total>,
}

pub struct Row<'a> {
    /// Any of the row's results, for what it says about the rule.
    pub rule: &'a RuleResult,
    /// One for each store. There is no result if the rule is not about that kind of subject.
    pub cells: Vec<(&'a BackendReport, Option<&'a RuleResult>)>,
}

pub struct Total {
    pub outcome: Outcome,
    pub held: usize,
    pub ran: usize,
    pub skipped: usize,
}

/// Why some stores skipped a rule, or what their pass covered.
pub struct Remark<'a> {
    pub outcome: Outcome,
    pub names: String,
    pub text: &'a str,
    /// The kind of a skip's reason.
    pub kind: &'static str,
}

pub fn groups(report: &Report) -> Vec<Group<'_>> {
    let results = report.backends.iter().flat_map(|backend| &backend.results);
    let rows = words::grouped(results.map(|it| (it.rule.as_str(), it))).into_iter().map(
        |(id, results)| {
            let cells =
                report.backends.iter().map(|backend| (backend, backend.result(id))).collect();
            (id.split('.').next().unwrap_or(id), Row { rule: results[0], cells })
        },
    );
    let groups = words::grouped(rows).into_iter().map(|(name, rows)| {
        let totals = (0..report.backends.len()).map(|column| total(&rows, column)).collect();
        Group { name, rows, totals }
    });
    groups.collect()
}

fn total(rows: &[Row], column: usize) -> Total {
    let results = rows.iter().filter_map(|row| row.cells[column].1);
    let ran = results.clone().filter(|result| result.outcome != Outcome::Skip);
    Total {
        outcome: words::gravest(ran.clone()),
        held: ran.clone().filter(|result| !result.outcome.is_broken()).count(),
        ran: ran.count(),
        skipped: results.filter(|result| result.outcome == Outcome::Skip).count(),
    }
}

impl Group<'_> {
    pub fn fails_the_run(&self) -> bool {
        self.totals.iter().any(|total| total.outcome.fails_the_run())
    }
}

impl<'a> Row<'a> {
    pub fn remarks(&self) -> Vec<Remark<'a>> {
        let remarked = self.cells.iter().filter_map(|(backend, result)| {
            let result = result.filter(|it| !words::is_finding(it) && !it.detail.is_empty())?;
            Some((
                (result.outcome, result.detail.as_str(), words::skip_kind(result)),
                backend.name.as_str(),
            ))
        });
        let remarks = words::grouped(remarked).into_iter();
        remarks
            .map(|((outcome, text, kind), names)| Remark {
                outcome,
                names: names.join(", "),
                text,
                kind,
            })
            .collect()
    }
}
