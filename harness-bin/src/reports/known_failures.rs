//! A first known-failures file.

use std::fmt::Write;

use anyhow::Result;
use sessionproof::report::Report;

pub fn render(report: &Report) -> Result<String> {
    let mut text = String::from(
        "# Rules that are expected to fail. One that passes fails the run, so remove it once it is fixed.\n\
         # Each comment says what the rule demands: replace it with why this store differs.\n",
    );
    for backend in &report.backends {
        let prefix =
            if report.backends.len() > 1 { format!("{}::", backend.name) } else { String::new() };
        for result in backend.results.iter().filter(|result| result.outcome.is_broken()) {
            writeln!(text, "{prefix}{}  # {}: {}", result.rule, result.level, result.summary)?;
        }
    }
    Ok(text)
}
