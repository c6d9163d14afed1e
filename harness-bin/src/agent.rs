//! `sessionproof agent`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sessionproof::Suite;
use sessionproof::agent::Program;

use crate::options::Options;
use crate::presets;

/// The options of `run` that say nothing about a program.
const FOR_STORES: [&str; 4] = ["corpus", "spec", "to_start", "upstream"];

#[derive(clap::Args)]
#[command(mut_args(|it| { let is_hidden = FOR_STORES.contains(&it.get_id().as_str()); it.hide(is_hidden) }))]
pub struct Arguments {
    #[arg(value_name = "PRESET|FILE.toml", help = format!("A TOML file that says how to run the program, or one of: {}", presets::listed()))]
    program: String,
    /// Check the upgrade from the earlier release that this TOML file runs; repeatable
    #[arg(long, value_name = "FILE.toml")]
    upgrade_from: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub fn run(Arguments { program, upgrade_from, options }: &Arguments) -> Result<u8> {
    let files = upgrade_from.iter().chain([program]).map(PathBuf::from).filter(|it| it.is_file());
    let reports = options.reserve_reports(files.collect())?;
    if let Some(option) = options.one_for_stores() {
        bail!("{option} is for stores, and does not apply to an agent program");
    }
    let mut suite = Suite::new().agent(named(program)?);
    let mut words = Vec::new();
    for release in upgrade_from {
        suite = suite.upgrade_from_agent(named(release)?);
        words.extend(["--upgrade-from".to_owned(), release.clone()]);
    }
    words.push(program.clone());
    options.run(reports, suite, "agent", vec![words])
}

/// A preset, a program of the self-test, or else a file.
fn named(name: &str) -> Result<Program> {
    if let Some(text) = presets::text(name) {
        return Ok(Program::parse(text, &format!("the preset {name}"), &std::env::current_dir()?)?);
    }
    if let Some(specimen) = sessionproof_broken::specimen(name)
        && let Some(program) = specimen.agent(&std::env::current_exe()?)
    {
        return Ok(program);
    }
    let path = Path::new(name);
    if !path.exists() && path.extension().is_none() {
        bail!("{name:?} is neither a file nor a preset; the presets are {}", presets::listed());
    }
    Ok(Program::read(path)?)
}
