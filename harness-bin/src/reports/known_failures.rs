//! A first known-failures file.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use sessionproof::cli::Failure;
use sessionproof::report::{Report, RuleResult};

pub fn render(report: &Report) -> Result<String> {
    let mut text = String::from(
        "# Rules that are expected to fail. One that passes fails the run, so remove it once it is fixed.\n\
         # One that fails for a cause that its line does not name fails the run too.\n\
         # Each comment says what the rule demands: replace it with why this store differs.\n",
    );
    for backend in &report.backends {
        let prefix =
            if report.backends.len() > 1 { format!("{}::", backend.name) } else { String::new() };
        for result in backend.results.iter().filter(|result| result.outcome.is_broken()) {
            let RuleResult { rule, level, summary, .. } = result;
            writeln!(text, "{prefix}{rule}{}  # {level}: {summary}", causes(result))?;
        }
    }
    Ok(text)
}

fn causes(result: &RuleResult) -> String {
    let ids: BTreeSet<_> = Failure::all_of(result).map(|it| it.cause_id()).collect();
    if ids.contains("") {
        return String::new();
    }
    format!("  cause={}", Vec::from_iter(ids).join(","))
}
