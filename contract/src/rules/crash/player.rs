//! Sends a script's steps to a store, and marks each request and answer in the recording.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sessionproof_faults::{Injection, Recorder};

use super::recorded::Stage;
use super::script::{Act, Script, Step, Strike};
use crate::Result;
use crate::harness::{Driver, Knowledge, Verdict, outcome};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::store::Breakdown;

/// A lasting fault ends by itself after this many calls, since a store may wait for it to pass.
const LASTING_CALLS: usize = 8;

pub(super) struct Player<'a> {
    pub driver: Driver<'a>,
    pub stages: Vec<Stage>,
    /// The store's process ended over an injected fault.
    pub exited: bool,
    /// None in a run that only shows whether the script works without the recorder.
    recorder: Option<&'a Recorder>,
    script: &'a Script,
    position: usize,
    /// A fault has struck, so calls may fail from here on.
    struck: Arc<AtomicBool>,
}

impl<'a> Player<'a> {
    pub fn new(mut driver: Driver<'a>, recorder: Option<&'a Recorder>, script: &'a Script) -> Self {
        driver.known.model.expect_crashes();
        let struck = Arc::default();
        Self { driver, stages: Vec::new(), exited: false, recorder, script, position: 0, struck }
    }

    pub fn play(&mut self) -> Verdict {
        let injects = self.script.steps.iter().any(|step| step.strike.is_some());
        for (position, step) in self.script.steps.iter().enumerate() {
            self.position = position;
            if let Some(recorder) = self.recorder {
                // On a fast disk, a sync would finish before an answer that does not wait for it.
                // That wait ends when the process rests, which a server never does.
                let is_server = self.driver.link.scratch.server.is_some();
                recorder.slow_disk(step.judged && !injects && !is_server);
                step.strike.into_iter().for_each(|strike| self.arm(recorder, strike));
            }
            self.perform(step)?;
        }
        Ok(())
    }

    fn arm(&self, recorder: &Recorder, Strike { fault, mut spared, lasting }: Strike) {
        let struck = Arc::clone(&self.struck);
        let is_due = move |_: &_| {
            let due = spared == 0;
            spared = spared.saturating_sub(1);
            struck.fetch_or(due, Ordering::SeqCst);
            due
        };
        let times = if lasting { LASTING_CALLS } else { 1 };
        recorder.inject(Injection::matching(is_due, fault).times(times));
    }

    pub fn is_struck(&self) -> bool {
        self.struck.load(Ordering::SeqCst)
    }

    fn tolerance(&self) -> Tolerance {
        if self.is_struck() { Tolerance::AnyError } else { Tolerance::Strict }
    }

    fn perform(&mut self, step: &Step) -> Verdict {
        match &step.act {
            _ if self.exited => Ok(()),
            Act::Connect => {
                self.connect()?;
                if self.driver.link.is_connected() || self.exited { Ok(()) } else { self.connect() }
            }
            _ if !self.driver.link.is_connected() => Ok(()),
            Act::Disconnect => self.call("disconnect", &Call::Disconnect {}),
            Act::Audit => self.audit(),
            Act::Line(line) => {
                line.call(&mut self.driver)?.map_or(Ok(()), |call| self.call(&line.shown(), &call))
            }
        }
    }

    fn connect(&mut self) -> Verdict {
        self.request("connect", None);
        let result = self.driver.link.try_connect().map(|()| Reply::Done);
        if self.survived("connect", &result)? {
            match &result {
                Err(error) if !self.is_struck() => {
                    return Err(self.driver.link.failed("connect", error));
                }
                _ => self.driver.link.history.step("connect", outcome(&result)),
            }
            self.answered(&result);
        }
        Ok(())
    }

    fn call(&mut self, text: &str, call: &Call) -> Verdict {
        self.request(text, Some(call));
        let result = self.driver.link.try_call(text, call);
        if !self.survived(text, &result)? {
            return Ok(());
        }
        if self.script.may_roll_back && matches!(call, Call::Disconnect {}) {
            self.driver.link.history.step(text, outcome(&result));
        } else {
            self.driver.judge(text, call, &result, self.tolerance())?;
        }
        self.answered(&result);
        Ok(())
    }

    fn audit(&mut self) -> Verdict {
        let text = "read everything";
        self.request(text, None);
        match self.driver.audit_tolerating(self.tolerance()) {
            Err(stop) if stop.breakdown() == Some(Breakdown::Exited) && self.is_struck() => {
                self.exited = true
            }
            Err(stop) => return Err(stop),
            Ok(()) => {
                self.driver.link.history.step(text, "ok");
                self.answered(&Ok(Reply::Done));
            }
        }
        Ok(())
    }

    /// A store may exit over an injected fault. The recording then ends as a crash would end it.
    fn survived(&mut self, text: &str, result: &Result<Reply>) -> Verdict<bool> {
        match result.as_ref().err().and_then(|error| Some((error, error.breakdown()?))) {
            Some((_, Breakdown::Exited)) if self.is_struck() => self.exited = true,
            Some((error, _)) => return Err(self.driver.link.failed(text, error)),
            None => {}
        }
        Ok(!self.exited)
    }

    fn request(&mut self, text: &str, call: Option<&Call>) {
        let mut known = self.driver.known.clone();
        if let Some(call) = call {
            known.model.interrupted(call);
            known.touched.note(call);
        }
        let retry = match call {
            Some(Call::Fork { .. } | Call::Delete { .. }) => Some(text.to_owned()),
            // Shorter than the first, to show a leftover file that is not truncated.
            Some(Call::Import { session, .. }) => Some(format!("import {session} again")),
            _ => None,
        };
        self.enter(Stage { retry, ..self.stage(text, None, known) });
    }

    fn answered(&mut self, result: &Result<Reply>) {
        if self.is_struck() {
            self.recorder.into_iter().for_each(Recorder::clear_injections);
            // The fault may have left the store with a lock that it cannot release.
            self.driver.link.patience = Duration::ZERO;
        }
        let text = self.stages.last().map(|request| request.text.clone()).unwrap_or_default();
        self.enter(self.stage(&text, Some(outcome(result)), self.driver.known.clone()));
    }

    fn stage(&self, text: &str, outcome: Option<&'static str>, known: Knowledge) -> Stage {
        Stage {
            step: self.position,
            judged: self.script.steps[self.position].judged,
            text: text.to_owned(),
            outcome,
            known,
            happened: self.driver.link.history.len(),
            retry: None,
        }
    }

    fn enter(&mut self, stage: Stage) {
        let mark = if stage.outcome.is_some() { Recorder::mark_reply } else { Recorder::mark };
        self.recorder.into_iter().for_each(|recorder| mark(recorder, self.stages.len() as u64));
        self.stages.push(stage);
    }
}
