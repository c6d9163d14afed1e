//! The syncs that a store lacks: the fewest with which its power losses do no harm.

use sessionproof_faults::{CrashState, Event, Exposure, Fate, Recording, SyncGap};

use crate::Capability;
use crate::engine::calls::{brief, call_at, is_mark, kind_of_file, named, site};
use crate::engine::plan::Sampling;
use crate::engine::trials::{Failing, Trials};
use crate::harness::Verdict;
use crate::layer::Call;
use crate::report::Diagnosis;
use crate::text::counted;

/// The gaps that one more line in the store would close.
struct MissingSync {
    gaps: Vec<SyncGap>,
    /// Tells it from the others: the cause, and the line or else the kind of file.
    site: (String, String),
}

pub(in crate::engine) struct Analysis {
    pub explained: Vec<(Failing, Diagnosis)>,
    /// What fails with every sync in place.
    pub unexplained: Vec<Failing>,
}

/// `failing` are the chosen states that fail.
pub(in crate::engine) fn analyse(
    trials: &mut Trials,
    sampling: Sampling,
    failing: Vec<Failing>,
) -> Verdict<Analysis> {
    let recording = trials.recorded.recording.clone();
    let mut syncs = candidates(trials, &failing);
    if syncs.is_empty() {
        return Ok(Analysis { explained: Vec::new(), unexplained: failing });
    }
    let with = |syncs: &[MissingSync]| {
        recording.with_syncs(syncs.iter().flat_map(|it| it.gaps.iter().copied()))
    };
    let states = trials.states_of(with(&syncs), sampling);
    let is_cure = trials.failing(states)?.is_empty();
    let mut witnesses = Vec::new();
    while witnesses.len() < syncs.len() {
        let whole = with(&syncs);
        let sync = syncs.remove(witnesses.len());
        let mut states = trials.states_of(with(&syncs), sampling);
        states.retain(|it| sync.is_missed_in(it) && (is_cure || is_otherwise_whole(it, &whole)));
        let mut needing = Vec::new();
        for failing in trials.failing(states)? {
            needing.extend((!trials.is_fatal(failing.state.point())?).then_some(failing));
        }
        if let Some(witness) = needing.into_iter().min_by_key(Failing::rank) {
            syncs.insert(witnesses.len(), sync);
            witnesses.push(witness);
        }
    }
    let states = trials.states_of(with(&syncs), sampling);
    let (tried, unexplained) = (counted(states.len(), "crash state"), trials.failing(states)?);
    let proof = match (unexplained.is_empty(), syncs.len()) {
        (true, 1) => format!("With that sync, all {tried} pass."),
        (true, all) => format!("With that sync and {} more, all {tried} pass.", all - 1),
        (false, _) => "With that sync, this crash does no harm. Others still do.".to_owned(),
    };
    let explain = |(witness, sync): (Failing, &MissingSync)| {
        let gap = sync.gaps.iter().rfind(|gap| is_missed(gap, &witness.state))?;
        Some((witness, describe(recording.events(), gap)?.proved_by(&proof)))
    };
    let explained = witnesses.into_iter().zip(&syncs).filter_map(explain).collect();
    Ok(Analysis { explained, unexplained })
}

/// Those that some failing state misses. Where either of two would do, the later one is kept.
fn candidates(trials: &Trials, failing: &[Failing]) -> Vec<MissingSync> {
    let Some(model) = failing.iter().find_map(|it| it.state.power_loss()) else {
        return Vec::new();
    };
    let (recording, buffers) = (&trials.recorded.recording, trials.cx.can(Capability::Flush));
    let acknowledges = |mark: u64| {
        let stage = &trials.recorded.stages[mark as usize];
        let is_barrier = matches!(stage.request.call(), Some(Call::Flush {} | Call::Disconnect {}));
        stage.is_acknowledged() && (!buffers || is_barrier)
    };
    let mut syncs: Vec<MissingSync> = Vec::new();
    for gap in recording.sync_gaps(model, acknowledges) {
        let Some(Diagnosis { id, location, .. }) = describe(recording.events(), &gap) else {
            continue;
        };
        let file = call_at(recording.events(), gap.change).map(|it| kind_of_file(it.path()));
        let site = (id, location.or(file).unwrap_or_default());
        match syncs.iter_mut().find(|it| it.site == site) {
            Some(sync) => sync.gaps.push(gap),
            None => syncs.push(MissingSync { gaps: vec![gap], site }),
        }
    }
    syncs.retain(|sync| failing.iter().any(|it| sync.is_missed_in(&it.state)));
    syncs.sort_by_key(|sync| sync.gaps[0].exposure != Exposure::Overtaken);
    syncs
}

