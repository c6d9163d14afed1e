//! What repeated crashes leave in the folder.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use sessionproof_faults::{CrashState, Crashes};

use super::workloads::TWO_SESSIONS;
use crate::engine::{Act, Crashed, Executor, Origin, Plan, Recorded, Step, carry_on, recording_of};
use crate::harness::{Context, Folder, Knowledge, Stop, Verdict};
use crate::history::History;
use crate::rules::age::grow_old;
use crate::text::counted;

const CRASHES: usize = 8;

/// `{n}` is the number of the crash.
const WORK: [&str; 4] = ["commit s1 r{n}", "create s2", "fork s1 s2", "import s1 r{n}"];

/// A folder after repeated crashes and a clean run.
struct Aftermath {
    names: BTreeSet<std::path::PathBuf>,
    /// About how many names its data needs.
    needed: usize,
    history: History,
}

pub(super) fn litter(cx: &Context) -> Verdict {
    let mut crashes = 0;
    for work in WORK {
        let Aftermath { names, needed, history } = match crash_repeatedly(cx, work) {
            Ok(Some(aftermath)) => aftermath,
            Ok(None) => continue,
            // A step that the claims do not cover makes no file call.
            Err(stop) if stop.is_not_measured() && work != WORK[0] => continue,
            Err(Stop::Fail(_)) => {
                return Err(Stop::unexercised("the store does not recover from its crashes"));
            }
            Err(stop) => return Err(stop),
        };
        if names.len() >= needed + CRASHES / 2 {
            let shown: String =
                names.iter().take(CRASHES * 2).map(|it| format!("\n  {}", it.display())).collect();
            return Err(history.fail("drafts-pile-up", format!(
                "After {CRASHES} crashes and a clean run, the folder holds {}, and its data needs about {needed}:{shown}",
                counted(names.len(), "name"),
            )));
        }
        crashes += CRASHES;
    }
    cx.run.remark(match crashes {
        0 => "no crash point leaves a temporary file".to_owned(),
        _ => format!("{crashes} crashes"),
    });
    Ok(())
}

/// None if a crash in this work leaves no temporary file.
fn crash_repeatedly(cx: &Context, work: &str) -> Verdict<Option<Aftermath>> {
    let record = |setup, crash: usize, origin: Option<Origin>| {
        let mut plan = Plan::recorded(cx.claims(), setup, &work.replace("{n}", &crash.to_string()));
        if let Some(origin) = origin {
            plan.steps.insert(2, Step { judged: false, ..Act::Audit.into() });
            plan.origin = origin;
        }
        recording_of(cx, &plan).map(Arc::new)
    };
    let mut recorded = record(TWO_SESSIONS, 0, None)?;
    let names_at = |point| recorded.recording.after_process_crash(point).paths().count();
    let (names_before, names_after) = (names_at(0), names_at(recorded.recording.end()));
    let (rows_before, place) = (rows(&recorded.stages[0].known), recorded.scratch.clone());
    let after = |recorded: &Arc<Recorded>| {
        let state = with_most_drafts(recorded)?;
        Some(Origin::Crash(Crashed { is_in_place: true, ..Crashed::new(recorded, state) }))
    };
    for crash in 1..CRASHES {
        let Some(origin) = after(&recorded) else { return Ok(None) };
        recorded = record("", crash, Some(origin))?;
    }
    let Some(origin) = after(&recorded) else { return Ok(None) };
    (recorded.kill_writer)();
    let mut executor = Executor::after(cx, &Plan::new(origin, Vec::new()))?;
    executor.driver.link.patience = cx.run.settings.timeout;
    // A store may sweep only what is too old to be another writer's.
    if !cx.can(crate::Capability::Retention) {
        grow_old(&place.place.dir)?;
    }
    executor.run("connect; audit")?;
    let completed = rows(&executor.driver.known).saturating_sub(rows_before);
    executor.run(format!("{}; disconnect", carry_on(["s1"])))?;
    // The closing commit may add a file too.
    let needed = names_before + completed * names_after.saturating_sub(names_before) + 1;
    let names = Folder::names(&place.place.dir, Path::new(""))?;
    Ok(Some(Aftermath { names, needed, history: executor.driver.link.history.clone() }))
}

/// A measure of the data, which grows by one when a step of [`WORK`] adds to it.
fn rows(known: &Knowledge) -> usize {
    let model = &known.model;
    model.sessions().filter(|id| model.exists(id)).count() + model.entry_ids("s1").count()
}

/// The earliest crash in the work that leaves the most names of which a clean run leaves no trace.
fn with_most_drafts(recorded: &Recorded) -> Option<CrashState> {
    let recording = &recorded.recording;
    let end = recording.after_process_crash(recording.end());
    let lasting: BTreeSet<_> = end.paths().collect();
    let drafts = |state: &CrashState| state.paths().filter(|it| !lasting.contains(it)).count();
    let in_work =
        |state: &CrashState| recorded.stage_of(state).judged && state.unsynced().is_empty();
    let states = recording.states(Crashes::process().samples(0)).filter(in_work);
    states.filter(|it| drafts(it) > 0).min_by_key(|it| Reverse(drafts(it)))
}
