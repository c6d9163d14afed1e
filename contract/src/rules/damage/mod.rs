//! Data that cannot be read, in a store of any format.

mod rows;
mod site;
mod spoil;
mod trial;
mod wrong_key;

use super::Table;
use super::log_file::others_work;
use crate::ErrorKind;
use crate::harness::{Driver, Verdict};
use crate::history::Outcome;
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Row};
use site::{OTHERS, ROUNDS, SESSIONS, VICTIM, text};
use trial::{NOT_FOUND, Trial, each};

pub(super) const RULES: Table = &[
    ("damage.reported", |cx| each(cx, spoil::noticed_or_harmless, NOT_FOUND, reported)),
    ("damage.rescuable", |cx| each(cx, spoil::noticed_or_harmless, NOT_FOUND, rescuable)),
    ("damage.contained", |cx| each(cx, spoil::of_own_files, NONE_OWNED, contained)),
    ("damage.readable-stays", rows::readable_stays),
    ("damage.window", rows::window),
    ("damage.wrong-key", wrong_key::harmless),
];

const NONE_OWNED: &str = "no file belongs to one session";

fn reported(mut trial: Trial) -> Verdict<bool> {
    for session in [VICTIM].into_iter().chain(OTHERS) {
        let step = format!("entries {session}");
        let (call, result) = trial.executor.attempt(&step)?;
        let found = match &result {
            Ok(Reply::Entries(entries)) => Some(&entries[..]),
            Err(error) if error.kind() == ErrorKind::NotFound => Some(&[][..]),
            _ => None,
        };
        let least = if trial.hides_nothing { ROUNDS } else { 1 };
        if let Some(found) = found.filter(|found| found.len() < least) {
            let expected = (1..=ROUNDS).map(|round| Row::plain(format!("e{round}"))).collect();
            let actual = found.iter().map(|entry| Row::plain(entry.id.clone())).collect();
            let stop = trial.executor.driver.mismatched(
                &step,
                &call,
                &result,
                Mismatch::Rows { expected, actual },
            );
            return Err(
                stop.explained("Expected an error that reports the damage, or the entries.")
            );
        }
        trial.executor.driver.link.history.step(&step, Outcome::of(&result));
    }
    Ok(true)
}

fn rescuable(mut trial: Trial) -> Verdict<bool> {
    // A log that all sessions share may end at its first bad record, as a write-ahead log does.
    let rounds = if trial.hides_nothing { ROUNDS } else { 1 };
    let entries: Vec<_> = (1..=rounds).flat_map(|round| SESSIONS.map(|it| (it, round))).collect();
    let texts: Vec<_> = entries.iter().map(|(session, round)| text(session, *round)).collect();
    let before = trial.on_disk(&texts);
    // What an agent would do: read, and carry on.
    let mut steps = SESSIONS.map(|session| format!("entries {session}")).to_vec();
    steps.extend(["list".to_owned(), format!("create {VICTIM}")]);
    steps.extend([format!("commit {VICTIM} next(parent=null)"), "flush".to_owned()]);
    for step in steps {
        if is_claimed(&mut trial.executor.driver, &step)? {
            trial.try_step(&step).map(drop)?;
        }
    }
    let mut returned = String::new();
    for session in SESSIONS {
        if let (_, Ok(Reply::Entries(log))) =
            trial.executor.attempt(&format!("entries {session}"))?
        {
            returned.extend(log.iter().map(|entry| entry.payload.as_str()));
        }
    }
    let link = &mut trial.executor.driver.link;
    match link.try_call("disconnect", &Call::Disconnect {}) {
        Err(error) if error.breakdown() == Some(crate::store::Breakdown::TimedOut) => {
            return Err(link.failed("disconnect", &Call::Disconnect {}, &error));
        }
        _ => {}
    }
    let after = trial.on_disk(&texts);
    let is_lost = |at: &usize| before[*at] && !after[*at] && !returned.contains(&texts[*at]);
    match (0..texts.len()).find(is_lost).map(|at| entries[at]) {
        Some((session, round)) => Err(trial.executor.driver.link.history.fail(
            "readable-data-destroyed",
            format!(
                "The payload of e{round} in {session} was still whole after the damage. \
             Now no file holds it, and the store does not return it."
            ),
        )),
        None => Ok(before.contains(&true)),
    }
}

fn is_claimed(driver: &mut Driver, step: &str) -> Verdict<bool> {
    use crate::Capability::{Flush, Lifecycle, Listing};
    Ok(match driver.plan(step)? {
        Call::List {} => driver.can(Listing),
        Call::Create { .. } => driver.can(Lifecycle),
        Call::Flush {} => driver.can(Flush),
        _ => true,
    })
}

fn contained(mut trial: Trial) -> Verdict<bool> {
    trial.try_step(&format!("entries {VICTIM}")).map(drop)?;
    let link = &trial.executor.driver.link;
    let reopen = if link.is_dead() || !link.is_connected() { "reopen" } else { "" };
    trial.executor.run(format!("{reopen}; commit {} next; create s4; commit s4 e1", OTHERS[0]))?;
    others_work(&mut trial.executor.driver, VICTIM, &[OTHERS[0], OTHERS[1], "s4"])?;
    Ok(true)
}
