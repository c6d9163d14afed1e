//! One entry that cannot be read, among others that can. What is due is what the store itself
//! returned after the damage, so these rules do not say how it has to take a bad entry.

use super::site::{ROUNDS, VICTIM};
use super::spoil::of_one_entry;
use super::trial::{Trial, each};
use crate::harness::{Context, Stop, Verdict};
use crate::layer::Reply;
use crate::report::SkipReason;
use crate::{Capability, Entry};

const NOTHING_READ: &str = "no damaged entry left a session that the store still reads";

pub(super) fn readable_stays(cx: &Context) -> Verdict {
    each(cx, of_one_entry, NOTHING_READ, nothing_more_is_lost)
}

pub(super) fn window(cx: &Context) -> Verdict {
    if !cx.can(Capability::Recent) {
        return Err(Stop::NotMeasured(SkipReason::Unclaimed.because("needs the claim `recent`")));
    }
    each(cx, of_one_entry, NOTHING_READ, each_window_is_full)
}

/// The ids that a read of the victim gives, unless it fails.
fn read(trial: &mut Trial, options: &str) -> Verdict<Option<Vec<String>>> {
    Ok(match trial.try_step(format!("entries {VICTIM} {options}").trim_end())? {
        Ok(Reply::Entries(log)) => Some(log.into_iter().map(|it| it.id).collect()),
        _ => None,
    })
}

fn listed(ids: &[String]) -> String {
    if ids.is_empty() { "nothing".to_owned() } else { ids.join(", ") }
}

fn each_window_is_full(mut trial: Trial) -> Verdict<bool> {
    let readable = read(&mut trial, "")?.unwrap_or_default();
    for last in 1..=readable.len() {
        if let Some(window) =
            read(&mut trial, &format!("last={last}"))?.filter(|it| it.len() < last)
        {
            let (due, got) = (listed(&readable[readable.len() - last..]), listed(&window));
            let explanation =
                format!("Expected {due}, which a read of the whole session returns. Got {got}.");
            return Err(trial.executor.driver.link.history.fail("window-starved", explanation));
        }
    }
    Ok(!readable.is_empty())
}

fn nothing_more_is_lost(mut trial: Trial) -> Verdict<bool> {
    let Some(mut readable) = read(&mut trial, "")?.filter(|it| !it.is_empty()) else {
        return Ok(false);
    };
    let cx = trial.executor.cx();
    for last in (1..=ROUNDS).filter(|_| cx.can(Capability::Recent)) {
        read(&mut trial, &format!("last={last}"))?;
    }
    still_returns(&mut trial, &readable, "read-destroys-readable-data")?;
    if cx.can(Capability::Pop) {
        match trial.try_step(&format!("pop {VICTIM}"))? {
            Ok(Reply::Entry(Some(Entry { id, .. }))) => readable.retain(|it| *it != id),
            Err(error) if !error.kind().is_refusal() => drop(readable.pop()),
            _ => {}
        }
        still_returns(&mut trial, &readable, "pop-destroys-readable-data")?;
    }
    Ok(true)
}

fn still_returns(trial: &mut Trial, readable: &[String], fault: &'static str) -> Verdict {
    let now = read(trial, "")?.unwrap_or_default();
    let lost: Vec<_> = readable.iter().filter(|it| !now.contains(it)).cloned().collect();
    if lost.is_empty() {
        return Ok(());
    }
    let explanation =
        format!("Lost: {}, which the store still returned after the damage.", listed(&lost));
    Err(trial.executor.driver.link.history.fail(fault, explanation))
}
