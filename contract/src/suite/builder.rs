//! What the user asks of a run: its stores, its rules and its options.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::releases::Releases;
use super::source::Source;
use crate::harness::Settings;
use crate::harness::server::{Choice, ServerSource};
use crate::host::Runtime;
use crate::pool::cores;
use crate::report::{Report, RuleResult, Selection, Share};
use crate::{Backend, DiskModel, Durability, Level};

/// A rule may hold eight connections, and a database server only allows so many.
const MOST_JOBS_BY_DEFAULT: usize = 8;

type Rerun = dyn Fn(usize, &str) -> String + Send + Sync;
type Progress = dyn Fn(usize, usize) + Send + Sync;
type UnderWay = dyn Fn(&str, &str, u64) + Send + Sync;
type EachResult = dyn Fn(&str, &RuleResult) + Send + Sync;
type Interrupted = dyn Fn(&Report) + Send + Sync;

/// A run of the contract on one or more stores.
///
/// In a test with `harness = false`, end with [`main`](Self::main). For a [`Report`], end with
/// [`run`](Self::run).
#[must_use]
pub struct Suite {
    pub(super) sources: Vec<Source>,
    pub(super) releases: Releases,
    pub(super) server: Option<ServerSource>,
    pub(super) settings: Settings,
    pub(super) selection: Selection,
    pub(super) durability: Option<Durability>,
    pub(super) known_failures: Vec<PathBuf>,
    pub(super) specs: Vec<PathBuf>,
    pub(super) jobs: Option<NonZeroUsize>,
    pub(super) budget: Option<Duration>,
    pub(super) rerun: Option<Box<Rerun>>,
    pub(super) progress: Option<Box<Progress>>,
    pub(super) under_way: Option<Box<UnderWay>>,
    pub(super) each_result: Option<Box<EachResult>>,
    pub(super) interrupted: Option<Box<Interrupted>>,
}

impl Default for Suite {
    fn default() -> Self {
        Self::new()
    }
}

impl Suite {
    /// Every rule, seed 0, and no store yet.
    pub fn new() -> Self {
        Self {
            sources: Vec::new(),
            releases: Releases::default(),
            server: None,
            settings: Settings::default(),
            selection: Selection::default(),
            durability: None,
            known_failures: Vec::new(),
            specs: Vec::new(),
            jobs: None,
            budget: None,
            rerun: None,
            progress: None,
            under_way: None,
            each_result: None,
            interrupted: None,
        }
    }

    /// Adds a store that runs in this process.
    ///
    /// Rules that restart, kill or trace it need it in another process too. [`main`](Self::main)
    /// starts the test binary again for that; under [`run`](Self::run) they are skipped, unless
    /// the store is added with [`backend_served_by`](Self::backend_served_by).
    pub fn backend(mut self, backend: impl Backend + 'static) -> Self {
        self.sources.push(Source::Backend(Arc::new(backend), None));
        self
    }

    /// Adds a store that runs in this process, with a command that [`serve`](crate::serve)s it.
    pub fn backend_served_by(mut self, backend: impl Backend + 'static, command: &Command) -> Self {
        self.sources.push(Source::Backend(Arc::new(backend), Some(command.into())));
        self
    }

    /// Adds a store behind an adapter. The command is started as often as the rules need.
    pub fn adapter(mut self, command: &Command) -> Self {
        self.sources.push(Source::Adapter(command.into()));
        self
    }

    /// Adds a host that runs in this process, for the `host.` rules.
    ///
    /// One that names no [`store`](Runtime::store) needs the recorder, and so another process.
    /// [`main`](Self::main) starts the test binary again for that; under [`run`](Self::run), the
    /// rules that watch its storage are skipped.
    pub fn host(mut self, runtime: impl Runtime + 'static) -> Self {
        self.sources.push(Source::Host(Arc::new(runtime), None));
        self
    }

    /// Adds a host behind an adapter. The command is started as often as the rules need.
    pub fn host_adapter(mut self, command: &Command) -> Self {
        self.sources.push(Source::HostAdapter(command.into()));
        self
    }

