//! Which of a recording's crash states to try, within a budget.

use std::collections::{BTreeSet, HashMap, HashSet};

use sessionproof_faults::{CallKind, CrashState, Crashes, DiskModel, Event, Fate};

use super::plan::{Reach, Sampling};
use super::recorded::{Recorded, Stage};
use super::storage::Budget;
use crate::Durability;
use crate::harness::Context;

/// How many states of one crash point of a server a random one is taken from.
const CANDIDATES: usize = 6;
/// For [`Reach::Stretches`]: a step with more crash points than this gets so many, of so many points.
const MOST_POINTS: usize = 1_000;
const STRETCHES: usize = 8;
const STRETCH: usize = 6;
/// Random states come from at most so many crash points, or from eight for each state.
const RANDOM_POINTS: usize = 200;
/// Of the acknowledgements that follow a fault, the power fails after so many that leave
/// something unsynced, and after as many that do not.
const MOST_ACKNOWLEDGEMENTS: usize = 8;

/// A state is its contents and its stage: after an acknowledgement, more is due of the same bytes.
pub(super) type Key = (Option<u64>, u128);

/// States to judge, in order of crash point. They are made one at a time, since they can be large.
pub(crate) struct Sample<'r> {
    pub count: usize,
    pub states: Box<dyn Iterator<Item = CrashState> + Send + 'r>,
}

impl From<Vec<CrashState>> for Sample<'_> {
    fn from(states: Vec<CrashState>) -> Self {
        Self { count: states.len(), states: Box::new(states.into_iter()) }
    }
}

pub(crate) fn sample<'r>(cx: &Context, recorded: &'r Recorded, sampling: Sampling) -> Sample<'r> {
    let Sampling::Sweep { power, seed, quota, reach } = sampling else {
        let is_wanted = matches!(sampling, Sampling::AfterAFault);
        return if is_wanted { after_a_fault(cx, recorded) } else { Vec::new() }.into();
    };
    let power = power.then(|| Crashes::power(cx.run.settings.disk_model.simulated()));
    match recorded.server_budget {
        Some(budget) => of_a_server(recorded, budget, power, seed, quota),
        None => sweep(recorded, power, seed, quota, reach),
    }
}

/// About `quota` states of the judged steps. All the [essential](is_essential) ones come first, then
/// the disk model's other worst cases. At least a quarter of the quota goes to random states.
fn sweep(
    recorded: &Recorded,
    power: Option<Crashes>,
    seed: u64,
    quota: usize,
    reach: Reach,
) -> Sample<'_> {
    let crashes = power.unwrap_or_else(Crashes::process).seed(seed);
    let mut rng = fastrand::Rng::with_seed(seed);
    let points = crash_points(recorded, reach);
    let (mut essential, mut extremes) = (Vec::new(), Vec::new());
    for state in candidates(recorded, crashes.samples(0), points.clone()) {
        if is_essential(recorded, &state, power.is_some()) {
            essential.push((key(&state), state.point()));
        } else {
            extremes.push((key(&state), state.point()));
        }
    }
    let known: HashSet<Key> = essential.iter().chain(&extremes).map(|(key, _)| *key).collect();
    let most = if reach == Reach::Every { usize::MAX } else { quota };
    let mut chosen: HashMap<Key, usize> = spread(essential, most).collect();
    rng.shuffle(&mut extremes);
    extremes.truncate((quota * 3 / 4).saturating_sub(chosen.len()).max(quota / 4));
    chosen.extend(extremes);

    let wanted = quota.saturating_sub(chosen.len()).max(quota / 4);
    let points = match RANDOM_POINTS.max(wanted * 8) {
        most if points.len() > most => rng.choose_multiple(points, most).into_iter().collect(),
        _ => points,
    };
    let (mut samples, mut random) = (0, Vec::new());
    while random.len() < wanted && samples < wanted * 4 {
        // Aims a little high, since each try finds fewer new states than the last.
        samples = (samples * wanted * 3 / 2)
            .checked_div(random.len())
            .unwrap_or(samples * 4)
            .clamp(samples + 2, wanted * 4 + 2);
        let mut seen = known.clone();
        random = candidates(recorded, crashes.samples(samples), points.clone())
            .filter(|state| seen.insert(key(state)))
            .map(|state| ((key(&state), state.point()), is_cut(&state)))
            .collect();
    }
    rng.shuffle(&mut random);
    // The rules for process crashes try the cut writes, so here they only fill what is left.
    random.sort_by_key(|(_, cut)| *cut);
    chosen.extend(random.into_iter().take(wanted).map(|(state, _)| state));

    let count = chosen.len();
    let states = candidates(recorded, crashes.samples(samples), chosen.values().copied().collect())
        .filter(move |state| chosen.remove(&key(state)).is_some());
    Sample { count, states: Box::new(states) }
}

