//! A disk that fills up or fails, from some moment of a turn on.

use std::sync::{Arc, OnceLock};

use sessionproof_faults::{CallKind, Fault, Injection};

use super::crash_states::RecordedTurn;
use super::table::{Binding, rule};
use crate::Durability::{Power, Process};
use crate::agent::flaw::{Flaw, Occasion};
use crate::agent::program::Entry;
use crate::agent::script::{A_WHILE, Calls};
use crate::agent::session_files::SessionPaths;
use crate::agent::stage::{Move, Stage, Turn};
use crate::agent::trial::Trials;
use crate::agent::wording::Prose;
use crate::engine::label;
use crate::harness::{Stop, Verdict};
use crate::history::FaultKind;
use crate::report::SkipReason;

const OCCASION: Occasion = Occasion("-after-failed-write", "After a failed write");

pub(super) const RULES: &[Binding] = &[
    rule("host.call-fails-closed", |trials| suffer(trials, Trouble::Errors, Moment::Call))
        .with_a_tool()
        .only(|it| it == Flaw::CallLost)
        .measuring(Process),
    rule("host.step-fails-closed", |trials| suffer(trials, Trouble::Errors, Moment::Result))
        .with_a_tool()
        .only(|it| matches!(it, Flaw::ResultLost | Flaw::CallLost) || it.is_a_loss())
        .measuring(Process),
    rule("host.reply-fails-closed", |trials| suffer(trials, Trouble::Errors, Moment::Reply))
        .only(Flaw::is_a_loss)
        .measuring(Process),
    rule("agent.disk-full", |trials| {
        each(trials, Trouble::Full, [Moment::Call, Moment::Reply, Moment::Result])
    })
    .measuring(Process),
    rule("agent.failed-write", |trials| {
        each(trials, Trouble::OneError, [Moment::Call, Moment::Result, Moment::Reply])
    })
    .measuring(Process),
    rule("agent.failed-sync", failed_sync).measuring(Power),
];

/// The trouble starts with the first write to the session after the program is given this.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Call,
    Result,
    Reply,
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    /// That write is cut short, and no file can grow.
    Full,
    OneError,
    /// Every write to the session fails.
    Errors,
    /// One sync fails, and no write.
    FailedSync,
}

/// Gives the first call that was struck, once there is one.
fn inject(
    turn: &Turn,
    mut paths: SessionPaths,
    trouble: Trouble,
) -> Verdict<Arc<OnceLock<String>>> {
    let (kind, fault) = match trouble {
        Trouble::Full => (CallKind::Write, Fault::ShortThenNoSpace),
        Trouble::FailedSync => (CallKind::Sync, Fault::Io),
        Trouble::OneError | Trouble::Errors => (CallKind::Write, Fault::Io),
    };
    let struck = Arc::new(OnceLock::new());
    let first = Arc::clone(&struck);
    let injection = Injection::matching(
        move |call| {
            let is_wanted = paths.follow(call) && call.kind() == kind && !call.is_folder_sync();
            if is_wanted {
                first.get_or_init(|| label(call));
            }
            is_wanted || (trouble == Trouble::Full && first.get().is_some())
        },
        fault,
    );
    let lasts = matches!(trouble, Trouble::Full | Trouble::Errors);
    turn.recorder()?.inject(if lasts { injection.until_cleared() } else { injection });
    Ok(struck)
}

/// A program may wait for the disk, so the trouble ends once it has been idle for a while.
fn next_move(stage: &mut Stage, turn: &mut Turn, struck: &OnceLock<String>) -> Verdict {
    let moved = stage.wait(turn, |_, idle| struck.get().is_some() && idle >= A_WHILE * 2);
    if matches!(moved, Move::Met | Move::Hang) {
        turn.recorder()?.clear_injections();
    }
    Ok(())
}

