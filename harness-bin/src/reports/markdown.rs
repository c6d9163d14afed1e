//! Markdown for a CI job summary. What matters most comes first, and the end is dropped if need be.

use anyhow::Result;
use sessionproof::cli::escaped;
use sessionproof::report::{BackendReport, Outcome, Report};

use super::words;

/// GitHub refuses a summary of more than 1 MiB, and a job may add several reports to one.
const REPORT_BYTES: usize = 256 << 10;
const EVIDENCE_BYTES: usize = 8 << 10;
const LINE_BYTES: usize = 2 << 10;

const CUT_NOTICE: &str =
    "\n**This summary is cut short.** The HTML and JSON reports hold everything.\n";

pub fn render(report: &Report) -> Result<String> {
    let mut text = String::new();
    for block in blocks(report).iter().map(|block| escaped(block)) {
        if text.len() + block.len() + CUT_NOTICE.len() > REPORT_BYTES {
            return Ok(text + CUT_NOTICE);
        }
        text += &block;
    }
    Ok(text)
}

/// The report may end after any of these.
fn blocks(report: &Report) -> Vec<String> {
    let mut blocks = vec![format!(
        "## sessionproof: {}\n\nSeed {}.\n\n",
        plain(&words::run_verdict(report)),
        report.seed
    )];
    blocks
        .extend(words::selection(report).map(|rules| format!("Selected: {}.\n\n", plain(&rules))));
    blocks.extend(
        report.problems.iter().map(|problem| format!("**Problem:** {}\n\n", plain(problem))),
    );
    blocks.push(
        "| Name | Verdict | Rules | Durability | Claims not measured |\n|---|---|---|---|---|\n"
            .to_owned(),
    );
    blocks.extend(report.backends.iter().map(table_row));
    blocks.extend(words::items(report).iter().map(finding));
    blocks.extend(report.backends.iter().flat_map(remarks));
    blocks
}

fn table_row(backend: &BackendReport) -> String {
    let rules = words::tally(backend);
    let unmeasured = if backend.unmeasured.is_empty() {
        "none".to_owned()
    } else {
        plain(&backend.unmeasured.join("; "))
    };
    format!(
        "| {} | {} | {rules} | {} | {unmeasured} |\n",
        plain(&backend.name),
        words::store_verdict(backend),
        backend.durability.map(|it| it.to_string()).unwrap_or_default(),
    )
}

fn finding(item: &words::Item) -> String {
    let (result, outcome) = (item.shown.result, item.shown.outcome());
    let mut evidence = fenced(&item.shown.text());
    if !outcome.fails_the_run() {
        evidence = folded("History", &evidence);
    }
    let (rule, summary) =
        (format!("{} {}", plain(&result.rule), words::outcome(outcome)), sentence(&result.summary));
    let (heading, summary) = match item.title() {
        Some(title) => (plain(title), format!("{rule}: {summary}")),
        None => (rule, summary),
    };
    let facts = item.location().map(|it| format!("At {it}")).into_iter().chain(item.reach());
    format!(
        "\n### {}: {heading}\n\n{}{summary} ({}, {})\n\n{evidence}",
        plain(&item.backend.name),
        facts.map(|it| format!("{}.\n\n", plain(&it))).collect::<String>(),
        words::tags(result),
        plain(&result.source),
    )
}

/// A store's notes, and its skipped rules by reason.
fn remarks(backend: &BackendReport) -> Vec<String> {
    let name = plain(&backend.name);
    let mut blocks: Vec<_> =
        backend.notes.iter().map(|note| format!("\nNote on {name}: {}\n", plain(note))).collect();
    let skipped = backend.results.iter().filter(|result| result.outcome == Outcome::Skip);
    let by_reason = words::grouped(
        skipped.map(|result| ((words::skip_kind(result), &result.detail), result.rule.as_str())),
    );
    if !by_reason.is_empty() {
        let rows = by_reason.iter().map(|((kind, reason), rules)| {
            format!("| {kind} | {} | {} |\n", plain(reason), plain(&rules.join(", ")))
        });
        let table =
            format!("| Kind | Reason | Rules |\n|---|---|---|\n{}", rows.collect::<String>());
        let title = format!("{} skipped", words::counted(backend.count(Outcome::Skip), "rule"));
        blocks.push(format!("\n### {name}: skips\n\n{}", folded(&title, &table)));
    }
    blocks
}

/// `title` is HTML, so it must be our own words.
fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}

fn sentence(text: &str) -> String {
    let span = |(piece, is_code): (&str, bool)| {
        let piece = piece.replace('\n', " ");
        if is_code { format!("`{piece}`") } else { without_markup(&piece) }
    };
    words::spans(clipped(text, LINE_BYTES).trim()).into_iter().map(span).collect()
}

/// One line that renders as it is.
fn plain(text: &str) -> String {
    without_markup(clipped(text, LINE_BYTES).replace('\n', " ").trim())
}

fn without_markup(line: &str) -> String {
    let needs_escape = |c: char| c.is_ascii_punctuation() && !",;/".contains(c);
    line.chars().flat_map(|c| needs_escape(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A code block whose fence is longer than any in the text.
fn fenced(text: &str) -> String {
    let text = clipped(text, EVIDENCE_BYTES);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// Keeps both ends, since a history ends with the step that failed.
fn clipped(text: &str, limit: usize) -> String {
    let text = escaped(text);
    if text.len() <= limit {
        return text;
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    format!("{}\n… {} bytes left out …\n{}", &text[..head], tail - head, &text[tail..])
}