    /// Checks the upgrade from an earlier release of the store, which this adapter serves. Name the
    /// oldest release first. The suite must have exactly one store.
    pub fn upgrade_from(mut self, command: &Command) -> Self {
        self.releases.earlier.push(Source::Adapter(command.into()));
        self
    }

    /// As [`upgrade_from`](Self::upgrade_from), for a release that runs in this process, such as an
    /// older version of the store's crate under another name.
    pub fn upgrade_from_backend(mut self, backend: impl Backend + 'static) -> Self {
        self.releases.earlier.push(Source::Backend(Arc::new(backend), None));
        self
    }

    /// Checks the upgrade from the data in a folder that [`freeze`](Self::freeze) wrote. A run never
    /// changes that folder.
    pub fn upgrade_from_frozen(mut self, folder: impl Into<PathBuf>) -> Self {
        self.releases.frozen.push(folder.into());
        self
    }

    /// Before the rules run, writes data of this release into a new folder, to be committed.
    ///
    /// Under [`main`](Self::main), `SESSIONPROOF_FREEZE=FOLDER cargo test` does the same.
    pub fn freeze(mut self, folder: impl Into<PathBuf>) -> Self {
        self.releases.freeze_into = Some(folder.into());
        self
    }

    /// Has the run start a server, which it may kill. Each [`Place`](crate::Place) then names it.
    ///
    /// `postgres`, `redis` and `mongodb` are presets, and words after one go to the server. Text that
    /// holds `{port}` is a command, split as a shell would: it must stay in the foreground, keep its
    /// data in `{dir}`, and listen on 127.0.0.1. It replaces an [`upstream`](Self::upstream).
    pub fn server(mut self, preset_or_command: impl Into<String>) -> Self {
        self.server = Some(ServerSource::new(Choice::Start(preset_or_command.into())));
        self
    }

    /// Uses the server that runs at `HOST:PORT`. Each [`Place`](crate::Place) then names it, or a
    /// relay to it. The run cuts only its own links, and never stops the server.
    pub fn upstream(mut self, address: impl Into<String>) -> Self {
        self.server = Some(ServerSource::new(Choice::Upstream(address.into())));
        self
    }

    /// Runs only the rules whose id contains this, or that another filter selects. Some rule must.
    pub fn filter(mut self, text: impl Into<String>) -> Self {
        self.selection.filters.push(text.into());
        self
    }

    /// Runs only the rule with this id, and those that another filter selects.
    pub fn rule(mut self, id: impl Into<String>) -> Self {
        self.selection.rules.push(id.into());
        self
    }

    /// Leaves out the rules whose id contains this. Some rule's must.
    pub fn skip(mut self, text: impl Into<String>) -> Self {
        self.selection.skips.push(text.into());
        self
    }

    /// Splits the selected rules into `of` shards, and runs only this one, counting from 1.
    pub fn shard(mut self, number: usize, of: usize) -> Self {
        self.selection.shard = Some(Share { number, of });
        self
    }

    /// Runs only the rules of this level.
    pub fn level(mut self, level: Level) -> Self {
        self.selection.level = Some(level);
        self
    }

