//! The files that a run writes.

mod files;
mod html;
mod junit;
mod known_failures;
mod markdown;
#[cfg(test)]
mod tests;
mod words;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sessionproof::report::Report;

pub use files::{Reserved, discard_named_in};

use crate::output;

type Render = fn(&Report) -> Result<String>;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Name every skipped rule in the summary
    #[arg(long)]
    show_skips: bool,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as Markdown, short enough for a CI job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a first known-failures file from this run; the file must not exist
    #[arg(long, value_name = "FILE")]
    write_known_failures: Option<PathBuf>,
}

impl Reports {
    fn wanted(&self) -> impl Iterator<Item = (&Path, Render)> {
        let formats: [(&Option<PathBuf>, Render); _] = [
            (&self.json, json),
            (&self.junit, junit::render),
            (&self.markdown, markdown::render),
            (&self.html, html::render),
            (&self.write_known_failures, known_failures::render),
        ];
        formats.into_iter().filter_map(|(file, render)| Some((file.as_deref()?, render)))
    }

    /// Finds a bad path before the run, rather than after it.
    pub fn reserve(&self, inputs: &[PathBuf]) -> Result<Reserved> {
        let taken = self.write_known_failures.as_deref().filter(|file| file.exists());
        let files = self.wanted().map(|(file, _)| file).filter(|file| Some(*file) != taken);
        let inputs: Vec<_> = inputs.iter().cloned().chain(taken.map(PathBuf::from)).collect();
        let reserved = Reserved::new(&files.collect::<Vec<_>>(), &inputs)?;
        match taken {
            Some(file) => bail!("{file:?} exists, and its reasons would be lost; name a new file"),
            None => Ok(reserved),
        }
    }

    /// Prints the report, and writes its files.
    pub fn publish(&self, files: Reserved, report: &Report) -> Result<()> {
        match self.show_skips {
            true => output::print(format_args!("{report:#}"))?,
            false => output::print(report)?,
        }
        files.write(self.wanted().map(|(_, render)| render(report)))
    }
}

fn json(report: &Report) -> Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}
