//! Judging crash states: quickly at first, and a failure again as a real restart would meet it.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof_faults::CrashState;

use super::record::Start;
use super::recorded::Recorded;
use super::sample::Sample;
use super::{explain, workers};
use crate::Capability;
use crate::cleanup::halt_if_interrupted;
use crate::harness::{Context, Depth, Driver, Link, Reach, Scratch, Stop, Verdict};
use crate::store::Breakdown;
use crate::sync::Locked;

/// How long a quick check retries `busy`. A lock that names the living writer never comes free.
const QUICK_PATIENCE: Duration = Duration::from_millis(500);

/// One for each of a store's [`Needs`], one for a failure by chance, and one that counts.
const MOST_PASSES: usize = 4;

/// What the crash rules have learnt of one store.
#[derive(Default)]
struct Experience {
    needs: Mutex<Needs>,
    /// The contents of every state that was judged, so that each counts once.
    judged: Mutex<HashSet<u128>>,
}

/// The shortcuts that a correct store has turned out not to bear.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    /// It records absolute paths, so a copy elsewhere does not work.
    pub original_path: bool,
    /// It asks whether the process that holds its lock still lives.
    pub dead_writer: bool,
}

impl Needs {
    pub fn patience(self, cx: &Context) -> Duration {
        let timeout = cx.run.settings.timeout;
        if self.dead_writer { timeout } else { timeout.min(QUICK_PATIENCE) }
    }
}

/// A way to end a rule, and the crash state that led to it, if one did.
pub(super) struct Finding {
    pub stop: Stop,
    /// The state, and the position of the step in which it arose.
    pub crash: Option<(Box<CrashState>, usize)>,
}

impl From<Stop> for Finding {
    fn from(stop: Stop) -> Self {
        Self { stop, crash: None }
    }
}

pub(super) fn needs(cx: &Context) -> Needs {
    *cx.store.state::<Experience>().needs.locked()
}

/// Judges the states. A failure counts only if a new process at the original path repeats it.
pub(super) fn judge<'r>(
    cx: &Context,
    recorded: &'r Recorded,
    states: impl Fn() -> Sample<'r>,
) -> Result<(), Finding> {
    for _ in 0..MOST_PASSES {
        let needs = needs(cx);
        let Err(finding) = glance(cx, recorded, states(), needs, true) else { return Ok(()) };
        let Some((state, _)) = &finding.crash else { return Err(finding) };
        let repeats = !finding.is_hang() && check_quickly(cx, recorded, state, needs).is_err();
        recorded.writer.kill();
        let fresh = Reach::Process(cx.new_process()?);
        check(cx, recorded, state, &fresh, Some(&recorded.scratch), cx.run.settings.timeout)?;
        if repeats {
            let without_writer = Needs { dead_writer: true, ..needs };
            if !needs.dead_writer && check_quickly(cx, recorded, state, without_writer).is_ok() {
                cx.store.state::<Experience>().needs.locked().dead_writer = true;
            } else {
                cx.store.state::<Experience>().needs.locked().original_path = true;
            }
        }
    }
    let reason = "crash states fail in a process that has opened others, but not in a new one";
    Err(Stop::unexercised(reason).into())
}

/// Judges the states in a process that lives on. A failure is not yet confirmed.
pub(super) fn glance(
    cx: &Context,
    recorded: &Recorded,
    sample: Sample,
    needs: Needs,
    counted: bool,
) -> Result<(), Finding> {
    if needs.dead_writer {
        recorded.writer.kill();
    }
    // A store that follows an absolute path must not find the uncrashed files there.
    recorded.scratch.clear()?;
    let shareable = if needs.original_path { 0 } else { sample.count };
    workers::try_each(cx, shareable, sample.states, |cx, state| {
        if counted && cx.store.state::<Experience>().judged.locked().insert(state.content_hash()) {
            cx.run.crash_states.fetch_add(1, Ordering::Relaxed);
        }
        check_quickly(cx, recorded, &state, needs)
    })
}

/// Each state gets a path of its own if it can, or a cache that is keyed by path could hide a loss.
fn check_quickly(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    needs: Needs,
) -> Result<(), Finding> {
    let at = needs.original_path.then_some(&recorded.scratch);
    check(cx, recorded, state, &cx.reach()?, at, needs.patience(cx))
}

fn check(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    reach: &Reach,
    at: Option<&Arc<Scratch>>,
    patience: Duration,
) -> Result<(), Finding> {
    let stage = recorded.stage_of(state);
    let attempt = |retry: Option<&str>| {
        let Start { scratch, known, history } = rebuild(cx, recorded, state, at)?;
        let mut link = Link::new(cx, reach.clone(), scratch, history);
        link.patience = patience;
        let mut driver = Driver::new(link, known);
        driver.link.connect()?;
        driver.audit()?;
        retry.map_or(Ok(()), |step| driver.steps(step))?;
        carry_on(&mut driver, &recorded.sessions)
    };
    // Sending the step again could clean up what other work trips over, so both are tried.
    let verdict = attempt(None)
        .and_then(|()| stage.retry.as_deref().map_or(Ok(()), |step| attempt(Some(step))));
    verdict.map_err(|stop| match stop {
        Stop::Fail(_) => Finding {
            stop: explain::crash(stop, recorded, state),
            crash: Some((Box::new(state.clone()), stage.step)),
        },
        _ => stop.into(),
    })
}

/// Builds the state at this place, or at a new one.
pub(super) fn rebuild(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    at: Option<&Arc<Scratch>>,
) -> Verdict<Start> {
    let scratch = at.cloned().map_or_else(|| cx.fast_scratch(Depth::Shallow), Ok)?;
    // Or this would make the folder again, just after an interrupt has removed it.
    halt_if_interrupted();
    state.build(&scratch.place.dir)?;
    let mut known = recorded.stage_of(state).known.clone();
    known.model.recovered();
    Ok(Start { scratch, known, history: explain::history(recorded, state) })
}

/// Each session can be written to, and all that is there outlasts another reopen.
pub(super) fn carry_on(driver: &mut Driver, sessions: &[String]) -> Verdict {
    for session in sessions {
        if driver.can(Capability::Lifecycle) && !driver.known.model.exists(session) {
            driver.steps(format!("create {session}"))?;
        }
        driver.steps(format!("commit {session} next"))?;
    }
    driver.reconnect()?;
    driver.audit()
}

impl Finding {
    pub fn is_failure(&self) -> bool {
        matches!(self.stop, Stop::Fail(_))
    }

    /// Whether each repeat would take the whole time limit.
    pub fn is_hang(&self) -> bool {
        self.stop.breakdown() == Some(Breakdown::TimedOut)
    }
}
