//! Crash states of a server's data folder. Each costs a start of the server, so few are tried.

use std::sync::Arc;

use sessionproof_faults::{CrashState, Crashes, Fate};

use super::recorded::Recorded;
use super::sample::Sample;
use super::storage::{Storage, Tap};
use crate::harness::server::PrivateServer;
use crate::harness::{Context, Scratch, Stop, Verdict};
use crate::rules::net::goes_through_the_relay;

/// How many states of one crash point a random one is taken from.
const CANDIDATES: usize = 6;

/// Each place has a server of its own, which writes the files.
pub(super) struct ServerFolder;

/// How the states of a server's recording are chosen.
#[derive(Clone, Copy)]
pub(super) struct Ration {
    pub states: usize,
    /// A crash may also tear an unsynced write, or leave zeros in its place.
    pub tears_writes: bool,
    /// A start takes so long that a failure is not shrunk.
    pub is_heavy: bool,
}

fn server_of(place: &Scratch) -> Verdict<&Arc<PrivateServer>> {
    place.server.as_ref().ok_or_else(|| Stop::Trouble("the place has no server".to_owned()))
}

impl Storage for ServerFolder {
    fn new_place(&self, cx: &Context) -> Verdict<Arc<Scratch>> {
        goes_through_the_relay(cx)?;
        let (scratch, server) = cx.scratch_with_a_server()?;
        server.start_afresh(true)?;
        Ok(scratch)
    }

    fn place_for_a_state(&self, cx: &Context, original: &Scratch) -> Verdict<Arc<Scratch>> {
        let (mut scratch, _) = cx.scratch_with_a_server()?;
        if let Some(new) = Arc::get_mut(&mut scratch) {
            new.place.namespace.clone_from(&original.place.namespace);
        }
        Ok(scratch)
    }

    fn record(&self, cx: &Context, place: &Scratch) -> Verdict<Tap> {
        let server = Arc::clone(server_of(place)?);
        let recorder = server.record()?;
        Ok(Tap {
            reach: cx.reach()?,
            recorder,
            suffered_faults: Arc::default(),
            kill_writer: Box::new(move || server.stop()),
        })
    }

    fn ration(&self, cx: &Context) -> Option<Ration> {
        let server = cx.server().ok()?;
        let is_heavy = server.is_heavy();
        let states = if is_heavy { cx.run.budget(2, 40) } else { cx.run.budget(10, 200) };
        Some(Ration { states, tears_writes: server.checksums_its_log(), is_heavy })
    }

    fn has_suffered_faults(&self, _: &Context) -> Verdict<bool> {
        Ok(false)
    }

    fn renew_writer(&self, _: &Context) -> Verdict {
        Ok(())
    }

    fn restore(&self, state: &CrashState, place: &Scratch) -> Verdict {
        Ok(server_of(place)?.restore(state)?)
    }

    fn erase(&self, place: &Scratch) -> Verdict {
        server_of(place).map(|server| server.erase())
    }

    fn is_empty(&self, place: &Scratch) -> Verdict<bool> {
        Ok(!server_of(place)?.has_data())
    }
}

/// The last acknowledgement with all that is unsynced lost, and then a random state within a step
/// and an earlier acknowledgement by turns.
pub(super) fn sample(
    recorded: &Recorded,
    ration: Ration,
    power: Option<Crashes>,
    seed: u64,
    quota: usize,
) -> Sample<'static> {
    let (recording, mut rng) = (&recorded.recording, fastrand::Rng::with_seed(seed));
    let (mut answers, mut within) = (Vec::new(), Vec::new());
    for (stage, points) in recorded.spans().filter(|(stage, _)| stage.judged) {
        match stage.outcome {
            // By the time of a disconnect, a late sync may have covered for a missing one.
            Some(_) if stage.text == "disconnect" => answers.insert(0, points.start),
            Some(_) => answers.push(points.start),
            // What comes before the first request is the server's recovery, if it is anything.
            None if stage.step == 0 => within.extend(0..points.end),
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
        ration.tears_writes || state.unsynced().iter().all(is_whole)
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
    let mut states: Vec<_> = (0..ration.states.min(quota)).map_while(next).collect();
    states.sort_by_key(CrashState::point);
    states.into()
}
