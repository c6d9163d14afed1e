//! `sessionproof run`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use sessionproof::Suite;

use crate::backends::{self, DEFAULTS};
use crate::options::Options;
use crate::subjects::Subjects;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    releases: Releases,
}

#[derive(clap::Args)]
struct Releases {
    /// Check the upgrade from the earlier release that this adapter command serves; repeatable, oldest first
    #[arg(long, value_name = "COMMAND", value_parser = command_line)]
    upgrade_from: Vec<CommandLine>,
    /// Check the upgrade from the data in this folder, which --freeze wrote; repeatable
    #[arg(long, value_name = "DIR")]
    upgrade_from_frozen: Vec<PathBuf>,
    /// Before the rules run, write data of this release into a new folder, to be committed
    #[arg(long, value_name = "DIR", env = "SESSIONPROOF_FREEZE")]
    freeze: Option<PathBuf>,
}

#[derive(Clone)]
struct CommandLine {
    text: String,
    words: Vec<String>,
}

fn command_line(text: &str) -> Result<CommandLine, &'static str> {
    let words = shlex::split(text).ok_or("a quote is not closed, or it ends in a backslash")?;
    if words.is_empty() {
        Err("the command is empty")
    } else {
        Ok(CommandLine { text: text.to_owned(), words })
    }
}

impl Releases {
    fn configure(&self, mut suite: Suite) -> Suite {
        for CommandLine { words, .. } in &self.upgrade_from {
            suite = suite.upgrade_from(Command::new(&words[0]).args(&words[1..]));
        }
        suite = self.upgrade_from_frozen.iter().fold(suite, Suite::upgrade_from_frozen);
        self.freeze.iter().fold(suite, Suite::freeze)
    }

    /// The files that a report must not replace.
    fn files(&self) -> Vec<PathBuf> {
        let adapters = self.upgrade_from.iter().flat_map(|it| &it.words).map(PathBuf::from);
        let frozen = self.upgrade_from_frozen.iter().filter_map(|it| it.read_dir().ok()).flatten();
        adapters.chain(frozen.flatten().map(|it| it.path())).filter(|it| it.is_file()).collect()
    }

    fn words_to_repeat(&self) -> Vec<String> {
        let live =
            self.upgrade_from.iter().map(|it| ["--upgrade-from".to_owned(), it.text.clone()]);
        let frozen = self
            .upgrade_from_frozen
            .iter()
            .map(|it| ["--upgrade-from-frozen".to_owned(), it.display().to_string()]);
        live.chain(frozen).flatten().collect()
    }
}

pub fn run(Arguments { subjects, options, releases }: &Arguments) -> Result<u8> {
    let reports = options.reserve_reports([subjects.files(), releases.files()].concat())?;
    let (mut suite, server) = (Suite::new(), &subjects.server.given(&options.servers));
    for name in &subjects.names(DEFAULTS) {
        suite = suite
            .backend_served_by(backends::ready(name, server)?, &backends::serving(name, server)?);
    }
    suite = subjects.adapter().iter().fold(suite, Suite::adapter);
    // An adapter has a server of its own. The options replace this one, if they name another.
    if subjects.adapter().is_none() && subjects.names(DEFAULTS).iter().any(|it| it == "postgres") {
        suite = server.address().into_iter().fold(suite, Suite::upstream);
    }
    let targets =
        subjects.words(DEFAULTS).into_iter().map(|it| [releases.words_to_repeat(), it].concat());
    options.run(reports, releases.configure(suite), "run", targets.collect())
}
