//! What a run shows on standard error while it is under way.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::ProgressBar;
use sessionproof::Suite;
use sessionproof::cli::{Finding, findings};
use sessionproof::report::{Cause, Outcome, RuleResult};

use crate::output;

/// How often a line is written where no bar can be drawn.
const INTERVAL: Duration = Duration::from_secs(10);
/// How long a rule counts as under way after it was last heard of.
const FRESH: Duration = Duration::from_secs(1);

/// The rules that are under way, each with its crash states so far and when it told them.
type UnderWay = Mutex<BTreeMap<String, (u64, Instant)>>;

/// A bar on a terminal, and plain lines elsewhere. It ends when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    under_way: Arc<UnderWay>,
    _ticking: Sender<()>,
}

impl Progress {
    pub fn start() -> Result<Self> {
        let (bar, (_ticking, ended)) = (output::progress_bar("rules")?, mpsc::channel());
        let under_way = Arc::<UnderWay>::default();
        let (counts, rules) = (bar.clone(), Arc::clone(&under_way));
        let interval = if bar.is_hidden() { INTERVAL } else { FRESH / 4 };
        std::thread::spawn(move || {
            while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let (done, seconds) = (counts.position(), counts.elapsed().as_secs());
                let (tally, busy) = match (counts.length(), described(&rules)) {
                    (Some(total), busy) => (format!("{done} of {total} rules"), busy),
                    (None, busy) if busy.is_empty() => ("starting".to_owned(), busy),
                    (None, busy) => ("the first rules".to_owned(), busy),
                };
                match counts.is_hidden() {
                    true => say(&format!("{tally} after {seconds} s{busy}")),
                    false => counts.set_message(busy),
                }
            }
        });
        Ok(Self { bar, under_way, _ticking })
    }

    pub fn follow(&self, suite: Suite) -> Suite {
        let (counts, lines) = (self.bar.clone(), self.bar.clone());
        let suite = suite.progress(move |done, total| {
            counts.set_length(total as u64);
            counts.set_position(done as u64);
        });
        let under_way = Arc::clone(&self.under_way);
        let suite = suite.under_way(move |backend, rule, states| {
            if let Ok(mut rules) = under_way.lock() {
                rules.insert(format!("{backend}::{rule}"), (states, Instant::now()));
            }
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

/// The rules that are under way, as the end of a line.
fn described(under_way: &UnderWay) -> String {
    let Ok(mut rules) = under_way.lock() else { return String::new() };
    rules.retain(|_, (_, told)| told.elapsed() < FRESH);
    let described = rules.iter().map(|(rule, (states, _))| match states {
        0 => rule.clone(),
        states => format!("{rule} (crash state {states})"),
    });
    let all = described.collect::<Vec<_>>().join(", ");
    if all.is_empty() { all } else { format!("; now {all}") }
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
