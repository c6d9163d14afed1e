//! A closed place with three sessions, and what each of its files is seen to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::harness::{Context, Driver, Verdict};
use crate::model::Tolerance;
use crate::rules::on_disk::{contents, filler};

/// The session that is damaged. Its id is unlike anything else in a file's name.
pub(super) const VICTIM: &str = "chat7q";
pub(super) const OTHERS: [&str; 2] = ["s2", "s3"];
pub(super) const SESSIONS: [&str; 3] = [OTHERS[0], VICTIM, OTHERS[1]];
/// Each session gets this many commits of one entry, in turn with the others.
pub(super) const ROUNDS: usize = 3;

/// The text in the payload of a session's entry.
pub(super) fn text(session: &str, round: usize) -> String {
    filler(session.bytes().map(u64::from).sum::<u64>() * 10 + round as u64, 300)
}

pub(super) struct Site<'c> {
    pub driver: Driver<'c>,
    /// In the order in which they appeared.
    pub files: Vec<StoredFile>,
}

pub(super) struct StoredFile {
    /// Relative to the place.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// The one session that it belongs to.
    pub owner: Option<&'static str>,
}

/// For each file, the step at which it appeared, and the session of each step that changed it.
#[derive(Default)]
struct Changes {
    steps: usize,
    latest: BTreeMap<PathBuf, Vec<u8>>,
    by_file: BTreeMap<PathBuf, (usize, Vec<Option<&'static str>>)>,
}

impl Changes {
    fn note(&mut self, driver: &Driver, session: Option<&'static str>) {
        let now = contents(&driver.link.scratch.place.dir);
        self.steps += 1;
        for (path, _) in now.iter().filter(|(path, bytes)| self.latest.get(*path) != Some(bytes)) {
            self.by_file.entry(path.clone()).or_insert((self.steps, Vec::new())).1.push(session);
        }
        self.latest = now;
    }
}

impl<'c> Site<'c> {
    /// Each trial writes its own, so that nothing depends on a copy being faithful.
    pub fn write(cx: &'c Context<'c>) -> Verdict<Self> {
        let mut driver = cx.fast_driver()?;
        let mut changes = Changes::default();
        changes.note(&driver, None);
        for (round, session) in (1..=ROUNDS).flat_map(|round| SESSIONS.map(|it| (round, it))) {
            if round == 1 {
                driver.steps(format!("create {session}"))?;
            }
            let payload = format!(r#"{{"text":"{}"}}"#, text(session, round));
            let call = driver.plan(&format!("commit {session} e{round}(payload={payload})"))?;
            let shown = format!("commit {session} e{round}");
            driver.call(&shown, &call, Tolerance::Strict).map(drop)?;
            driver.settle()?;
            changes.note(&driver, Some(session));
        }
        driver.audit()?;
        driver.disconnect()?;
        let mut files = Vec::new();
        for (path, bytes) in contents(&driver.link.scratch.place.dir) {
            let (born, writers) = changes.by_file.remove(&path).unwrap_or((usize::MAX, Vec::new()));
            let mut file = StoredFile { path, bytes, owner: None };
            file.owner = SESSIONS.into_iter().find(|session| file.belongs_to(session, &writers));
            files.push((born, file));
        }
        files.sort_by_key(|(born, _)| *born);
        Ok(Self { driver, files: files.into_iter().map(|(_, file)| file).collect() })
    }
}

impl StoredFile {
    /// A file that one commit wrote may be a segment of a shared log, unless its name says whose it is.
    fn belongs_to(&self, session: &str, writers: &[Option<&str>]) -> bool {
        let is_named = session == VICTIM && self.path.to_string_lossy().contains(VICTIM);
        let held: BTreeSet<_> = SESSIONS.into_iter().filter(|it| self.holds_any_of(it)).collect();
        (is_named || writers.len() > 1 || (1..=ROUNDS).all(|round| self.holds(session, round)))
            && writers.iter().all(|writer| *writer == Some(session))
            && held.iter().all(|it| *it == session)
    }

    fn holds_any_of(&self, session: &str) -> bool {
        (1..=ROUNDS).any(|round| self.holds(session, round))
    }

    fn holds(&self, session: &str, round: usize) -> bool {
        self.bytes.contains_str(text(session, round))
    }
}
