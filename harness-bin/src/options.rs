//! The options that `run`, `host` and `agent` share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use sessionproof::report::Report;
use sessionproof::{DiskModel, Durability, Level, Suite};

use crate::progress::Progress;
use crate::reports::{Reports, Reserved};
use crate::servers::Servers;

#[derive(clap::Args)]
pub struct Options {
    /// Only rules whose id contains this text; repeatable
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Only the rule with exactly this id; repeatable
    #[arg(long, value_name = "ID")]
    rule: Vec<String>,
    /// Leave out rules whose id contains this text; repeatable
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Split the rules into N shards, and run shard K; `sessionproof report` joins them
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Only rules of this level: safety or convention
    #[arg(long)]
    level: Option<Level>,
    /// Repeat the generated histories and crash states of an earlier run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The limit for one request [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Test this level instead of the claimed one: none, restart, process or power
    #[arg(long, value_name = "LEVEL")]
    durability: Option<Durability>,
    /// What makes a file's name survive power loss: posix or ext4 [default: posix]
    #[arg(long, value_name = "MODEL")]
    disk_model: Option<DiskModel>,
    /// Explore many more histories and crash states
    #[arg(long)]
    thorough: bool,
    /// A short run of a few rules, which measures no claim
    #[arg(long, conflicts_with = "thorough")]
    quick: bool,
    /// End in about this time, spread over the kinds of rule; the rest is not measured
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// Fail unless this capability or durability level is declared and measured; repeatable
    #[arg(long, value_name = "CLAIM")]
    require: Vec<String>,
    /// Expect the rules in this file to fail: an id or a glob a line, with # comments
    #[arg(long, value_name = "FILE")]
    known_failures: Vec<PathBuf>,
    /// Also store each line of this JSONL file as a payload, and read it back
    #[arg(long, value_name = "FILE")]
    corpus: Vec<PathBuf>,
    /// Also run the rules in this Markdown file
    #[arg(long, value_name = "FILE")]
    spec: Vec<PathBuf>,
    /// How many rules run at once [default: twice the cores, at most 8]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write a folder for each cause under this one, fit to attach to a bug report
    #[arg(long, value_name = "DIR")]
    bug_reports: Option<PathBuf>,
    #[command(flatten)]
    pub servers: Servers,
    #[command(flatten)]
    reports: Reports,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.001..=1e6).contains(it));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds from 0.001 to 1000000")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    numbers.filter(|(k, n)| (1..=*n).contains(k)).ok_or("expected K/N with K from 1 to N, as 2/4")
}

impl Options {
    /// Comes first in a run, so that no error leaves the reports of an earlier one.
    pub fn reserve_reports(&self, adapters: Vec<PathBuf>) -> Result<Reserved> {
        let inputs = self.known_failures.iter().chain(&self.corpus).chain(&self.spec);
        self.reports.reserve(&inputs.cloned().chain(adapters).collect::<Vec<_>>())
    }

    /// An option that was given, and that only a store or a host can use.
    pub fn one_for_stores(&self) -> Option<&'static str> {
        let files = [("--corpus", &self.corpus), ("--spec", &self.spec)];
        let file = files.into_iter().find(|(_, files)| !files.is_empty()).map(|(option, _)| option);
        file.or(self.servers.to_repeat().map(|(option, _)| option))
    }

    /// Runs the suite, shows and writes its report, and gives the exit status.
    ///
    /// `targets` has, for each of the suite's stores, the words that select it alone.
    pub fn run(
        &self,
        reports: Reserved,
        suite: Suite,
        subcommand: &'static str,
        targets: Vec<Vec<String>>,
    ) -> Result<u8> {
        sessionproof::clean_up_on_interrupt();
        // Short enough to type, and exact in any JSON parser.
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
        let repeated = self.words_to_repeat(seed);
        let rerun = move |position: usize, rule: &str| {
            let words = repeated.iter().chain(&targets[position]).map(String::as_str);
            let words = ["sessionproof", subcommand, "--filter", rule].into_iter().chain(words);
            shlex::try_join(words).unwrap_or_default()
        };
        let progress = Progress::start()?;
        let suite = progress.follow(self.configure(suite).seed(seed).rerun(rerun));
        // The end of the run and an interrupt may come together, and only the first reports.
        let (pending, formats) = (Mutex::new(Some((progress, reports))), self.reports.clone());
        let publish = Arc::new(move |report: &Report| {
            let Ok(mut pending) = pending.lock() else { return Ok(()) };
            pending.take().map_or(Ok(()), |(progress, reports)| {
                drop(progress);
                formats.publish(reports, report)
            })
        });
        let publish_partial = Arc::downgrade(&publish);
        let suite = suite.when_interrupted(move |report| {
            if let Some(Err(error)) = publish_partial.upgrade().map(|publish| publish(report)) {
                eprintln!("error: {error:#}");
            }
        });
        let report = suite.run()?;
        publish(&report)?;
        Ok(report.exit_status())
    }

    fn configure(&self, mut suite: Suite) -> Suite {
        suite = self.filter.iter().fold(suite, Suite::filter);
        suite = self.rule.iter().fold(suite, Suite::rule);
        suite = self.skip.iter().fold(suite, Suite::skip);
        suite = self.shard.into_iter().fold(suite, |suite, (number, of)| suite.shard(number, of));
        suite = self.level.into_iter().fold(suite, Suite::level);
        suite = self.timeout.into_iter().fold(suite, Suite::timeout);
        suite = self.budget.into_iter().fold(suite, Suite::budget);
        suite = self.durability.into_iter().fold(suite, Suite::durability);
        suite = self.disk_model.into_iter().fold(suite, Suite::disk_model);
        suite = self.require.iter().fold(suite, Suite::require);
        suite = self.known_failures.iter().fold(suite, Suite::known_failures);
        suite = self.corpus.iter().fold(suite, Suite::corpus);
        suite = self.spec.iter().fold(suite, Suite::spec);
        suite = self.jobs.into_iter().fold(suite, Suite::jobs);
        suite = self.bug_reports.iter().fold(suite, Suite::bug_reports);
        suite = self.servers.configure(suite);
        suite.thorough(self.thorough).quick(self.quick).keep_crash_states(std::env::temp_dir())
    }

    /// The options that a rule's verdict depends on.
    fn words_to_repeat(&self, seed: u64) -> Vec<String> {
        let mut valued = vec![("--seed", seed.to_string())];
        valued.extend(self.timeout.map(|limit| ("--timeout", limit.as_secs_f64().to_string())));
        valued.extend(self.durability.map(|level| ("--durability", level.to_string())));
        valued.extend(self.disk_model.map(|model| ("--disk-model", model.to_string())));
        valued.extend(self.corpus.iter().map(|file| ("--corpus", file.display().to_string())));
        valued.extend(self.spec.iter().map(|file| ("--spec", file.display().to_string())));
        valued.extend(self.servers.to_repeat());
        let words = valued.into_iter().flat_map(|(option, value)| [option.to_owned(), value]);
        let switches = [self.thorough.then_some("--thorough"), self.quick.then_some("--quick")];
        words.chain(switches.into_iter().flatten().map(str::to_owned)).collect()
    }
}
