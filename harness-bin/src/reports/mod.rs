//! The files that a run writes.

mod html;
mod junit;
mod known_failures;
mod markdown;
#[cfg(test)]
mod tests;
mod words;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sessionproof::report::Report;

type Render = fn(&Report) -> Result<String>;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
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
    pub fn check(&self, inputs: &[&PathBuf]) -> Result<()> {
        if let Some(file) = &self.write_known_failures {
            ensure!(
                !file.exists(),
                "{file:?} exists, and its reasons would be lost; name a new file"
            );
        }
        let inputs: Vec<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        for (file, _) in self.wanted() {
            check_path(file)?;
            let reports = self.wanted().filter(|(other, _)| *other == file).count();
            ensure!(reports == 1, "cannot write {file:?}: {reports} reports are to go there");
            let is_input = file.canonicalize().is_ok_and(|file| inputs.contains(&file));
            ensure!(!is_input, "cannot write {file:?}: this run reads it");
        }
        Ok(())
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        self.wanted().try_for_each(|(file, render)| {
            std::fs::write(file, render(report)?).with_context(|| format!("cannot write {file:?}"))
        })
    }
}

pub fn check_path(file: &Path) -> Result<()> {
    let in_folder = std::path::absolute(file)?.parent().is_some_and(Path::is_dir);
    ensure!(
        in_folder && !file.is_dir(),
        "cannot write {file:?}: it is a folder, or its folder is missing"
    );
    Ok(())
}

fn json(report: &Report) -> Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}
