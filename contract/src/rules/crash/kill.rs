//! A real `kill -9` during a stream of commits. It needs no recorder.

use std::time::Duration;

use crate::engine::{Executor, Fault, Plan, Site, Step, carry_on};
use crate::harness::{Context, Driver, Knowledge, Verdict};
use crate::history::{Outcome, Wrong};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::{Capability, Entry, Write};

/// The stream ends here even if the kill is late.
const MOST_COMMITS: usize = 200;

pub(super) fn kill(cx: &Context) -> Verdict {
    rounds(cx).map_err(|stop| {
        let is_worth_repeating = stop.is_failure() && !stop.is_hang() && !cx.run.expected_to_fail;
        // The scheduler decides which call a kill meets, so a rerun may not show the fault.
        if is_worth_repeating && rounds(cx).is_ok() { stop.intermittent() } else { stop }
    })
}

fn rounds(cx: &Context) -> Verdict {
    let mut rng = cx.run.rng();
    let start = Plan { has_own_process: true, ..Plan::at(Site::Disk, cx.claims(), "connect") };
    let mut executor = Executor::after(cx, &start)?;
    let (mut session, mut unsettled) = ("s1".to_owned(), Vec::new());
    for round in (0..cx.run.budget(4, 40)).rev() {
        let (earlier, commits) = (executor.driver.link.history.len(), rng.usize(2..8));
        executor.run(format!("create {session}; {}", stream(&session, round, 0..commits)))?;
        // The last kill follows an acknowledgement at once, so that a buffer is always caught full.
        if round == 0 {
            executor.run("kill")?;
        } else {
            let more = stream(&session, round, commits..MOST_COMMITS);
            let mut steps = Step::all(cx.claims(), &format!("{more} reopen"));
            steps[0].faults.push(Fault::KillAfter(Duration::from_micros(rng.u64(..1500))));
            executor.play(&steps)?;
        }
        let events = executor.driver.link.history.entries().split_off(earlier);
        let calls = events.iter().filter_map(|it| it.event.step()?.request.call());
        if cx.can(Capability::Server)
            && let Some(behind) = Unsettled::set_aside(
                &mut executor.driver,
                &session,
                &Vec::from_iter(calls.flat_map(entry_ids)),
            )?
        {
            unsettled.push(behind);
            session = format!("s{}", unsettled.len() + 1);
        }
        executor.run("audit")?;
    }
    executor.run(carry_on([&*session]))?;
    unsettled.iter().try_for_each(|session| session.judge(&mut executor.driver))
}

/// The commits with these numbers, some small and some large, and some not flushed.
fn stream(session: &str, round: usize, numbers: std::ops::Range<usize>) -> String {
    let commit = |number: usize| match (format!("e{round}-{number}"), number % 3) {
        (id, 0) => format!("commit {session} {id};"),
        (id, 1) => format!("commit {session} {id}a {id}b *3000; flush;"),
        (id, _) => format!("commit {session} {id} *300; flush;"),
    };
    numbers.map(commit).collect()
}

fn entry_ids(call: &Call) -> Vec<String> {
    let Call::Commit { writes, .. } = call else { return Vec::new() };
    let id = |write: &Write| if let Write::Entry(it) = write { Some(it.id.clone()) } else { None };
    writes.iter().filter_map(id).collect()
}

/// A session on a server that has yet to show a commit of the dead process. That commit may land
/// at any time, before or after later ones, so a read settles nothing.
struct Unsettled {
    session: String,
    /// Allows every outcome of what was not acknowledged.
    at_the_kill: Knowledge,
    /// The entries that a read has shown.
    seen: Vec<String>,
    /// The entries that were committed after the kill, each with whether that was acknowledged.
    later: Vec<(String, bool)>,
}

impl Unsettled {
    /// Takes the session out of the driver's model, unless it shows all that was sent.
    fn set_aside(driver: &mut Driver, session: &str, sent: &[String]) -> Verdict<Option<Self>> {
        let mut unsettled = Self {
            session: session.to_owned(),
            at_the_kill: driver.known.clone(),
            seen: Vec::new(),
            later: Vec::new(),
        };
        let may_be_missing = !driver.known.model.exists(session);
        unsettled.seen = unsettled.read(driver)?.into_iter().map(|entry| entry.id).collect();
        if sent.iter().all(|id| unsettled.seen.contains(id)) {
            return Ok(None);
        }
        if !may_be_missing || !unsettled.seen.is_empty() {
            unsettled.write_to(driver)?;
        }
        driver.known.model.forget(session);
        Ok(Some(unsettled))
    }

    /// The session must take writes again. The late commit may get in the way of one, not of two.
    fn write_to(&mut self, driver: &mut Driver) -> Verdict {
        for (id, may_fail) in [("next", true), ("next-again", false)] {
            let text = format!("commit {} {id}", self.session);
            let call = driver.plan(&text)?;
            let result = driver.link.call(&text, &call)?;
            self.later.push((id.to_owned(), result.is_ok()));
            match &result {
                Err(error) if !may_fail => return Err(driver.link.failed(&text, &call, error)),
                _ => driver.link.history.step(&text, Outcome::of(&result)),
            }
            if result.is_ok() {
                break;
            }
        }
        Ok(())
    }

    /// Reads the log, and judges it as it would be without the later entries.
    fn read(&self, driver: &mut Driver) -> Verdict<Vec<Entry>> {
        let text = format!("entries {}", self.session);
        let call = driver.plan(&text)?;
        let mut result = driver.link.call(&text, &call)?;
        let mut log = Vec::new();
        if let Ok(Reply::Entries(entries)) = &mut result {
            log.clone_from(entries);
            entries.retain(|entry| self.later.iter().all(|(id, _)| *id != entry.id));
        }
        let judged = self.at_the_kill.model.clone().observe(&call, &result, Tolerance::Strict);
        judged.map(|()| log).map_err(|mismatch| driver.mismatched(&text, &call, &result, mismatch))
    }

    /// Whether or not the commit has landed by now, nothing else has changed.
    fn judge(&self, driver: &mut Driver) -> Verdict {
        let log = self.read(driver)?;
        let acknowledged = self.later.iter().filter(|(_, ok)| *ok).map(|(id, _)| id);
        let count = |id: &String| log.iter().filter(|entry| entry.id == *id).count();
        let Some(id) = self.seen.iter().chain(acknowledged).find(|id| count(id) != 1) else {
            return Ok(());
        };
        driver.link.history.step(&format!("entries {}", self.session), Outcome::Differs);
        let times = crate::text::counted(count(id), "time");
        let wrong = if count(id) == 0 { Wrong::Missing } else { Wrong::Repeated };
        Err(driver
            .link
            .history
            .wrong_answer(wrong, format!("{id} was stored, and is now in the log {times}.")))
    }
}
