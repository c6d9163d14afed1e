//! What a run shows on standard error while it is under way.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use sessionproof::Suite;
use sessionproof::report::Outcome;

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
        suite.each_result(move |backend, result| {
            if result.outcome == Outcome::Fail {
                lines.suspend(|| say(&format!("failed: {backend}::{}", result.rule)));
            }
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// The run goes on though no one is listening.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
