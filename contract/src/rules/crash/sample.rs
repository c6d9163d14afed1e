//! Which of a recording's crash states to try, within a budget.

use std::collections::HashSet;

use sessionproof_faults::{CallKind, CrashState, Crashes, Event};

use super::recorded::Recorded;

/// A state is its contents and its stage: after an acknowledgement, more is due of the same bytes.
pub(super) type Key = (Option<u64>, u128);

/// States to judge, in order of crash point. They are made one at a time, since they can be large.
pub(super) struct Sample<'r> {
    pub count: usize,
    pub states: Box<dyn Iterator<Item = CrashState> + Send + 'r>,
}

impl From<Vec<CrashState>> for Sample<'_> {
    fn from(states: Vec<CrashState>) -> Self {
        Self { count: states.len(), states: Box::new(states.into_iter()) }
    }
}

/// About `quota` states of the judged steps. All the [essential](is_essential) ones come first, then
/// the disk model's other worst cases. At least a quarter of the quota goes to random states.
pub(super) fn sample(
    recorded: &Recorded,
    power: Option<Crashes>,
    seed: u64,
    quota: usize,
) -> Sample<'_> {
    if let Some(ration) = recorded.ration {
        return super::server_folder::sample(recorded, ration, power, seed, quota);
    }
    let crashes = power.unwrap_or_else(Crashes::process).seed(seed);
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut essential, mut extremes) = (Vec::new(), Vec::new());
    for state in candidates(recorded, crashes.samples(0)) {
        if is_essential(recorded, &state, power.is_some()) {
            essential.push(key(&state));
        } else {
            extremes.push(key(&state));
        }
    }
    let known: HashSet<Key> = essential.iter().chain(&extremes).copied().collect();
    let most = if recorded.is_long { quota } else { usize::MAX };
    let mut chosen: HashSet<Key> = spread(essential, most).collect();
    rng.shuffle(&mut extremes);
    extremes.truncate((quota * 3 / 4).saturating_sub(chosen.len()).max(quota / 4));
    chosen.extend(extremes);

    let wanted = quota.saturating_sub(chosen.len()).max(quota / 4);
    let (mut samples, mut random) = (0, Vec::new());
    while random.len() < wanted && samples < wanted * 4 {
        // Aims a little high, since each try finds fewer new states than the last.
        samples = (samples * wanted * 3 / 2)
            .checked_div(random.len())
            .unwrap_or(samples * 4)
            .clamp(samples + 2, wanted * 4 + 2);
        let found = candidates(recorded, crashes.samples(samples))
            .map(|state| (key(&state), is_cut(&state)));
        random = found.filter(|(key, _)| !known.contains(key)).collect();
    }
    rng.shuffle(&mut random);
    // The rules for process crashes try the cut writes, so here they only fill what is left.
    random.sort_by_key(|(_, cut)| *cut);
    chosen.extend(random.into_iter().take(wanted).map(|(key, _)| key));

    let count = chosen.len();
    let states = candidates(recorded, crashes.samples(samples))
        .filter(move |state| chosen.remove(&key(state)));
    Sample { count, states: Box::new(states) }
}

fn candidates(recorded: &Recorded, crashes: Crashes) -> impl Iterator<Item = CrashState> + Send {
    recorded.spans().filter(|(stage, _)| stage.judged).flat_map(move |(stage, points)| {
        // A step that has done nothing yet leaves what the step before it left.
        let idle = (stage.outcome.is_none() && stage.step > 0).then_some(points.start);
        let states = recorded.recording.states(crashes.starting_at(points.start));
        states
            .take_while(move |it| it.point() < points.end)
            .filter(move |it| Some(it.point()) != idle || is_cut(it))
    })
}

pub(super) fn key(state: &CrashState) -> Key {
    (state.marks().next_back(), state.content_hash())
}

fn is_cut(state: &CrashState) -> bool {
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
pub(super) fn spread<T>(items: Vec<T>, count: usize) -> impl Iterator<Item = T> {
    let stride = items.len().div_ceil(count).max(1);
    items.into_iter().skip(stride / 2).step_by(stride)
}
