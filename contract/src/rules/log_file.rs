//! A session's file, as a store wrote it, and edited copies of it.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::{Act, Executor, Start};
use crate::harness::{Context, Depth, Driver, Folder, Knowledge, Verdict};
use crate::history::{FaultKind, History, Outcome};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Row, Tolerance, rows_of};
use crate::{Capability, ErrorKind, Result};

/// A closed place whose session `s1` has had some commits.
pub(super) struct LogFile<'c> {
    cx: &'c Context<'c>,
    folder: Folder,
    /// Relative to the place.
    path: PathBuf,
    bytes: Vec<u8>,
    /// The file's size after `create`, and after each commit.
    ends: Vec<usize>,
    history: History,
    /// The last commit's number in the history.
    pub last_step: usize,
    known: Knowledge,
    /// What would be known had the last commit never been answered.
    known_if_torn: Knowledge,
}

impl<'c> LogFile<'c> {
    /// With `bystander`, a session `s2` stands beside it.
    pub fn write(cx: &'c Context<'c>, commits: &[&str], bystander: bool) -> Verdict<Self> {
        let mut driver = cx.fast_driver()?;
        driver.steps(if bystander { "create s2\ncommit s2 e1\ncreate s1" } else { "create s1" })?;
        driver.settle()?;
        // A store need not have a file for a session with no entries.
        let mut bytes = located(&mut driver).map(|(_, bytes)| bytes).unwrap_or_default();
        let (mut ends, mut path) = (vec![bytes.len()], PathBuf::new());
        let (mut known_if_torn, mut last_step) = (driver.known.clone(), 0);
        for commit in commits {
            let call = driver.plan(commit)?;
            known_if_torn = driver.known.clone();
            known_if_torn.model.interrupted(&call);
            driver.call(commit, &call, Tolerance::Strict).map(drop)?;
            last_step = driver.link.history.steps();
            driver.settle()?;
            let before = std::mem::take(&mut bytes);
            (path, bytes) = located(&mut driver)
                .map_err(|why| driver.link.history.fail("file-not-located", why))?;
            if bytes.len() <= before.len() || !bytes.starts_with(&before) {
                let why = "The store claims `log-file`, and this commit did not just add to the end of the file.";
                return Err(driver.link.history.fail("not-append-only", why));
            }
            ends.push(bytes.len());
        }
        driver.disconnect()?;
        known_if_torn.model.recovered();
        let folder = Folder::read(&driver.link.scratch.place.dir)?;
        let (history, known) = (driver.link.history.clone(), driver.known.clone());
        Ok(Self { cx, folder, path, bytes, ends, history, last_step, known, known_if_torn })
    }

    /// Where the commit at this position lies in the file.
    pub fn record(&self, position: usize) -> Range<usize> {
        self.ends[position]..self.ends[position + 1]
    }

    pub fn last_record(&self) -> Range<usize> {
        self.record(self.ends.len() - 2)
    }

    /// Connects to a copy of the place with the file changed.
    pub fn edited(&self, note: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Verdict<Edited<'c>> {
        self.damaged(FaultKind::Damage, &self.known, note, edit)
    }

    /// The same, for an edit that may take the last commit with it.
    pub fn torn(&self, note: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Verdict<Edited<'c>> {
        self.damaged(FaultKind::TornTail, &self.known_if_torn, note, edit)
    }

    fn damaged(
        &self,
        kind: FaultKind,
        known: &Knowledge,
        note: &str,
        edit: impl FnOnce(&mut Vec<u8>),
    ) -> Verdict<Edited<'c>> {
        let scratch = self.cx.fast_scratch(Depth::Shallow)?;
        self.folder.write(&scratch.place.dir)?;
        let (file, mut bytes) = (scratch.place.dir.join(&self.path), self.bytes.clone());
        edit(&mut bytes);
        let (path, content, note) =
            (self.path.clone(), bytes.clone(), format!("{note}, reconnected"));
        let damage =
            move |dir: &Path| Ok(fs::write(dir.join(&path), &content).map(|()| note.clone())?);
        let start = Start { scratch, known: known.clone(), history: self.history.branched() };
        let mut executor = Executor::from(start.driver(self.cx, self.cx.transport()?));
        executor.play(&[Act::Damage(kind, Arc::new(damage)).into(), Act::Connect.into()])?;
        Ok(Edited { executor, file, bytes })
    }
}

