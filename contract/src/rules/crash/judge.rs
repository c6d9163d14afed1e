//! Judging crash states. They are first opened by a process that stays up, which is fast. A state
//! that fails is then opened by a new process at the original path, as after a real restart.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof_faults::CrashState;

use super::record::Start;
use super::recorded::Recorded;
use super::sample::Sample;
use super::storage::storage;
use super::{explain, workers};
use crate::harness::{Context, Driver, Reach, Scratch, Stop, Verdict};
use crate::report::{Diagnosis, Harm};
use crate::store::Breakdown;
use crate::sync::Locked;
use crate::{Capability, Durability, ErrorKind};

/// How long a quick check retries `busy`. A lock file that holds the id of the recorded process
/// stays locked for as long as that process lives.
const QUICK_PATIENCE: Duration = Duration::from_millis(500);

/// One for each of the [`Precautions`], one for a lock that was slow to come free, and a last one.
const MOST_PASSES: usize = 4;

/// What the crash rules remember about one store, from rule to rule.
#[derive(Default)]
struct CrashMemo {
    precautions: Mutex<Precautions>,
    /// The contents of every state that was judged, so that each counts once.
    judged: Mutex<HashSet<u128>>,
}

/// Optimisations that must be switched off for this store.
#[derive(Clone, Copy, Default)]
pub(super) struct Precautions {
    /// It records absolute paths, so a copy elsewhere does not work.
    pub original_path: bool,
    /// It checks whether the holder of its lock is alive, so the recorded process must be ended first.
    pub dead_writer: bool,
}

impl Precautions {
    pub fn at_the_original_path(self) -> Self {
        Self { original_path: true, ..self }
    }

    pub fn patience(self, cx: &Context) -> Duration {
        let timeout = cx.run.settings.timeout;
        if self.dead_writer { timeout } else { timeout.min(QUICK_PATIENCE) }
    }
}

/// A way to end a rule, and the crash state that led to it, if one did.
pub(super) struct Finding {
    pub stop: Stop,
    pub crash: Option<Box<CrashState>>,
}

impl From<Stop> for Finding {
    fn from(stop: Stop) -> Self {
        Self { stop, crash: None }
    }
}

pub(super) fn precautions(cx: &Context) -> Precautions {
    *cx.store.state::<CrashMemo>().precautions.locked()
}

/// Judges the states. A failure counts only if a new process at the original path repeats it.
pub(super) fn judge<'r>(
    cx: &Context,
    recorded: &'r Recorded,
    states: impl Fn() -> Sample<'r>,
) -> Result<(), Finding> {
    for _ in 0..MOST_PASSES {
        let precautions = precautions(cx);
        let Err(finding) = judge_quickly(cx, recorded, states(), precautions) else {
            return Ok(());
        };
        let Some(state) = &finding.crash else { return Err(finding) };
        let left_the_copy =
            !precautions.original_path && !storage(cx).is_empty(&recorded.scratch)?;
        let repeats =
            !finding.is_hang() && check_quickly(cx, recorded, state, precautions).is_err();
        (recorded.kill_writer)();
        let fresh = Reach::Process(cx.new_process()?);
        check(cx, recorded, state, &fresh, Some(&recorded.scratch), cx.run.settings.timeout)?;
        if !repeats && !left_the_copy {
            // Only a short wait for a lock is the harness's own doing.
            if !finding.is_busy() || precautions.dead_writer {
                return Err(Finding { stop: finding.stop.intermittent(), ..finding });
            }
        } else {
            let without_writer = Precautions { dead_writer: true, ..precautions };
            if !precautions.dead_writer
                && check_quickly(cx, recorded, state, without_writer).is_ok()
            {
                cx.store.state::<CrashMemo>().precautions.locked().dead_writer = true;
            } else {
                cx.store.state::<CrashMemo>().precautions.locked().original_path = true;
            }
        }
    }
    let reason = "crash states fail in a process that has opened others, but not in a new one";
    Err(Stop::unexercised(reason).into())
}

/// Judges the states in a process that stays up. A failure is not yet confirmed.
fn judge_quickly(
    cx: &Context,
    recorded: &Recorded,
    sample: Sample,
    precautions: Precautions,
) -> Result<(), Finding> {
    prepare(cx, recorded, precautions)?;
    let shareable = if precautions.original_path { 0 } else { sample.count };
    workers::try_each(cx, shareable, sample.states, |cx, state| {
        if cx.store.state::<CrashMemo>().judged.locked().insert(state.content_hash()) {
            cx.run.crash_states.fetch_add(1, Ordering::Relaxed);
        }
        check_quickly(cx, recorded, &state, precautions)
    })
}

/// Comes before any quick check of a recording's states.
pub(super) fn prepare(cx: &Context, recorded: &Recorded, precautions: Precautions) -> Verdict {
    if precautions.dead_writer {
        (recorded.kill_writer)();
    }
    // A store that follows an absolute path must not find the uncrashed files there.
    storage(cx).erase(&recorded.scratch)
}

/// Each state gets a path of its own if it can, or a cache that is keyed by path could hide a loss.
pub(super) fn check_quickly(
    cx: &Context,
    recorded: &Recorded,
    state: &CrashState,
    precautions: Precautions,
) -> Result<(), Finding> {
    let at = precautions.original_path.then_some(&recorded.scratch);
    check(cx, recorded, state, &cx.reach()?, at, precautions.patience(cx))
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
        let mut driver = rebuild(cx, recorded, state, at)?.driver(cx, reach.clone(), patience);
        driver.link.connect()?;
        driver.audit()?;
        retry.map_or(Ok(()), |step| driver.steps(step))?;
        carry_on(&mut driver, &recorded.sessions)
    };
    // A repeat of the interrupted step may remove a leftover that would break other work, so the
    // state is judged both with that repeat and without it.
    let verdict = attempt(None)
        .and_then(|()| stage.retry.as_deref().map_or(Ok(()), |step| attempt(Some(step))));
    verdict.map_err(|stop| match stop {
        Stop::Fail(_) => Finding {
            stop: explain::crash(stop, recorded, state),
            crash: Some(Box::new(state.clone())),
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
    let scratch =
        at.cloned().map_or_else(|| storage(cx).place_for_a_state(cx, &recorded.scratch), Ok)?;
    storage(cx).restore(state, &scratch)?;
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

    pub fn is_intermittent(&self) -> bool {
        matches!(&self.stop, Stop::Fail(failure) if failure.intermittent)
    }

    pub fn is_busy(&self) -> bool {
        let Stop::Fail(failure) = &self.stop else { return false };
        failure.evidence.history.last().is_some_and(|it| it.outcome == ErrorKind::Busy.name())
    }

    pub fn harm(&self) -> Harm {
        self.stop.failure().map(|it| it.evidence.harm).unwrap_or_default()
    }

    pub fn survival_tested(&self) -> Option<Durability> {
        self.stop.failure()?.survival_tested
    }

    pub fn suspicion(&self) -> Option<Diagnosis> {
        self.stop.failure()?.suspicion.clone()
    }

    /// Whether it is no failure, or one that takes long to repeat.
    pub fn is_costly(&self) -> bool {
        !self.is_failure() || self.is_hang() || self.is_busy()
    }

    /// Whether each repeat would take the whole time limit.
    pub fn is_hang(&self) -> bool {
        self.stop.breakdown() == Some(Breakdown::TimedOut)
    }
}
