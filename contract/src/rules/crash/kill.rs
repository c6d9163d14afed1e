//! A real `kill -9` during a stream of commits. It needs no recorder.

use std::sync::mpsc;
use std::time::Duration;

use super::judge::carry_on;
use super::script::{Act, Step};
use crate::harness::{Context, Driver, Knowledge, Reach, Stop, Verdict};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::store::Breakdown;
use crate::{Adapter, Capability, Entry, Write};

/// The stream ends here even if the kill is late.
const MOST_COMMITS: usize = 200;

pub(super) fn kill(cx: &Context) -> Verdict {
    rounds(cx).map_err(|stop| {
        let is_worth_repeating = matches!(stop, Stop::Fail(_))
            && stop.breakdown() != Some(Breakdown::TimedOut)
            && !cx.run.expected_to_fail;
        // The scheduler decides which call a kill meets, so a rerun may not show the fault.
        if is_worth_repeating && rounds(cx).is_ok() { stop.intermittent() } else { stop }
    })
}

fn rounds(cx: &Context) -> Verdict {
    let mut rng = cx.run.rng();
    let mut victim = cx.new_process()?;
    let mut driver = cx.driver_at(Reach::Process(victim.clone()), cx.scratch()?)?;
    driver.known.model.expect_crashes();
    let (mut session, mut unsettled) = ("s1".to_owned(), Vec::new());
    for round in (0..cx.run.budget(4, 40)).rev() {
        if !driver.known.model.exists(&session) {
            driver.steps(format!("create {session}"))?;
        }
        // The last kill follows an acknowledgement at once, so that a buffer is always caught full.
        let delay = Some(Duration::from_micros(rng.u64(..1500))).filter(|_| round > 0);
        let stream = Stream { session: &session, round, commits: rng.usize(2..8), delay };
        let sent = stream.until_killed(&mut driver, &victim)?;
        driver.link.close();
        driver.known.model.recovered();
        driver.link.history.note("killed, and connected from another process");
        victim = if round > 0 { cx.new_process()? } else { cx.another_process()? };
        driver.link.reach = Reach::Process(victim.clone());
        driver.link.connect()?;
        if cx.can(Capability::Server)
            && let Some(behind) = Unsettled::set_aside(&mut driver, &session, &sent)?
        {
            unsettled.push(behind);
            session = format!("s{}", unsettled.len() + 1);
        }
        driver.audit()?;
    }
    carry_on(&mut driver, &[session])?;
    unsettled.iter().try_for_each(|session| session.judge(&mut driver))
}

/// Commits to one session, from a process that is about to be killed.
struct Stream<'s> {
    session: &'s str,
    round: usize,
    commits: usize,
    /// The kill comes this long after that many commits, while more follow; or else right then.
    delay: Option<Duration>,
}

impl Stream<'_> {
    /// Gives the ids of the entries that were sent.
    fn until_killed(&self, driver: &mut Driver, victim: &Adapter) -> Verdict<Vec<String>> {
        let Self { session, round, commits, delay } = *self;
        std::thread::scope(|scope| {
            let (trigger, triggered) = mpsc::channel::<()>();
            scope.spawn(move || {
                let _ = triggered.recv();
                std::thread::sleep(delay.unwrap_or_default());
                victim.kill();
            });
            let (mut trigger, mut sent) = (Some(trigger), Vec::new());
            for number in 0..delay.map_or(commits, |_| MOST_COMMITS) {
                trigger.take_if(|_| number == commits);
                let id = format!("e{round}-{number}");
                let lines = match number % 3 {
                    0 => format!("commit {session} {id}"),
                    1 => format!("commit {session} {id}a {id}b *3000; flush"),
                    _ => format!("commit {session} {id} *300; flush"),
                };
                for step in Step::lines(driver.link.cx.claims(), &lines) {
                    let Act::Line(line) = step.act else { continue };
                    let Some(call) = line.call(driver)? else { continue };
                    sent.extend(entry_ids(&call));
                    let result = driver.link.try_call(&line.shown(), &call);
                    if let Err(error) = &result
                        && error.breakdown().is_some()
                    {
                        if trigger.is_some() {
                            return Err(driver.link.failed(&line.shown(), error));
                        }
                        driver.known.model.interrupted(&call);
                        driver.link.history.step(&line.shown(), "cut short");
                        return Ok(sent);
                    }
                    driver.judge(&line.shown(), &call, &result, Tolerance::Strict)?;
                }
            }
            Ok(sent)
        })
    }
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
                Err(error) if !may_fail => return Err(driver.link.failed(&text, error)),
                _ => driver.link.history.step(&text, crate::harness::outcome(&result)),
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
        judged.map(|()| log).map_err(|mismatch| driver.mismatched(&text, &result, mismatch))
    }

    /// Whether or not the commit has landed by now, nothing else has changed.
    fn judge(&self, driver: &mut Driver) -> Verdict {
        let log = self.read(driver)?;
        let acknowledged = self.later.iter().filter(|(_, ok)| *ok).map(|(id, _)| id);
        let count = |id: &String| log.iter().filter(|entry| entry.id == *id).count();
        let Some(id) = self.seen.iter().chain(acknowledged).find(|id| count(id) != 1) else {
            return Ok(());
        };
        driver.link.history.step(&format!("entries {}", self.session), "differs");
        let times = crate::text::counted(count(id), "time");
        Err(driver.link.history.fail(format!("{id} was stored, and is now in the log {times}.")))
    }
}
