//! Running a script under the recorder.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sessionproof_faults::{NotMeasured, Recording};

use super::player::Player;
use super::recorded::Recorded;
use super::script::{Script, run_steps};
use super::storage::storage;
use super::{explain, second_writer};
use crate::Durability;
use crate::harness::{Context, Driver, History, Knowledge, Link, Reach, Scratch, Stop, Verdict};
use crate::store::Breakdown;

/// A place that no one is connected to, and all that is known of it.
pub(in crate::rules) struct Start {
    pub scratch: Arc<Scratch>,
    pub known: Knowledge,
    pub history: History,
}

/// Makes the place at which a script starts, as often as it is called.
pub(super) type Starter<'a> = dyn Fn() -> Verdict<Start> + 'a;

/// How a script is run.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    /// How long `busy` is retried.
    pub patience: Duration,
    /// A wrong answer will not be tried again.
    pub is_last: bool,
}

/// Runs the script at a new place. After a wrong answer, it runs again in a new process.
pub(super) fn record(cx: &Context, script: &Script) -> Verdict<Recorded> {
    let was_harmed = storage(cx).has_suffered_faults(cx)?;
    let first = match record_once(cx, script) {
        Err(stop @ Stop::Fail(_)) if stop.breakdown() != Some(Breakdown::TimedOut) => stop,
        other => return other,
    };
    storage(cx).renew_writer(cx)?;
    let last = Attempt { patience: cx.run.settings.timeout, is_last: true };
    let recorded = record_from(cx, &|| set_up(cx, script), script, last)?;
    if !was_harmed {
        return Err(first.intermittent());
    }
    // A process may stay broken after a failed call, so this is no fault of the store.
    cx.store.holdings.note(format!(
        "{} went wrong once in a process that had been given I/O errors in another folder, and not in a new process",
        cx.run.rule_id
    ));
    Ok(recorded)
}

/// Runs the script at a new place. A wrong answer is not confirmed.
pub(super) fn record_once(cx: &Context, script: &Script) -> Verdict<Recorded> {
    let attempt = Attempt { patience: cx.run.settings.timeout, is_last: false };
    record_from(cx, &|| set_up(cx, script), script, attempt)
}

fn set_up(cx: &Context, script: &Script) -> Verdict<Start> {
    if let Some(old_data) = &script.old_data {
        return old_data(cx);
    }
    let mut claims = cx.claims().clone();
    if script.may_roll_back {
        claims.durability = Durability::Restart;
    }
    let link = Link::new(cx, cx.reach()?, storage(cx).new_place(cx)?, History::default());
    let mut driver = Driver::new(link, Knowledge::new(&claims));
    if !script.setup.is_empty() {
        driver.link.connect()?;
        run_steps(&mut driver, &script.setup)?;
        driver.disconnect()?;
        driver.link.history.note("disconnected; all that is on the disk so far counts as synced");
    }
    Ok(Start {
        scratch: driver.link.scratch.clone(),
        history: driver.link.history.clone(),
        known: driver.known,
    })
}

pub(super) fn record_from(
    cx: &Context,
    start: &Starter,
    script: &Script,
    attempt: Attempt,
) -> Verdict<Recorded> {
    let first_start = start()?;
    let (scratch, history) = (first_start.scratch.clone(), first_start.history.clone());
    let tap = storage(cx).record(cx, &scratch)?;
    let driver = first_start.driver(cx, tap.reach, attempt.patience);
    let mut player = Player::new(driver, Some(&tap.recorder), script);
    let mut played = player.play();
    let ration = storage(cx).ration(cx);
    // A server that is known to get the requests, and writes nothing, keeps nothing.
    let recording = match (ration.map(|_| tap.recorder.snapshot()), tap.recorder.finish()) {
        (Some(unchanged), Err(NotMeasured::NoActivity)) => unchanged,
        (_, finished) => finished,
    };
    tap.suffered_faults.fetch_or(player.is_struck(), Ordering::SeqCst);
    if let (Ok(()), Ok(recording), Some(session)) = (&played, &recording, &script.second_writer) {
        played = second_writer::check(&player, recording, session);
    }
    let (stages, was_struck) = (std::mem::take(&mut player.stages), player.is_struck());
    drop(player);
    if let Err(stop) = played {
        if let Err(cause @ (NotMeasured::OtherDevice(_) | NotMeasured::Obstructed(_))) = recording {
            return Err(cause.into());
        }
        // Wrong rows are never the result of a refused call, and an error may be.
        let is_error = matches!(&stop, Stop::Fail(it) if it.evidence.diff.is_empty());
        if let Some(call) =
            tap.recorder.refused().filter(|_| attempt.is_last && is_error && !was_struck)
            && Player::new(start()?.driver(cx, cx.reach()?, attempt.patience), None, script)
                .play()
                .is_ok()
        {
            return Err(NotMeasured::Refused(call).into());
        }
        let events = recording.as_ref().map(Recording::events).unwrap_or_default();
        return Err(explain::wrong_answer(stop, events, &stages));
    }
    let mut recorded = Recorded {
        recording: recording?,
        stages,
        sessions: script.sessions(),
        is_long: script.is_long,
        ends_connected: script.second_writer.is_some(),
        ration,
        history,
        scratch,
        kill_writer: tap.kill_writer,
    };
    if recorded.recording.maps_files() {
        cx.store.keep_out_of_process();
    }
    if script.unusual_only {
        recorded.judge_only_unusual_steps();
    }
    Ok(recorded)
}

impl Start {
    /// A driver that is not connected yet. It retries `busy` for as long as `patience`.
    pub fn driver<'c>(self, cx: &'c Context, reach: Reach, patience: Duration) -> Driver<'c> {
        let mut link = Link::new(cx, reach, self.scratch, self.history);
        link.patience = patience;
        Driver::new(link, self.known)
    }
}
