//! `sessionproof bench`.

mod client;
mod figures;
mod growth;
mod subject;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::subjects::Subjects;
use crate::{backends, options, output, reports};
use subject::Subject;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subjects: Subjects,
    /// Entries of 1 KB in the smaller log; the larger has ten times as many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(10..=100_000))]
    entries: u32,
    /// Measure on the disk that holds this folder [default: the temporary folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// The limit for one request to an adapter
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds, default_value = "30")]
    timeout: Duration,
    /// Exit with status 1 if a cost grows faster than the data
    #[arg(long)]
    fail_on_growth: bool,
    /// Write the figures as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { subjects, entries, dir, timeout, fail_on_growth, json } = arguments;
    let report = reports::Reserved::new(json.as_deref().as_slice(), &subjects.files())?;
    sessionproof::clean_up_on_interrupt();
    let built_in = subjects.names(backends::DEFAULTS).into_iter();
    let built_in =
        built_in.map(|name| backends::ready(&name, &subjects.server).map(Subject::built_in));
    let adapter = subjects.adapter().map(|command| Subject::adapter(command, *timeout));
    let subjects: Vec<_> = built_in.chain(adapter).collect::<Result<_>>()?;

    let dir = dir.clone().unwrap_or_else(std::env::temp_dir);
    let mut measured = Vec::new();
    for subject in &subjects {
        let bar = output::progress_bar("steps")?;
        let figures = workload::measure(subject, &dir, *entries as usize, &bar);
        bar.finish_and_clear();
        let figures =
            figures.with_context(|| format!("cannot measure {}", subject.backend.name()))?;
        output::print(format_args!("{figures}\n"))?;
        measured.push(figures);
    }
    let grows = measured.iter().any(figures::Figures::grows);
    let text = serde_json::to_string_pretty(&figures::Document::new(measured))? + "\n";
    report.write([Ok(text)])?;
    Ok(u8::from(grows && *fail_on_growth))
}