    /// Chooses the generated histories and the crash states.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets the limit for one request, by default 30 seconds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.settings.timeout = limit;
        self
    }

    /// Tests this level instead of the claimed one.
    pub fn durability(mut self, level: Durability) -> Self {
        self.durability = Some(level);
        self
    }

    /// Sets the disk that power losses are simulated on, by default [`DiskModel::Posix`].
    pub fn disk_model(mut self, model: DiskModel) -> Self {
        self.settings.disk_model = model;
        self
    }

    /// Has each rule that fails on a crash state leave that state in a new folder under this one.
    ///
    /// By default [`main`](Self::main) uses the system's temporary folder, and [`run`](Self::run)
    /// leaves nothing. A known failure never leaves anything.
    pub fn keep_crash_states(mut self, parent: impl Into<PathBuf>) -> Self {
        self.settings.crash_folders = Some(parent.into());
        self
    }

    /// Has [`run`](Self::run) write a folder for each cause under this one, fit to attach to a bug
    /// report. It is made if it is missing, and must be empty.
    pub fn bug_reports(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.bug_reports = Some(folder.into());
        self
    }

    /// Explores many more histories and crash states, and adds the rules that need it.
    pub fn thorough(mut self, thorough: bool) -> Self {
        (self.settings.thorough, self.selection.thorough) = (thorough, thorough);
        self
    }

    /// Runs a few rules, or those that a filter selects, and tries little in each. Such a run
    /// measures no claim, so it meets no [requirement](Self::require).
    pub fn quick(mut self, quick: bool) -> Self {
        (self.settings.quick, self.selection.quick) = (quick, quick);
        self
    }

    /// Fails the run unless this capability or durability level is declared, and was measured: a
    /// selection that leaves out one of its safety rules does not measure it.
    pub fn require(mut self, claim: impl ToString) -> Self {
        self.selection.required.push(claim.to_string());
        self
    }

    /// Expects the rules in this file to fail: an id or a glob a line, with `#` comments.
    /// After it, `cause=ID,ID` allows only those causes.
    pub fn known_failures(mut self, file: impl Into<PathBuf>) -> Self {
        self.known_failures.push(file.into());
        self
    }

    /// Also stores each line of this JSONL file as a payload, and reads it back.
    pub fn corpus(mut self, file: impl Into<PathBuf>) -> Self {
        self.settings.corpora.push(file.into());
        self
    }

    /// Also runs the rules in this Markdown file.
    pub fn spec(mut self, file: impl Into<PathBuf>) -> Self {
        self.specs.push(file.into());
        self
    }

    /// Sets how many rules [`run`](Self::run) has under way at once.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.jobs = Some(jobs);
        self
    }

    /// Has [`run`](Self::run) end in about this time, having spread it over the kinds of rule. What
    /// it does not reach is not measured.
    pub fn budget(mut self, time: Duration) -> Self {
        self.budget = Some(time);
        self
    }

    /// Words the command that repeats a failure, from the store's position and the rule's id.
    pub fn rerun(
        mut self,
        command: impl Fn(usize, &str) -> String + Send + Sync + 'static,
    ) -> Self {
        self.rerun = Some(Box::new(command));
        self
    }

    /// Tells [`run`](Self::run)'s progress: the rules that have ended, and the number in all.
    pub fn progress(mut self, tell: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        self.progress = Some(Box::new(tell));
        self
    }

    /// Tells, many times a second, of each rule that takes a while: the store's name, the rule's id,
    /// and its crash states so far.
    pub fn under_way(mut self, tell: impl Fn(&str, &str, u64) + Send + Sync + 'static) -> Self {
        self.under_way = Some(Box::new(tell));
        self
    }

    /// Tells each result of [`run`](Self::run) as soon as it is known, with the store's name.
    pub fn each_result(mut self, tell: impl Fn(&str, &RuleResult) + Send + Sync + 'static) -> Self {
        self.each_result = Some(Box::new(tell));
        self
    }

    /// Gives the [partial](Report::partial) report of a [`run`](Self::run) that is interrupted, just
    /// before the process exits. It needs [`clean_up_on_interrupt`](crate::clean_up_on_interrupt).
    pub fn when_interrupted(mut self, tell: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        self.interrupted = Some(Box::new(tell));
        self
    }

    /// How many rules are under way at once.
    pub(super) fn width(&self) -> usize {
        // Rules wait for a disk or a pipe, but more of them at once also start more adapters.
        let per_core = if self.budget.is_some() || self.has_only_adapters() { 1 } else { 2 };
        self.jobs.map_or((cores() * per_core).min(MOST_JOBS_BY_DEFAULT), NonZeroUsize::get)
    }

    /// How many of the rules that mostly wait run beside the others, if they have a lane.
    pub(super) fn width_for_waiting(&self) -> Option<usize> {
        let is_short = self.budget.is_some() || self.selection.quick;
        (self.jobs.is_none() && !is_short).then(|| cores().min(MOST_JOBS_BY_DEFAULT))
    }

    fn has_only_adapters(&self) -> bool {
        self.sources.iter().all(|it| matches!(it, Source::Adapter(_)))
    }
}
