//! Damaged files, in a store of any format.

mod site;
mod spoil;

use bstr::ByteSlice;

use super::Table;
use super::log_file::others_work;
use super::on_disk::{contents, in_sight};
use crate::harness::{Context, Driver, Reach, Stop, Verdict, outcome};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Row};
use crate::store::Breakdown;
use crate::text::counted;
use crate::{Adapter, Error, ErrorKind, Result};
use site::{OTHERS, ROUNDS, SESSIONS, Site, StoredFile, VICTIM, text};
use spoil::Spoil;

pub(super) const RULES: Table = &[
    ("damage.reported", |cx| each(cx, spoil::noticed_or_harmless, NOT_FOUND, reported)),
    ("damage.rescuable", |cx| each(cx, spoil::noticed_or_harmless, NOT_FOUND, rescuable)),
    ("damage.contained", |cx| each(cx, spoil::of_own_files, NONE_OWNED, contained)),
];

const NOT_FOUND: &str = "the session's entries could not be found in any file";
const NONE_OWNED: &str = "no file belongs to one session";

/// A place with one spoiled file. It is read in another process, which the damage may end.
struct Trial<'c, 'r> {
    driver: Driver<'c>,
    reader: &'r mut Adapter,
    spoil: Spoil,
}

/// `judge` says whether it had anything to judge.
fn each(
    cx: &Context,
    spoils: fn(&[StoredFile]) -> Vec<Spoil>,
    if_none: &str,
    judge: fn(Trial) -> Verdict<bool>,
) -> Verdict {
    in_sight(cx)?;
    let (mut reader, mut judged) = (cx.another_process()?, 0);
    for position in 0..cx.run.samples(24, 240) {
        let Site { driver, files } = Site::write(cx)?;
        let Some(spoil) = spoils(&files).into_iter().nth(position) else { break };
        let how = spoil.apply(&driver.link.scratch.place.dir)?;
        driver.link.history.note(format!("disconnected; {how}; connected from another process"));
        judged += usize::from(judge(Trial { driver, reader: &mut reader, spoil })?);
    }
    if judged == 0 {
        return Err(Stop::unexercised(if_none));
    }
    cx.run.remark(counted(judged, "damaged file"));
    Ok(())
}

impl Trial<'_, '_> {
    /// Connects, unless it is connected and its process lives.
    fn connect(&mut self) -> Verdict<Result<()>> {
        let link = &mut self.driver.link;
        if link.is_connected() && self.reader.is_alive() {
            return Ok(Ok(()));
        }
        link.close();
        if !self.reader.is_alive() {
            *self.reader = link.cx.another_process()?;
        }
        link.reach = Reach::Process(self.reader.clone());
        let connected = link.try_connect();
        self.unless_hung("connect", connected)
    }

    /// A store that refuses to connect, panics or dies has at least not hidden the damage.
    fn attempt(&mut self, step: &str) -> Verdict<Result<Reply>> {
        let call = self.driver.plan(step)?;
        let result = self.connect()?.and_then(|()| self.driver.link.try_call(step, &call));
        self.unless_hung(step, result)
    }

    /// Makes a call whose answer does not matter.
    fn try_step(&mut self, step: &str) -> Verdict<Result<Reply>> {
        let result = self.attempt(step)?;
        self.driver.link.history.step(step, outcome(&result));
        Ok(result)
    }

    fn unless_hung<T>(&self, step: &str, result: Result<T>) -> Verdict<Result<T>> {
        let is_hang = |error: &Error| error.breakdown() == Some(Breakdown::TimedOut);
        match result {
            Err(error) if is_hang(&error) => Err(self.driver.link.failed(step, &error)),
            result => Ok(result),
        }
    }

    /// Whether each of these texts is in some file.
    fn on_disk(&self, texts: &[String]) -> Vec<bool> {
        let files = contents(&self.driver.link.scratch.place.dir);
        texts.iter().map(|text| files.values().any(|bytes| bytes.contains_str(text))).collect()
    }
}

fn reported(mut trial: Trial) -> Verdict<bool> {
    for session in [VICTIM].into_iter().chain(OTHERS) {
        let step = format!("entries {session}");
        let result = trial.attempt(&step)?;
        let found = match &result {
            Ok(Reply::Entries(entries)) => Some(&entries[..]),
            Err(error) if error.kind() == ErrorKind::NotFound => Some(&[][..]),
            _ => None,
        };
        let least = if trial.spoil.hides_nothing { ROUNDS } else { 1 };
        if let Some(found) = found.filter(|found| found.len() < least) {
            let expected = (1..=ROUNDS).map(|round| Row::plain(format!("e{round}"))).collect();
            let actual = found.iter().map(|entry| Row::plain(entry.id.clone())).collect();
            let stop = trial.driver.mismatched(&step, &result, Mismatch::Rows { expected, actual });
            return Err(
                stop.explained("Expected an error that reports the damage, or the entries.")
            );
        }
        trial.driver.link.history.step(&step, outcome(&result));
    }
    Ok(true)
}

fn rescuable(mut trial: Trial) -> Verdict<bool> {
    // A log that all sessions share may end at its first bad record, as a write-ahead log does.
    let rounds = if trial.spoil.hides_nothing { ROUNDS } else { 1 };
    let entries: Vec<_> = (1..=rounds).flat_map(|round| SESSIONS.map(|it| (it, round))).collect();
    let texts: Vec<_> = entries.iter().map(|(session, round)| text(session, *round)).collect();
    let before = trial.on_disk(&texts);
    // What an agent would do: read, and carry on.
    let mut steps = SESSIONS.map(|session| format!("entries {session}")).to_vec();
    steps.extend(["list".to_owned(), format!("create {VICTIM}")]);
    steps.extend([format!("commit {VICTIM} next(parent=null)"), "flush".to_owned()]);
    for step in steps {
        if is_claimed(&mut trial.driver, &step)? {
            trial.try_step(&step).map(drop)?;
        }
    }
    let mut returned = String::new();
    for session in SESSIONS {
        if let Ok(Reply::Entries(log)) = trial.attempt(&format!("entries {session}"))? {
            returned.extend(log.iter().map(|entry| entry.payload.as_str()));
        }
    }
    let disconnected = trial.driver.link.try_call("disconnect", &Call::Disconnect {});
    trial.unless_hung("disconnect", disconnected).map(drop)?;
    let after = trial.on_disk(&texts);
    let is_lost = |at: &usize| before[*at] && !after[*at] && !returned.contains(&texts[*at]);
    match (0..texts.len()).find(is_lost).map(|at| entries[at]) {
        Some((session, round)) => Err(trial.driver.link.history.fail(format!(
            "The payload of e{round} in {session} was still whole after the damage. \
             Now no file holds it, and the store does not return it."
        ))),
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
    trial.connect()?.map_err(|error| trial.driver.link.failed("connect", &error))?;
    let driver = &mut trial.driver;
    driver.steps(format!("commit {} next\ncreate s4\ncommit s4 e1", OTHERS[0]))?;
    others_work(driver, VICTIM, &[OTHERS[0], OTHERS[1], "s4"])?;
    Ok(true)
}
