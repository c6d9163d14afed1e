//! Running a script under the recorder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sessionproof_faults::{Injection, Recorder, Recording};

use super::explain;
use super::recorded::{Recorded, Stage};
use super::script::{Act, Script, Step, Strike};
use crate::harness::{
    Context, Depth, Driver, History, Knowledge, Link, Reach, Scratch, Stop, Verdict, outcome,
};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::store::Breakdown;
use crate::{Durability, Result};

/// A lasting fault ends by itself after this many calls, since a store may wait for it to pass.
const LASTING_CALLS: usize = 8;

/// A place that no one is connected to, and all that is known of it.
pub(super) struct Start {
    pub scratch: Arc<Scratch>,
    pub known: Knowledge,
    pub history: History,
}

/// Runs the script at a new place.
pub(super) fn record(cx: &Context, script: &Script) -> Verdict<Recorded> {
    let attempt = || record_from(cx, set_up(cx, script)?, script, cx.run.settings.timeout);
    attempt().or_else(|stop| match stop {
        // The process may still suffer from a fault that an earlier script gave it.
        Stop::Fail(_) if stop.breakdown() != Some(Breakdown::TimedOut) => {
            cx.renew_traced()?;
            attempt()
        }
        _ => Err(stop),
    })
}

fn set_up(cx: &Context, script: &Script) -> Verdict<Start> {
    let mut claims = cx.claims().clone();
    if script.may_roll_back {
        claims.durability = Durability::Restart;
    }
    let link = Link::new(cx, cx.reach()?, cx.fast_scratch(Depth::Shallow)?, History::default());
    let mut driver = Driver::new(link, Knowledge::new(&claims));
    if !script.setup.is_empty() {
        driver.link.connect()?;
        for step in &script.setup {
            if let Act::Line(line) = &step.act
                && let Some(call) = line.call(&mut driver)?
            {
                driver.call(&line.shown(), &call, Tolerance::Strict).map(drop)?;
            }
        }
        driver.disconnect()?;
        driver.link.history.note("disconnected; all that is on the disk so far counts as synced");
    }
    Ok(Start {
        scratch: driver.link.scratch.clone(),
        history: driver.link.history.clone(),
        known: driver.known,
    })
}

/// `patience` is how long `busy` is retried.
pub(super) fn record_from(
    cx: &Context,
    start: Start,
    script: &Script,
    patience: Duration,
) -> Verdict<Recorded> {
    let Start { scratch, mut known, history } = start;
    let traced = cx.traced()?;
    known.model.expect_crashes();
    traced.recorder.begin(&scratch.place.dir)?;
    let reach = Reach::Process(traced.adapter.clone());
    let mut link = Link::new(cx, reach, scratch.clone(), history.clone());
    link.patience = patience;
    let mut player = Player {
        driver: Driver::new(link, known),
        recorder: &traced.recorder,
        script,
        position: 0,
        stages: Vec::new(),
        struck: Arc::default(),
        exited: false,
    };
    let played = player.play();
    let stages = std::mem::take(&mut player.stages);
    drop(player);
    let recording = traced.recorder.finish();
    if let Err(stop) = played {
        let events = recording.as_ref().map(Recording::events).unwrap_or_default();
        return Err(explain::wrong_answer(stop, events, &stages));
    }
    let sessions = script.sessions();
    let mut recorded = Recorded {
        recording: recording?,
        stages,
        sessions,
        history,
        scratch,
        writer: traced.adapter,
    };
    if script.unusual_only {
        recorded.judge_only_unusual_steps();
    }
    Ok(recorded)
}

struct Player<'a> {
    driver: Driver<'a>,
    recorder: &'a Recorder,
    script: &'a Script,
    position: usize,
    stages: Vec<Stage>,
    /// A fault has struck, so calls may fail from here on.
    struck: Arc<AtomicBool>,
    exited: bool,
}

impl Player<'_> {
    fn play(&mut self) -> Verdict {
        for (position, step) in self.script.steps.iter().enumerate() {
            self.position = position;
            step.strike.into_iter().for_each(|strike| self.arm(strike));
            self.perform(step)?;
        }
        Ok(())
    }

    fn arm(&self, Strike { fault, mut spared, lasting }: Strike) {
        let struck = Arc::clone(&self.struck);
        let is_due = move |_: &_| {
            let due = spared == 0;
            spared = spared.saturating_sub(1);
            struck.fetch_or(due, Ordering::SeqCst);
            due
        };
        self.recorder.inject(Injection::matching(is_due, fault).times(if lasting {
            LASTING_CALLS
        } else {
            1
        }));
    }

    fn is_struck(&self) -> bool {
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
            self.recorder.clear_injections();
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
        self.recorder.mark(self.stages.len() as u64);
        self.stages.push(stage);
    }
}