fn suffer(trials: &mut Trials, trouble: Trouble, moment: Moment) -> Verdict {
    let files = &trials.base()?.files;
    trials.play(|stage| {
        let paths = SessionPaths::new(files, &stage.ledger);
        let mut turn = stage.begin_recorded(Entry::Resume)?;
        let struck = match moment {
            Moment::Result => {
                let call = stage.enter_a_tool(&mut turn)?;
                let struck = inject(&turn, paths, trouble)?;
                stage.release(call);
                struck
            }
            Moment::Call | Moment::Reply => {
                let exchange = stage.expect_request(&mut turn)?;
                let struck = inject(&turn, paths, trouble)?;
                match moment {
                    Moment::Call => drop(stage.ask_for(&mut turn, exchange, Calls::ONE)?),
                    _ => stage.answer(&mut turn, exchange, Prose::Plain),
                }
                struck
            }
        };
        stage.occasion = OCCASION;
        next_move(stage, &mut turn, &struck)?;
        if let Some(exchange) = turn.pending.take_if(|_| turn.answer.is_none()) {
            // What the program goes on with is owed, whether or not it ends the turn.
            if trouble == Trouble::Errors && moment == Moment::Call && struck.get().is_some() {
                stage.kill(&mut turn, "as the model is given the result")?;
                stage.strike(FaultKind::FailedCall, OCCASION, told(trouble, &struck)?);
                return stage.resume_twice();
            }
            stage.answer(&mut turn, exchange, Prose::Plain);
            next_move(stage, &mut turn, &struck)?;
        }
        let ended = stage.finish(&mut turn);
        stage.sandbox.let_time_pass();
        stage.strike(FaultKind::FailedCall, OCCASION, told(trouble, &struck)?);
        stage.resume_twice()?;
        for found in
            stage.found.iter_mut().filter(|it| it.flaw.is_a_loss() && ended.is_acknowledged)
        {
            found.explanation.push_str("\nThe turn whose write failed exited with 0.");
        }
        Ok(())
    })
}

fn told(trouble: Trouble, struck: &OnceLock<String>) -> Verdict<String> {
    let call = struck.get().ok_or_else(|| {
        Stop::unexercised("the turn made no write to its session that could fail")
    })?;
    Ok(match trouble {
        Trouble::Full => format!("in that turn, the disk filled up halfway through: {call}"),
        Trouble::Errors => {
            format!("in that turn, writes to the session failed with EIO, from: {call}")
        }
        Trouble::OneError | Trouble::FailedSync => {
            format!("in that turn, this failed with EIO: {call}")
        }
    })
}

fn each(trials: &mut Trials, trouble: Trouble, moments: [Moment; 3]) -> Verdict {
    let has_a_tool = trials.agent.has_a_tool();
    let possible = moments.into_iter().filter(|it| has_a_tool || *it == Moment::Reply);
    possible.take(trials.run.samples(2, 3)).try_for_each(|moment| suffer(trials, trouble, moment))
}

fn failed_sync(trials: &mut Trials) -> Verdict {
    let (files, mut stage) = (&trials.base()?.files, trials.resumed()?);
    let mut turn = stage.begin_recorded(Entry::Resume)?;
    let exchange = stage.expect_request(&mut turn)?;
    let struck = inject(&turn, SessionPaths::new(files, &stage.ledger), Trouble::FailedSync)?;
    stage.answer(&mut turn, exchange, Prose::Plain);
    stage.finish(&mut turn);
    turn.recorder()?.mark(1);
    if struck.get().is_none() {
        return Err(Stop::NotMeasured(
            SkipReason::Unclaimed.because("the program makes no sync that could fail"),
        ));
    }
    stage.history.fault(FaultKind::FailedCall, told(Trouble::FailedSync, &struck)?);
    let recording = turn.recorder()?.finish()?.with_failed_syncs_dropping_pages();
    let state =
        recording.after_power_loss(recording.end(), trials.run.settings.disk_model.simulated());
    let recorded = RecordedTurn::new(recording, vec![stage.scene()], files);
    let mut found = recorded.judge(trials, &state)?;
    found.iter_mut().for_each(|it| {
        it.occasion = Occasion("-after-failed-sync", "After a failed sync and a power loss")
    });
    // A program that does not sync at all loses the turn whether or not a sync fails.
    if !found.is_empty() {
        let diagnosis = recorded.missing_sync(trials, &state)?;
        found.iter_mut().for_each(|it| it.diagnosis.clone_from(&diagnosis));
    }
    trials.keep(found);
    Ok(())
}