impl MissingSync {
    fn is_missed_in(&self, state: &CrashState) -> bool {
        self.gaps.iter().any(|gap| is_missed(gap, state))
    }
}

/// Whether the state lacks a change that the sync would have covered by then.
pub(crate) fn is_missed(gap: &SyncGap, state: &CrashState) -> bool {
    gap.before < state.point()
        && state.unsynced().iter().any(|it| it.event == gap.change && it.fate != Fate::Kept)
}

/// Whether the state lacks nothing that is still at risk in the `synced` recording.
fn is_otherwise_whole(state: &CrashState, synced: &Recording) -> bool {
    state.power_loss().is_some_and(|model| {
        let at_risk = synced.after_power_loss(state.point(), model);
        let mut harmed = state.unsynced().iter().filter(|it| it.fate != Fate::Kept);
        harmed.all(|change| at_risk.unsynced().iter().all(|it| it.event != change.event))
    })
}

pub(crate) fn describe(events: &[Event], gap: &SyncGap) -> Option<Diagnosis> {
    let change = call_at(events, gap.change)?;
    let last = call_at(events, gap.before - 1).unwrap_or(change);
    let path = change.target().unwrap_or(change.path());
    let subject = match path.parent().filter(|it| !it.as_os_str().is_empty()) {
        _ if !gap.is_name => brief(path),
        Some(folder) => format!("the folder {}", brief(folder)),
        None => "the store's folder".to_owned(),
    };
    let after = format!("fsync {subject} after {}", named(last));
    let unawaited = gap.covered_by.and_then(|at| call_at(events, at));
    let diagnosis = match (gap.exposure, unawaited.filter(|it| it.was_outrun_by_a_reply())) {
        (Exposure::Renamed, _) => {
            let rename = call_at(events, gap.before)?;
            let title = "A draft is renamed before its data is synced.";
            let before = rename.location().map_or("it is renamed", |location| location);
            let fix = format!("fsync {} before {before}.", brief(rename.path()));
            Diagnosis::new("renamed-before-sync", title, fix).at(rename.location(), site(rename))
        }
        // Only the calls of a process that was killed come before the first mark.
        _ if !events[..gap.change].iter().any(is_mark) => {
            let title = "What a killed process left unsynced is taken to be durable.";
            let fix = format!("fsync {subject} before relying on what is found there.");
            Diagnosis::new("inherited-unsynced", title, fix)
        }
        (Exposure::Acknowledged, Some(sync)) => {
            let title = "A request is acknowledged before its sync has returned.";
            let fix = format!("wait for {} before answering.", named(sync));
            Diagnosis::new("sync-not-awaited", title, fix).at(sync.location(), site(sync))
        }
        (Exposure::Acknowledged, None) if gap.is_name => {
            let title = "A folder is not synced after a name in it changes.";
            Diagnosis::new("folder-not-synced", title, format!("{after}."))
                .at(last.location(), site(last))
        }
        (Exposure::Acknowledged, None) => {
            let title = "A write is acknowledged before it is synced.";
            let fix = format!("{after}, before answering.");
            Diagnosis::new("write-not-synced", title, fix).at(last.location(), site(last))
        }
        _ => {
            let title = "A change is not synced before the next one, which depends on it.";
            let fix = format!("{after}, before the next change.");
            Diagnosis::new("sync-too-late", title, fix).at(last.location(), site(last))
        }
    };
    Some(diagnosis)
}