/// Those of the judged steps.
fn crash_points(recorded: &Recorded, reach: Reach) -> BTreeSet<usize> {
    let spans = recorded.spans().filter(|(stage, _)| stage.judged);
    let most = if reach == Reach::Stretches { MOST_POINTS } else { usize::MAX };
    let stretches = spans.flat_map(|(_, points)| match points.len() > most {
        true => spread(points.collect(), STRETCHES).map(|point| point..point + STRETCH).collect(),
        false => vec![points],
    });
    stretches.flatten().collect()
}

fn candidates(
    recorded: &Recorded,
    crashes: Crashes,
    points: BTreeSet<usize>,
) -> impl Iterator<Item = CrashState> + Send {
    // A step that has done nothing yet leaves what the step before it left.
    let has_begun = |stage: &Stage| {
        stage.outcome.is_none() && stage.effect.is_none() && stage.step > recorded.stages[0].step
    };
    let idle: HashSet<_> =
        recorded.spans().filter(|(stage, _)| has_begun(stage)).map(|(_, it)| it.start).collect();
    let mut states = recorded.recording.states(crashes.starting_at(*points.first().unwrap_or(&0)));
    let next = move || loop {
        let state = states.next()?;
        match *points.range(state.point()..).next()? {
            later if later > state.point() => states.skip_to(later),
            _ => return Some(state),
        }
    };
    std::iter::from_fn(next).filter(move |it| !idle.contains(&it.point()) || is_cut(it))
}

pub(super) fn key(state: &CrashState) -> Key {
    (state.marks().next_back(), state.content_hash())
}

pub(crate) fn is_cut(state: &CrashState) -> bool {
    state.power_loss().is_none() && !state.unsynced().is_empty()
}

/// A process may die between any two calls. A power loss does most harm after the last of a run of
/// writes, and at an acknowledgement.
fn is_essential(recorded: &Recorded, state: &CrashState, power: bool) -> bool {
    let next = recorded.recording.events().get(state.point());
    let amid_writes = matches!(next, Some(Event::Call(call)) if call.kind() == CallKind::Write);
    !(is_cut(state) || (power && amid_writes))
}

/// At most `count` of the items, at even distances.
pub(crate) fn spread<T>(items: Vec<T>, count: usize) -> impl Iterator<Item = T> {
    let stride = items.len().div_ceil(count).max(1);
    items.into_iter().skip(stride / 2).step_by(stride)
}

/// The states that are judged after a failed call. Which they are depends on the claimed durability.
fn after_a_fault(cx: &Context, recorded: &Recorded) -> Vec<CrashState> {
    let (recording, durability) = (&recorded.recording, cx.claims().durability);
    let (fault, model) =
        (recorded.first_fault().unwrap_or(0), disk_model_after_a_fault(cx, recorded));
    let answers: Vec<_> = (recorded.spans())
        .filter(|(stage, points)| stage.outcome.is_some() && points.start > fault)
        .map(|(stage, points)| (stage.is_acknowledged(), points.start))
        .collect();
    let before_disconnect = answers.iter().rev().nth(1).map(|(_, point)| *point);
    let first_answer = answers.first().map(|(_, point)| *point);
    // With the store still connected, the end of the recording is a crash like any other.
    let is_closed = recorded.stages.last().is_some_and(|it| it.request.is_disconnect());
    let mut states = Vec::new();
    if is_closed || durability >= Durability::Process {
        states.push(recording.after_process_crash(recording.end()));
    }
    if durability >= Durability::Process {
        let points = before_disconnect.into_iter().chain(first_answer);
        states.extend(points.map(|point| recording.after_process_crash(point)));
    }
    if durability >= Durability::Power {
        let lose_power = |point| recording.after_power_loss(point, model);
        let acknowledged =
            answers.iter().filter(|(is_ok, _)| *is_ok).map(|(_, it)| lose_power(*it));
        let (whole, harmed) = acknowledged.partition(|it: &CrashState| it.unsynced().is_empty());
        for alike in [harmed, whole] {
            states.extend(spread(without_repeats(alike), MOST_ACKNOWLEDGEMENTS));
        }
        states.extend(first_answer.into_iter().chain([recording.end()]).map(lose_power));
        // A store that reports the error may go on to sync the file later, as sound stores do. One
        // that acknowledges this very request has trusted a retry.
        if let Some((true, point)) = answers.first() {
            states
                .push(recording.with_failed_syncs_dropping_pages().after_power_loss(*point, model));
        }
    }
    let mut states = without_repeats(states);
    if cx.run.settings.thorough && durability >= Durability::Process {
        let (power, seed) = (
            (durability >= Durability::Power).then(|| Crashes::power(model)),
            cx.run.rng().u64(..),
        );
        let later: Vec<_> = sweep(recorded, power, seed, 16, Reach::Every)
            .states
            .filter(|it| it.point() > fault)
            .collect();
        states.extend(fastrand::Rng::with_seed(seed ^ fault as u64).choose_multiple(later, 8));
    }
    states
}

