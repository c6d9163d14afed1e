//! `sessionproof report`.

use std::path::PathBuf;

use anyhow::{Error, Result};

use crate::reports::Reports;

#[derive(clap::Args)]
pub struct Arguments {
    /// Reports that --json wrote: the shards of one run, or the runs of several stores
    #[arg(required = true, value_name = "FILE.json")]
    files: Vec<PathBuf>,
    /// Fail unless this capability or durability level is declared and measured; repeatable
    #[arg(long, value_name = "CLAIM")]
    require: Vec<String>,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(Arguments { files, require, reports }: &Arguments) -> Result<u8> {
    let reserved = reports.reserve(files)?;
    let report = sessionproof::cli::join_reports(files, require).map_err(Error::msg)?;
    reports.publish(reserved, &report)?;
    Ok(report.exit_status())
}
