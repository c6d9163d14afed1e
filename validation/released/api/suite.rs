//! Running the rules, and the report.

use std::fmt::Display;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use sessionproof::host::Runtime;
use sessionproof::report::{
    BackendReport, DurabilityReport, Evidence, Happening, Moment, MomentKind, Outcome, Report,
    RuleResult,
};
use sessionproof::{
    Adapter, Backend, CannotRun, Capability, DiskModel, Durability, Level, Result, Rule, Suite,
};

use crate::{Shared, Value};

named! {
    Level { Safety = "safety", Convention = "convention" }
    DiskModel { Posix = "posix", Ext4 = "ext4" }
    Outcome {
        Pass = "pass", Fail = "fail", Skip = "skip", KnownFailure = "known-failure",
        UnexpectedPass = "unexpected-pass",
    }
    MomentKind {
        Request = "request", Ack = "ack", Write = "write", Sync = "sync", Name = "name",
        Fault = "fault", Cut = "cut",
    }
}

implement!(Suite => Shared + Default);
implement!(CannotRun => Value + std::error::Error);
implement!(Rule => Value);
implement!(Adapter => Shared + Clone + Backend);
implement!(Report, BackendReport, DurabilityReport, Evidence => Value + Serialize + Display);
implement!(RuleResult, Happening, Moment => Value + Serialize);
implement!(DurabilityReport => Copy);
implement!(Evidence => Default);

fields!(Rule { id: String, level: Level, needs: Vec<String>, summary: String, text: String });
fields!(Rule { file: String, line: usize });
fields!(Report { schema: u32, seed: u64, backends: Vec<BackendReport>, problems: Vec<String> });
fields!(BackendReport { name: String, crash_states: u64, durability: Option<DurabilityReport> });
fields!(BackendReport { unmeasured: Vec<String>, notes: Vec<String>, results: Vec<RuleResult> });
fields!(DurabilityReport { claimed: Durability, tested: Durability, held: Option<Durability> });
fields!(RuleResult { rule: String, level: Level, outcome: Outcome, detail: String });
fields!(RuleResult { summary: String, source: String, evidence: Option<Evidence> });
fields!(RuleResult { duration: Duration });
fields!(Evidence { history: Vec<Happening>, diff: Vec<String>, explanation: String });
fields!(Evidence { timeline: Vec<Moment>, cause: Option<String>, rerun: Option<String> });
fields!(Happening { number: Option<usize>, text: String, outcome: String });
fields!(Moment { kind: MomentKind, label: String, lost: bool });

items! {
    sessionproof::rules => fn() -> &'static [Rule];
    sessionproof::serve => fn(&dyn Backend) -> io::Result<()>;
    sessionproof::clean_up_on_interrupt => fn();
    Adapter::start => fn(&Command, Duration) -> Result<Adapter>;
    Suite::new => fn() -> Suite;
    Suite::backend => fn(Suite, Arc<dyn Backend>) -> Suite;
    Suite::backend_served_by => fn(Suite, Arc<dyn Backend>, &Command) -> Suite;
    Suite::adapter, Suite::host_adapter => fn(Suite, &Command) -> Suite;
    Suite::host => fn(Suite, Arc<dyn Runtime>) -> Suite;
    Suite::filter, Suite::rule, Suite::require => fn(Suite, &'static str) -> Suite;
    Suite::filter, Suite::rule => fn(Suite, String) -> Suite;
    Suite::require => fn(Suite, Capability) -> Suite;
    Suite::level => fn(Suite, Level) -> Suite;
    Suite::seed => fn(Suite, u64) -> Suite;
    Suite::timeout => fn(Suite, Duration) -> Suite;
    Suite::durability => fn(Suite, Durability) -> Suite;
    Suite::disk_model => fn(Suite, DiskModel) -> Suite;
    Suite::thorough => fn(Suite, bool) -> Suite;
    Suite::keep_crash_states, Suite::known_failures, Suite::corpus, Suite::spec => fn(Suite, PathBuf) -> Suite;
    Suite::keep_crash_states, Suite::known_failures, Suite::corpus, Suite::spec => fn(Suite, &'static str) -> Suite;
    Suite::jobs => fn(Suite, NonZeroUsize) -> Suite;
    Suite::rerun => fn(Suite, Box<dyn Fn(usize, &str) -> String + Send + Sync>) -> Suite;
    Suite::progress => fn(Suite, Box<dyn Fn(usize, usize) + Send + Sync>) -> Suite;
    Suite::run => fn(Suite) -> Result<Report, CannotRun>;
    Suite::main => fn(Suite) -> !;
    Outcome::fails_the_run, Outcome::is_broken => fn(Outcome) -> bool;
    Report::conforms => fn(&Report) -> bool;
    Report::exit_status => fn(&Report) -> u8;
    BackendReport::count => fn(&BackendReport, Outcome) -> usize;
    BackendReport::result => for<'a> fn(&'a BackendReport, &str) -> Option<&'a RuleResult>;
}
