//! A kill or a power loss at the file calls of a turn. Each state costs two turns, so few are tried.

use std::collections::{BTreeMap, HashSet};

use sessionproof_faults::{CallKind, CrashState, Crashes, DiskModel, Event};

use super::crash_states::{RecordedTurn, depends_on_the_disk};
use super::table::{Binding, rule};
use crate::Durability::{Power, Process};
use crate::agent::flaw::{Found, Occasion};
use crate::agent::program::Entry;
use crate::agent::trial::Trials;
use crate::engine::is_cut;
use crate::harness::{Stop, Verdict};
use crate::report::Diagnosis;
use crate::text::counted;

pub(super) const RULES: &[Binding] = &[
    rule("agent.kill-at-write", |trials| sweep(trials, Entry::Resume, false, 12))
        .measuring(Process),
    rule("agent.kill-first-turn", |trials| sweep(trials, Entry::Start, false, 5))
        .measuring(Process),
    rule("agent.power-loss", |trials| sweep(trials, Entry::Resume, true, 6)).measuring(Power),
    rule("agent.power-first-turn", |trials| sweep(trials, Entry::Start, true, 3)).measuring(Power),
];

/// A thorough run tries so many times as many states.
const THOROUGH: usize = 20;

/// The kinds of crash state, the most telling first. The budget goes round them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// The turn has been acknowledged, and all that is unsynced is lost.
    Acknowledged,
    /// The same where the tool starts, or its result is sent.
    Marked,
    /// A file of the session has been emptied or removed.
    Emptied,
    Written,
    /// A write to the session is cut in the middle.
    Cut,
    /// A file of the session has been made or renamed.
    Named,
    /// A write to the session lacks only its last byte.
    AlmostWritten,
    /// Some other file, such as a lock or a setting, has been made, moved or emptied.
    Elsewhere,
}

fn sweep(trials: &mut Trials, entry: Entry, power: bool, states: usize) -> Verdict {
    let recorded = RecordedTurn::record(trials, entry)?;
    let model = power.then(|| trials.run.settings.disk_model.simulated());
    let quota =
        if trials.run.settings.quick { 1 } else { trials.run.budget(states, states * THOROUGH) };
    let (mut rng, mut seen) = (trials.run.rng(), HashSet::new());
    let points = points(&recorded, power, entry, &mut rng).into_iter();
    let states =
        points.filter_map(|(class, point)| state(&recorded, class, point, model, &mut rng));
    let distinct = states.filter(|it| seen.insert((it.marks().next_back(), it.content_hash())));
    let (mut judged, mut missing_sync): (usize, Option<Option<Diagnosis>>) = (0, None);
    for state in distinct.take(quota) {
        let mut found = recorded.judge(trials, &state)?;
        judged += 1;
        let is_from_the_power = |it: &&mut Found| {
            power && it.occasion != Occasion::KILL && depends_on_the_disk(it.flaw)
        };
        for found in found.iter_mut().filter(is_from_the_power) {
            if missing_sync.is_none() {
                missing_sync = Some(recorded.missing_sync(trials, &state)?);
            }
            found.diagnosis = missing_sync.clone().flatten();
        }
        trials.keep(found);
        // Further states would show the same missing sync in other ways.
        if trials.met_a_hang() || matches!(missing_sync, Some(Some(_))) {
            break;
        }
    }
    if judged == 0 {
        return Err(Stop::unexercised("the turn left no crash state to try"));
    }
    trials.run.remark(counted(judged, "crash state"));
    Ok(())
}

/// Every crash point of each class, in the order in which they are tried.
fn points(
    recorded: &RecordedTurn,
    power: bool,
    entry: Entry,
    rng: &mut fastrand::Rng,
) -> Vec<(Class, usize)> {
    let mut classes = BTreeMap::<Class, Vec<usize>>::new();
    let mut add = |class, point| classes.entry(class).or_default().push(point);
    for (at, event) in recorded.recording.events().iter().enumerate() {
        match event {
            Event::Mark(_) if at + 1 == recorded.recording.end() && power => {
                add(Class::Acknowledged, at + 1)
            }
            // In a later turn, other rules kill the program there.
            Event::Mark(1..)
                if at + 1 < recorded.recording.end() && (power || entry == Entry::Start) =>
            {
                add(Class::Marked, at + 1)
            }
            Event::Call(call) => match (recorded.touches_the_session(at), call.kind()) {
                (_, CallKind::Sync | CallKind::Attributes) | (false, CallKind::Write) => {}
                (true, CallKind::Write) => {
                    add(Class::Written, at + 1);
                    let cuts = [(Class::Cut, at), (Class::AlmostWritten, at)];
                    cuts.into_iter().filter(|_| !power).for_each(|(class, at)| add(class, at));
                }
                (true, CallKind::Truncate | CallKind::Unlink) => add(Class::Emptied, at + 1),
                (true, _) => add(Class::Named, at + 1),
                (false, _) => add(Class::Elsewhere, at + 1),
            },
            _ => {}
        }
    }
    let mut order = Vec::new();
    for (class, mut points) in classes {
        // A power loss leaves many states at one point.
        if power && !matches!(class, Class::Acknowledged | Class::Marked) {
            points = points.repeat(4);
        }
        if class != Class::Marked {
            rng.shuffle(&mut points);
        }
        // Every write to the session is worth two of the others.
        let pace = if class == Class::Written && !power { 2 } else { 1 };
        order.extend(
            points.into_iter().enumerate().map(|(rank, point)| (rank / pace, class, point)),
        );
    }
    order.sort_by_key(|(round, class, _)| (*round, *class));
    order.into_iter().map(|(_, class, point)| (class, point)).collect()
}

fn state(
    recorded: &RecordedTurn,
    class: Class,
    point: usize,
    power: Option<DiskModel>,
    rng: &mut fastrand::Rng,
) -> Option<CrashState> {
    let recording = &recorded.recording;
    let at_the_point = |crashes: Crashes| {
        recording.states(crashes.starting_at(point)).take_while(move |it| it.point() == point)
    };
    match (class, power) {
        (Class::Acknowledged | Class::Marked, Some(model)) => {
            Some(recording.after_power_loss(point, model))
        }
        (_, Some(model)) => {
            let states = at_the_point(Crashes::power(model).samples(2).seed(rng.u64(..)));
            let harmed = states.filter(|it| it.power_loss().is_some());
            rng.choice(
                harmed
                    .filter(|it| class == Class::Elsewhere || !recorded.harm(it).is_empty())
                    .collect::<Vec<_>>(),
            )
        }
        (Class::Cut | Class::AlmostWritten, None) => {
            let mut cuts: Vec<_> =
                at_the_point(Crashes::process().samples(0)).filter(is_cut).collect();
            let last = cuts.pop();
            if class == Class::Cut { rng.choice(cuts) } else { last }
        }
        (_, None) => Some(recording.after_process_crash(point)),
    }
}
