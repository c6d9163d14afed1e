//! A store that writes its calls down in one file, and replays them to rebuild its [`Db`].
//!
//! Replay goes through the same function as a live call, so a defect planted there persists.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{
    Backend, Capability, Claims, Clock, Durability, Place, Result, SessionRepo, SystemClock,
    Writers,
};
use sessionproof_memory::Memory;

use super::{Db, Origin, Session};

type Answer = Arc<dyn Fn(&mut Db, Call) -> Result<Reply> + Send + Sync>;
type Wrap = Arc<dyn Fn(Connection) -> Result<Box<dyn SessionRepo>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Journal {
    pub claims: Claims,
    /// Runs under the lock, and again on replay.
    pub answer: Answer,
    /// Runs on each session, once a new connection has replayed the file.
    pub opened: fn(&mut Session),
    /// Stands between the caller and the lock.
    pub wrap: Wrap,
}

impl Journal {
    pub fn new() -> Self {
        let claims = Claims::new(Durability::Process).writers(Writers::Many);
        Self {
            // `edits::base` adds the later ones.
            claims: claims.with(
                Memory::new().claims().capabilities().filter(|it| *it <= Capability::Ordered),
            ),
            answer: Arc::new(Db::answer),
            opened: |_| {},
            wrap: Arc::new(|connection| Ok(Box::new(Layered(connection)))),
        }
    }

    pub fn claiming(self, change: impl FnOnce(Claims) -> Claims) -> Self {
        Self { claims: change(self.claims), ..self }
    }
}

impl Backend for Journal {
    fn name(&self) -> String {
        "journal".into()
    }

    fn claims(&self) -> Claims {
        self.claims.clone()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let mut options = File::options();
        let mut connection = Connection {
            dir: place.dir.clone(),
            db: Db::default(),
            unwritten: Vec::new(),
            file: options.read(true).append(true).create(true).open(place.dir.join("journal"))?,
            replayed: 0,
            buffers: self.claims.has(Capability::Flush),
            answer: self.answer.clone(),
        };
        connection.locked(|it| it.replay(Origin::Reopening))?;
        connection.db.sessions.values_mut().for_each(self.opened);
        (self.wrap)(connection)
    }
}

/// A line of the file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    process: u32,
    time: u64,
    pub call: Call,
}

pub(crate) struct Connection {
    pub dir: PathBuf,
    pub db: Db,
    /// What `db` has and the file has not. Only under `flush` does it outlast a call.
    pub unwritten: Vec<Record>,
    file: File,
    /// How much of the file `db` has.
    replayed: u64,
    buffers: bool,
    answer: Answer,
}

impl Layer for Connection {
    fn call(&mut self, call: Call) -> Result<Reply> {
        self.locked(|this| {
            this.replay(Origin::CatchingUp)?;
            let (time, sessions) = (SystemClock.now(), this.db.sessions.len());
            (this.db.now, this.db.origin) = (time, Origin::Live);
            let result = (this.answer)(&mut this.db, call.clone());
            let drains = !this.buffers || matches!(call, Call::Flush {} | Call::Disconnect {});
            // With a defect, a refused write or a read may have changed something too.
            if call.is_write() || this.db.sessions.len() != sessions {
                this.unwritten.push(Record { process: std::process::id(), time, call });
            }
            if drains {
                this.drain().inspect_err(|_| (this.db, this.replayed) = Default::default())?;
            }
            result
        })
    }
}

impl Connection {
    fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.file.lock()?;
        let result = work(self);
        self.file.unlock()?;
        result
    }

    fn replay(&mut self, origin: Origin) -> Result<()> {
        let mut news = Vec::new();
        self.file.seek(SeekFrom::Start(self.replayed))?;
        self.file.read_to_end(&mut news)?;
        for line in news.split_inclusive(|byte| *byte == b'\n') {
            if !line.ends_with(b"\n") {
                return Ok(self.file.set_len(self.replayed)?);
            }
            let Record { process, time, call } = serde_json::from_slice(line)?;
            let restarts = origin == Origin::Reopening && process != std::process::id();
            (self.db.now, self.db.origin) =
                (time, if restarts { Origin::Restarting } else { origin });
            // Its caller has had the answer.
            let _ = (self.answer)(&mut self.db, call);
            self.replayed += line.len() as u64;
        }
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        for record in std::mem::take(&mut self.unwritten) {
            let line = serde_json::to_string(&record)? + "\n";
            self.file.write_all(line.as_bytes())?;
            self.replayed += line.len() as u64;
        }
        Ok(())
    }
}