/// The file of `s1`, relative to the place, and its bytes. The harness edits no file outside a place.
fn located(driver: &mut Driver) -> Result<(PathBuf, Vec<u8>), String> {
    let path = match driver.link.try_call("locate s1", &Call::Locate { session: "s1".to_owned() }) {
        Ok(Reply::Path(path)) if path.is_absolute() => path,
        Ok(_) => return Err("`locate` did not give an absolute path.".to_owned()),
        Err(error) => return Err(format!("`locate` failed: {error}")),
    };
    let unreadable =
        |cause| format!("`locate` gave {}, which cannot be read: {cause}", path.display());
    let real = path.canonicalize().map_err(unreadable)?;
    match real.strip_prefix(&driver.link.scratch.place.dir) {
        Ok(relative) => Ok((relative.to_owned(), fs::read(&real).map_err(unreadable)?)),
        Err(_) => Err(format!("`locate` gave {}, which is outside the place.", path.display())),
    }
}

/// The other sessions are whole, and listed. How the damaged one is listed is unspecified.
pub(super) fn others_work(driver: &mut Driver, damaged: &str, others: &[&str]) -> Verdict {
    driver.known.model.forget(damaged);
    others.iter().try_for_each(|session| driver.audit_session(session))?;
    if driver.can(Capability::Listing) {
        let result = driver.link.call("list", &Call::List {})?;
        let is_listed = |id: &&str| matches!(&result, Ok(Reply::Sessions(all)) if all.iter().any(|it| it.id == *id));
        if !others.iter().all(is_listed) {
            let due = Mismatch::Expected(format!("a list with {}", others.join(", ")));
            return Err(driver.mismatched("list", &Call::List {}, &result, due));
        }
    }
    Ok(())
}

fn read_s1() -> Call {
    Call::Entries { session: "s1".to_owned() }
}

/// A connection to a copy whose file was changed.
pub(super) struct Edited<'c> {
    pub executor: Executor<'c>,
    file: PathBuf,
    bytes: Vec<u8>,
}

impl Edited<'_> {
    fn entries(&mut self) -> Verdict<(Call, Result<Reply>)> {
        let call = read_s1();
        let result = self.executor.driver.link.call("entries s1", &call)?;
        Ok((call, result))
    }

    fn expect_error(
        &self,
        result: &Result<Reply>,
        allowed: fn(ErrorKind) -> bool,
        due: &str,
    ) -> Verdict {
        match result {
            Err(error) if allowed(error.kind()) => {
                self.executor.driver.link.history.step("entries s1", Outcome::Error(error.kind()));
                Ok(())
            }
            _ => Err(self.executor.driver.mismatched(
                "entries s1",
                &read_s1(),
                result,
                Mismatch::Expected(due.to_owned()),
            )),
        }
    }

    /// Expects an allowed error or at least this many entries, whatever they hold. True if it was an error.
    pub fn read(
        &mut self,
        entries: usize,
        allowed: fn(ErrorKind) -> bool,
        due: &str,
    ) -> Verdict<bool> {
        let (_, result) = self.entries()?;
        let Ok(reply) = &result else {
            return self.expect_error(&result, allowed, due).map(|()| true);
        };
        let actual: Vec<_> = rows_of(reply).into_iter().map(|row| Row::plain(row.label)).collect();
        if actual.len() < entries {
            let expected = (1..=entries).map(|number| Row::plain(format!("e{number}"))).collect();
            let stop = self.executor.driver.mismatched(
                "entries s1",
                &read_s1(),
                &result,
                Mismatch::Rows { expected, actual },
            );
            return Err(stop.explained(format!("Expected {due}.")));
        }
        self.executor.driver.link.history.step("entries s1", Outcome::Ok);
        Ok(false)
    }

    /// Expects an allowed error, or exactly what was committed.
    pub fn exact_or(mut self, allowed: fn(ErrorKind) -> bool, due: &str) -> Verdict {
        let (call, result) = self.entries()?;
        if result.is_err() {
            return self.expect_error(&result, allowed, due);
        }
        let judged = self.executor.driver.judge("entries s1", &call, &result, Tolerance::Strict);
        judged
            .and_then(|()| self.executor.driver.audit())
            .map_err(|stop| stop.explained(format!("Expected {due}.")))
    }

    pub fn others_work(&mut self) -> Verdict {
        others_work(&mut self.executor.driver, "s1", &["s2"])
    }

    /// Tries what an agent would after a failed read. A commit may add to the file, and no more.
    pub fn bytes_are_kept(mut self) -> Verdict {
        let driver = &mut self.executor.driver;
        driver.known.model.forget("s1");
        driver.steps("create s1 -> any\ncommit s1 next(parent=null) -> any")?;
        driver.link.close();
        match fs::read(&self.file) {
            Ok(now) if now.starts_with(&self.bytes) => Ok(()),
            Err(cause) if cause.kind() != NotFound => Err(cause.into()),
            _ => Err(driver.link.history.fail(
                "unreadable-file-destroyed",
                "The store could not read the file, and then changed or removed it.",
            )),
        }
    }
}
