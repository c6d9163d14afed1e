//! One connection to one place, and the operations that are timed on it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sessionproof::cli::TempPlace;
use sessionproof::{Backend, Capability, Claims, Entry, Payload, SessionRepo, Write};

use super::subject::Subject;

const PAYLOAD_BYTES: usize = 1000;
const LOG: &str = "log";

pub struct Client<'a> {
    backend: &'a dyn Backend,
    claims: Claims,
    /// Before the place, so that it is closed first.
    repo: Option<Box<dyn SessionRepo>>,
    place: TempPlace,
    /// Seeded alike for each client. Payloads differ, so a store gains nothing by sharing them.
    rng: fastrand::Rng,
    entries: usize,
    sessions: usize,
}

impl<'a> Client<'a> {
    pub fn new(subject: &'a Subject, dir: &Path) -> Result<Self> {
        let (backend, place) = (&*subject.backend, subject.place(dir)?);
        let (claims, rng) = (backend.claims(), fastrand::Rng::with_seed(0));
        let mut client = Self { backend, claims, repo: None, place, rng, entries: 0, sessions: 0 };
        client.connect()?;
        Ok(client)
    }

    /// Appends to the log, in one commit.
    pub fn commit(&mut self, count: usize) -> Result<Duration> {
        if self.entries == 0 {
            self.create(LOG)?;
        }
        let positions = self.entries..self.entries + count;
        let writes: Vec<_> = positions.map(|position| self.entry(position)).collect();
        self.entries += count;
        self.acknowledged("commit", |repo| repo.commit(LOG, &writes))
    }

    pub fn read(&mut self) -> Result<Duration> {
        let (entries, took) = self.call("entries", |repo| repo.entries(LOG))?;
        let (found, due) = (entries.len(), self.entries);
        ensure!(
            found == due,
            "it returned {found} of {due} entries; check it with `sessionproof run`"
        );
        Ok(took)
    }

    /// Without `lifecycle` there is no `open`, and a read is the only way to reach a session.
    pub fn reopen(&mut self) -> Result<Duration> {
        self.disconnect()?;
        let connecting = self.connect()?;
        if self.claims.has(Capability::Lifecycle) {
            Ok(connecting + self.call("open", |repo| repo.open(LOG))?.1)
        } else {
            Ok(connecting + self.read()?)
        }
    }

    pub fn fork(&mut self) -> Result<Duration> {
        let id = self.new_session_id();
        let took = self.acknowledged("fork", |repo| repo.fork(LOG, &id))?;
        if self.claims.has(Capability::Delete) {
            self.acknowledged("delete", |repo| repo.delete(&id))?;
            self.sessions -= 1;
        }
        Ok(took)
    }

    /// Adds a session of one entry.
    pub fn add_session(&mut self) -> Result<()> {
        let (id, writes) = (self.new_session_id(), [self.entry(0)]);
        self.create(&id)?;
        self.acknowledged("commit", |repo| repo.commit(&id, &writes)).map(drop)
    }

    pub fn list(&mut self) -> Result<Duration> {
        let (sessions, took) = self.call("list", |repo| repo.list())?;
        let (found, due) = (sessions.len(), self.sessions);
        ensure!(
            found == due,
            "it listed {found} of {due} sessions; check it with `sessionproof run`"
        );
        Ok(took)
    }

    pub fn disconnect(&mut self) -> Result<()> {
        self.call("disconnect", |repo| repo.disconnect())?;
        self.place.with(|_| self.repo = None);
        Ok(())
    }

    fn connect(&mut self) -> Result<Duration> {
        let (repo, took) = self.place.with(|place| {
            let mut place = place.clone();
            let has_owners = self.backend.claims().has(Capability::Owners);
            place.owner = has_owners.then(|| sessionproof::Place::DEFAULT_OWNER.to_owned());
            timed("connect", || self.backend.connect(&place))
        })?;
        self.repo = Some(repo);
        Ok(took)
    }

    fn create(&mut self, id: &str) -> Result<()> {
        if self.claims.has(Capability::Lifecycle) {
            self.call("create", |repo| repo.create(id))?;
        }
        Ok(())
    }

    fn new_session_id(&mut self) -> String {
        self.sessions += 1;
        format!("s{:016x}", self.rng.u64(..))
    }

    fn entry(&mut self, position: usize) -> Write {
        let (head, tail) = (r#"{"role":"user","text":""#, r#""}"#);
        let text: String =
            (head.len() + tail.len()..PAYLOAD_BYTES).map(|_| self.rng.alphanumeric()).collect();
        let parent = position.checked_sub(1).map(|parent| format!("e{parent}"));
        Entry::new(
            format!("e{position}"),
            parent,
            "message",
            Payload::from([head, &text, tail].concat()),
        )
        .into()
    }

    /// The time until a write is acknowledged, which a store that buffers does at the next flush.
    fn acknowledged<T>(
        &mut self,
        method: &str,
        write: impl FnOnce(&mut dyn SessionRepo) -> sessionproof::Result<T>,
    ) -> Result<Duration> {
        let (_, mut took) = self.call(method, write)?;
        if self.claims.has(Capability::Flush) {
            took += self.call("flush", |repo| repo.flush())?.1;
        }
        Ok(took)
    }

    fn call<T>(
        &mut self,
        method: &str,
        call: impl FnOnce(&mut dyn SessionRepo) -> sessionproof::Result<T>,
    ) -> Result<(T, Duration)> {
        let repo = self.repo.as_deref_mut().context("not connected")?;
        self.place.with(|_| timed(method, || call(repo)))
    }
}

fn timed<T>(method: &str, call: impl FnOnce() -> sessionproof::Result<T>) -> Result<(T, Duration)> {
    let started = Instant::now();
    let answer = call().with_context(|| format!("`{method}` failed"))?;
    Ok((answer, started.elapsed()))
}
