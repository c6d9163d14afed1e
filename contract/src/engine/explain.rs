//! A crash, in words.

use sessionproof_faults::{Call, CallKind, CrashState, Event, Fate, Unsynced};

use super::calls::label;
use super::recorded::{Recorded, Stage};
use crate::harness::{Failure, Stop};
use crate::history::{FaultKind, History, Outcome, Request, Wrong};
use crate::report::{Harm, Moment, MomentKind};
use crate::spec::word;
use crate::text::{counted, shortened};

const MOST_MOMENTS: usize = 30;
const MOST_UNSYNCED: usize = 6;

/// The steps up to the crash.
pub(super) fn history(recorded: &Recorded, state: &CrashState) -> History {
    let stage = recorded.stage_of(state);
    let history = recorded.history.up_to(stage.happened);
    if stage.outcome.is_none() {
        history.request(&stage.text, stage.request.clone(), Outcome::CutShort);
    }
    let kind = if state.power_loss().is_some() { FaultKind::PowerLoss } else { FaultKind::Crash };
    history.fault(kind, format!("{}; connected from another process", cause(recorded, state)));
    history.start_the_transcript_again();
    history
}

fn cause(recorded: &Recorded, state: &CrashState) -> String {
    let stage = recorded.stage_of(state);
    match state.power_loss() {
        Some(model) => format!("power failed (disk model {model})"),
        None if recorded.server_budget.is_some() => "the server died".to_owned(),
        None if stage.request.is_disconnect() && stage.outcome.is_some() => {
            "the process ended".to_owned()
        }
        None => "the process died".to_owned(),
    }
}

/// Adds the crash point, what was not synced there, and the timeline.
pub(super) fn crash(stop: Stop, recorded: &Recorded, state: &CrashState) -> Stop {
    let events = recorded.recording.events();
    let fault = injected(&events[..state.point()]);
    let (harm, loss) = stop.failure().map(|it| loss(it, recorded, state)).unzip();
    let lines = [
        Vec::from_iter(loss.flatten()),
        fault,
        dropped_pages(recorded, state),
        crash_point("Crash point", recorded, state),
    ]
    .concat();

    let cut_write = state.unsynced().iter().any(|change| change.event == state.point());
    let mut timeline = timeline(
        &events[..state.point() + usize::from(cut_write)],
        &recorded.stages,
        state.unsynced(),
    );
    let label = match events.get(state.point()) {
        Some(Event::Call(next)) if !cut_write => {
            format!("{}, before {}", cause(recorded, state), label(next))
        }
        _ => cause(recorded, state),
    };
    timeline.push(Moment { kind: MomentKind::Cut, label, lost: false, location: None });
    let survival_tested = match state.power_loss() {
        Some(_) => Some(crate::Durability::Power),
        None => (state.point() < events.len()).then_some(crate::Durability::Process),
    };
    let stop = stop.amend(|failure| failure.survival_tested = survival_tested);
    stop.explained(lines.join("\n")).amend(|Failure { evidence, .. }| {
        (evidence.timeline, evidence.harm) = (timeline, harm.unwrap_or_default());
    })
}

/// The acknowledged entries that the last step shows to be gone, or out of reach.
fn loss(failure: &Failure, recorded: &Recorded, state: &CrashState) -> (Harm, Option<String>) {
    let [at_first, now] = [&recorded.stages[0], recorded.stage_of(state)].map(|stage| {
        let mut model = stage.known.model.clone();
        model.recovered();
        model
    });
    let (title, sessions) = match failure.last_step().map(|it| (&it.request, it.request.call())) {
        Some((_, Some(crate::layer::Call::Entries { session }))) => ("Lost", vec![&**session]),
        Some((Request::Connect, _)) => ("Out of reach", now.sessions().collect()),
        _ => return (Harm::Other, None),
    };
    let has_no_rows = matches!(failure.wrong, Wrong::Error(_) | Wrong::NoAnswer);
    let is_gone = |id: &str| has_no_rows || failure.rows.missing.contains(&word(id));
    let (mut harm, mut lost) = (Harm::Other, Vec::new());
    for session in sessions {
        for entry in now.certain_entries(session).filter(|it| is_gone(&it.id)) {
            let is_old = at_first.certain_entries(session).any(|it| it.id == entry.id);
            harm = harm.max(if is_old { Harm::LosesOldData } else { Harm::LosesNewData });
            lost.push(entry.id.as_str());
        }
    }
    let (verb, list) = (if lost.len() == 1 { "was" } else { "were" }, lost.join(", "));
    let sentence = format!("{title}: {}, which {verb} acknowledged.", shortened(&list, 80));
    (harm, (!lost.is_empty()).then_some(sentence))
}

/// Adds the fault and the timeline to a failure of the recorded process itself.
pub(super) fn wrong_answer(stop: Stop, recorded: &Recorded) -> Stop {
    let (events, stages) = (recorded.recording.events(), &recorded.stages);
    let stop = stop.explained(injected(events).concat());
    stop.amend(|failure| {
        failure.evidence.timeline = timeline(events, stages, &[]);
        // The script cannot make a file call fail.
        failure.evidence.exhibits.transcript = None;
    })
}