/// Of states with the same bytes it keeps the latest, of which the most is due.
fn without_repeats(mut states: Vec<CrashState>) -> Vec<CrashState> {
    let mut seen = HashSet::new();
    states.sort_by_key(|it| (std::cmp::Reverse(it.point()), it.power_loss().is_some()));
    states.retain(|state| seen.insert(state.content_hash()));
    states.reverse();
    states
}

/// The SQLite library ignores a failed sync of a folder, which no store that uses it can change, and
/// on ext4 it loses nothing by that. Any other file's name is judged as the user chose.
fn disk_model_after_a_fault(cx: &Context, recorded: &Recorded) -> DiskModel {
    let recording = &recorded.recording;
    let failed_on_a_folder =
        recording.calls().any(|it| it.injected().is_some() && it.is_folder_sync());
    let holds_a_database = || {
        let end = recording.after_process_crash(recording.end());
        end.paths()
            .any(|path| end.read(path).is_some_and(|it| it.starts_with(b"SQLite format 3\0")))
    };
    match failed_on_a_folder && holds_a_database() {
        true => DiskModel::Ext4,
        false => cx.run.settings.disk_model.simulated(),
    }
}

/// Of a server's states, the last acknowledgement with all that is unsynced lost, and then a random state within a step
/// and an earlier acknowledgement by turns.
fn of_a_server(
    recorded: &Recorded,
    budget: Budget,
    power: Option<Crashes>,
    seed: u64,
    quota: usize,
) -> Sample<'static> {
    let (recording, mut rng) = (&recorded.recording, fastrand::Rng::with_seed(seed));
    let (mut answers, mut within) = (Vec::new(), Vec::new());
    for (stage, points) in recorded.spans().filter(|(stage, _)| stage.judged) {
        match stage.outcome {
            // By the time of a disconnect, a late sync may have covered for a missing one.
            Some(_) if stage.request.is_disconnect() => answers.insert(0, points.start),
            Some(_) => answers.push(points.start),
            // What comes before the first request is the server's recovery, if it is anything.
            None if stage.step == recorded.stages[0].step => within.extend(0..points.end),
            None => within.extend(points),
        }
    }
    rng.shuffle(&mut within);
    let crashes = power.unwrap_or_else(Crashes::process).seed(seed);
    let at = |point| {
        recording.states(crashes.starting_at(point)).take_while(move |it| it.point() == point)
    };
    let is_fair = |state: &CrashState| {
        let is_whole =
            |change: &sessionproof_faults::Unsynced| matches!(change.fate, Fate::Kept | Fate::Lost);
        budget.tears_writes || state.unsynced().iter().all(is_whole)
    };
    let mut at_answers =
        answers.into_iter().rev().map(|point| match power.and_then(|it| it.disk_model()) {
            Some(model) => recording.after_power_loss(point, model),
            None => recording.after_process_crash(point),
        });
    let mut at_random = within.into_iter().map(|point| {
        let states: Vec<_> = at(point).filter(is_fair).take(CANDIDATES).collect();
        rng.choice(states).unwrap_or_else(|| recording.after_process_crash(point))
    });
    let next = |turn: usize| match turn % 2 {
        0 => at_answers.next().or_else(|| at_random.next()),
        _ => at_random.next().or_else(|| at_answers.next()),
    };
    // A server that has synced its log leaves the same bytes at many points.
    let (wanted, mut latest) = (budget.states.min(quota), HashMap::<_, CrashState>::new());
    for state in (0..wanted * CANDIDATES).map_while(next) {
        let same = latest.entry(state.content_hash()).or_insert_with(|| state.clone());
        if same.point() < state.point() {
            *same = state;
        }
        if latest.len() == wanted {
            break;
        }
    }
    let mut states: Vec<_> = latest.into_values().collect();
    states.sort_by_key(CrashState::point);
    states.into()
}
