//! What a run shows on standard error while it is under way.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use sessionproof::Suite;
use sessionproof::cli::{Finding, findings};
use sessionproof::report::{Cause, Outcome, RuleResult};

use crate::output;

/// How often a line is written where no bar can be drawn.
const INTERVAL: Duration = Duration::from_secs(10);

/// A bar on a terminal, and plain lines elsewhere. It ends when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    _ticking: Sender<()>,
}

impl Progress {
    pub fn start() -> Result<Self> {
        let (bar, (_ticking, ended)) = (output::progress_bar("rules")?, mpsc::channel());
        let counts = bar.clone();
        std::thread::spawn(move || {
            while counts.is_hidden()
                && ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                let (done, seconds) = (counts.position(), counts.elapsed().as_secs());
                say(&match counts.length() {
                    Some(total) => format!("{done} of {total} rules after {seconds} s"),
                    None => format!("no rule has ended after {seconds} s"),
                });
            }
        });
        Ok(Self { bar, _ticking })
    }

    pub fn follow(&self, suite: Suite) -> Suite {
        let (counts, lines) = (self.bar.clone(), self.bar.clone());
        let suite = suite.progress(move |done, total| {
            counts.set_length(total as u64);
            counts.set_position(done as u64);
        });
        let failed = Mutex::new(HashMap::<String, Vec<RuleResult>>::new());
        suite.each_result(move |backend, result| {
            let (Outcome::Fail, Ok(mut failed)) = (result.outcome, failed.lock()) else { return };
            let so_far = failed.entry(backend.to_owned()).or_default();
            so_far.push(result.clone());
            for finding in findings(so_far).iter().filter(|it| is_new(it, &result.rule)) {
                let Cause { title, location, .. } = &finding.cause;
                let at = location.as_ref().map(|it| format!("   {it}")).unwrap_or_default();
                lines.suspend(|| say(&format!("failed: {backend}::{}   {title}{at}", result.rule)));
            }
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Whether this rule is the first to fail for the cause.
fn is_new(finding: &Finding, rule: &str) -> bool {
    let mut unknown = finding.failures.iter().filter(|it| it.outcome() == Outcome::Fail);
    finding.shown().outcome() == Outcome::Fail && unknown.all(|it| it.result.rule == rule)
}

/// The run goes on though no one is listening.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