/// Adds what an earlier crash left, which the store was recovering from.
pub(super) fn earlier_crash(stop: Stop, recorded: &Recorded, state: &CrashState) -> Stop {
    stop.explained(crash_point("The first crash", recorded, state).join("\n"))
}

fn crash_point(title: &str, recorded: &Recorded, state: &CrashState) -> Vec<String> {
    let events = recorded.recording.events();
    let calls = |events: &[Event]| events.iter().filter(|it| matches!(it, Event::Call(_))).count();
    let (made, all) = (calls(&events[..state.point()]), calls(events));
    let point = format!(
        "{title}: {} after {made} of {}.",
        cause(recorded, state),
        counted(all, "file call")
    );
    [vec![point], unsynced(events, state.unsynced())].concat()
}

fn injected(events: &[Event]) -> Vec<String> {
    let struck = events.iter().filter_map(|event| match event {
        Event::Call(call) if call.injected().is_some() => Some(call),
        _ => None,
    });
    let mut calls: Vec<_> = struck.collect();
    calls.dedup_by_key(|call| (call.kind(), call.path()));
    let labels: Vec<_> = calls.into_iter().take(3).map(label).collect();
    labels.first().map(|_| format!("Fault: {}.", labels.join("; then "))).into_iter().collect()
}

/// Explains a state that lacks data although its last sync succeeded.
fn dropped_pages(recorded: &Recorded, state: &CrashState) -> Vec<String> {
    let differs = |model| {
        let synced = recorded.recording.after_power_loss(state.point(), model);
        synced.unsynced() == state.unsynced() && synced.content_hash() != state.content_hash()
    };
    let failed_sync = |call: &Call| call.injected().is_some() && call.kind() == CallKind::Sync;
    let text = "Linux drops a file's dirty pages when its sync fails, so the retry succeeded without them.";
    let applies =
        recorded.recording.calls().any(failed_sync) && state.power_loss().is_some_and(differs);
    applies.then(|| text.to_owned()).into_iter().collect()
}

/// What was lost or torn comes first.
pub(crate) fn unsynced(events: &[Event], changes: &[Unsynced]) -> Vec<String> {
    let mut changes = changes.to_vec();
    changes.sort_by_key(|change| change.fate == Fate::Kept);
    let line = |change: &Unsynced| format!("  {}: {}", label(&events[change.event]), change.fate);
    let title = changes.first().map(|_| "Not safely on the disk:".to_owned());
    let more = (changes.len() > MOST_UNSYNCED)
        .then(|| format!("  and {} more", changes.len() - MOST_UNSYNCED));
    title.into_iter().chain(changes.iter().take(MOST_UNSYNCED).map(line)).chain(more).collect()
}

/// The events as moments. Consecutive writes to one file are merged, and old moments are dropped.
fn timeline(events: &[Event], stages: &[Stage], unsynced: &[Unsynced]) -> Vec<Moment> {
    let is_lost = |index: usize| {
        unsynced.iter().any(|change| change.event == index && change.fate != Fate::Kept)
    };
    let indexed: Vec<_> =
        events.iter().enumerate().map(|(index, event)| (event, is_lost(index))).collect();
    let runs = indexed.chunk_by(|one, next| match (one.0, next.0) {
        (Event::Call(a), Event::Call(b)) => {
            [a, b].map(kind) == [MomentKind::Write; 2]
                && (a.kind(), a.path(), one.1) == (b.kind(), b.path(), next.1)
        }
        _ => false,
    });
    let mut moments = Vec::new();
    for run in runs {
        let (event, lost) = run[0];
        let (kind, label) = match event {
            Event::Mark(mark) => match &stages[*mark as usize] {
                Stage { effect: Some(effect), .. } => (MomentKind::Request, effect.to_string()),
                Stage { text, outcome: None, .. } => {
                    (MomentKind::Request, shortened(text, crate::text::STEP_WIDTH))
                }
                Stage { outcome: Some(outcome), .. } => (MomentKind::Ack, outcome.to_string()),
            },
            Event::Call(call) if call.kind() == CallKind::Read && call.injected().is_none() => {
                continue;
            }
            Event::Call(call) if run.len() > 1 => {
                (kind(call), format!("{}, and {} more", label(call), run.len() - 1))
            }
            Event::Call(call) => (kind(call), label(call)),
            _ => continue,
        };
        let location = if let Event::Call(call) = event { call.location() } else { None };
        moments.push(Moment { kind, label, lost, location: location.map(str::to_owned) });
    }
    // The injected fault and the lost changes explain the failure, so they are dropped last.
    while moments.len() > MOST_MOMENTS {
        let earlier = &moments[..moments.len() - MOST_MOMENTS / 2];
        moments.remove(
            earlier.iter().position(|it| !it.lost && it.kind != MomentKind::Fault).unwrap_or(1),
        );
    }
    moments
}

fn kind(call: &Call) -> MomentKind {
    match call.kind() {
        _ if call.injected().is_some() => MomentKind::Fault,
        CallKind::Write | CallKind::Truncate | CallKind::Attributes => MomentKind::Write,
        CallKind::Sync => MomentKind::Sync,
        _ => MomentKind::Name,
    }
}
