//! A store with a log for each session, which is safe from power loss but for the planted flaw.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessionproof::{
    Backend, Capability, Claims, Durability, Entry, Error, ErrorKind, Meta, Place, Receipt, Result,
    SessionRepo, Value, Write, Writers,
};

use super::files::{BUFFER, Files, sync};
use super::flaw::{Flaw, Planted, Work};
use super::log::{Log, corrupt, encode};

const FORMAT: &[u8] = b"logs, version 1\n";
const COMMITS_BEFORE_COMPACTION: usize = 100;

const SNAPSHOT_AT: usize = 250;
const ROTATION_AT: u64 = 1 << 20;

pub(super) struct Logs(pub Planted, pub Writers);

impl Backend for Logs {
    fn name(&self) -> String {
        "logs".to_owned()
    }

    fn claims(&self) -> Claims {
        use Capability::{AtomicCommit, Delete, Fork, Lifecycle, Listing, Transfer, Values};
        let mut claims = Claims::new(Durability::Power).with([
            Lifecycle,
            Listing,
            Delete,
            Fork,
            Transfer,
            AtomicCommit,
            Values,
        ]);
        claims.writers = self.1;
        claims
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let (planted, mut files) = (self.0, Files::new(self.0, self.1 == Writers::Many));
        let shared = (self.1 == Writers::Many).then(|| place.dir.clone());
        let _turn = take_turn(shared.as_deref(), &mut files)?;
        let (format, folder) = (place.dir.join("format"), place.dir.join("logs"));
        if !format.exists() {
            files.replace(Work::Connect, &format, FORMAT)?;
        } else if fs::read(format)? != FORMAT {
            return Err(corrupt("the format is unknown"));
        }
        fs::create_dir_all(&folder)?;
        if !planted.has(Work::Connect, Flaw::NoParentSync) {
            sync(&place.dir)?;
        }
        if !planted.has(Work::Connect, Flaw::TrustsFoundNames) {
            sync(&folder)?;
        }
        let lock = planted.has(Work::Connect, Flaw::ExclusiveLock).then(|| place.dir.join("lock"));
        lock.as_ref().map(File::create_new).transpose()?;
        Ok(Box::new(Repo {
            planted,
            files,
            folder,
            lock,
            shared,
            repaired: HashSet::new(),
            cached: None,
            parsed: Cell::new(None),
        }))
    }
}

struct Repo {
    planted: Planted,
    files: Files,
    folder: PathBuf,
    lock: Option<PathBuf>,
    /// The logs that this connection has looked for a torn record in.
    repaired: HashSet<PathBuf>,
    /// The folder to lock, if there are many writers.
    shared: Option<PathBuf>,
    /// The latest log that was read, with the length of its file.
    cached: Option<((PathBuf, u64), Vec<Entry>)>,
    /// The latest bytes that were read, and their log. It saves time, and changes no answer.
    parsed: Cell<Option<(Vec<u8>, Arc<Log>)>>,
}

/// Keeps the other connections out until it is dropped.
fn take_turn(shared: Option<&Path>, files: &mut Files) -> Result<Option<File>> {
    let Some(folder) = shared.map(File::open).transpose()? else { return Ok(None) };
    files.has_waited = folder.try_lock().is_err();
    folder.lock()?;
    Ok(Some(folder))
}

impl Repo {
    fn turn(&mut self) -> Result<Option<File>> {
        take_turn(self.shared.as_deref(), &mut self.files)
    }

    fn path(&self, session: &str) -> PathBuf {
        let name: String = session.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(format!("s{name}.log"))
    }

    fn read(&self, path: &Path) -> Result<Arc<Log>> {
        match self.files.read(path) {
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    || self.planted.has(Work::Read, Flaw::UnreadableIsMissing) =>
            {
                Err(Error::new(ErrorKind::NotFound, error))
            }
            Err(error) => Err(error.into()),
            Ok(bytes) => {
                let earlier =
                    self.parsed.take().map(|(bytes, log)| (bytes, Arc::unwrap_or_clone(log)));
                let log = Arc::new(Log::parse(&bytes, earlier, self.planted)?);
                self.parsed.set(Some((bytes, log.clone())));
                Ok(log)
            }
        }
    }

    fn load(&self, session: &str) -> Result<Log> {
        self.read(&self.path(session)).map(Arc::unwrap_or_clone)
    }

    fn save(&mut self, work: Work, log: &Log) -> Result<Meta> {
        self.files.replace(work, &self.path(&log.meta.id), &log.to_bytes()?)?;
        Ok(log.meta.clone())
    }

    fn repair(&mut self, log: &Log) -> Result<()> {
        let path = self.path(&log.meta.id);
        let checked_before = !self.repaired.insert(path.clone());
        let has = |flaw| self.planted.has(Work::Commit, flaw);
        let looks_once = has(Flaw::RepairsOnce)
            || has(Flaw::TrustsRollback)
            || self.planted.has(Work::Sharing, Flaw::RepairsOnce);
        match log.torn_at {
            _ if has(Flaw::KeepsTornTail) || (looks_once && checked_before) => Ok(()),
            Some(_) if self.planted.is_in(Work::Repair) => self.save(Work::Repair, log).map(drop),
            Some(length) => Ok(File::options().write(true).open(path)?.set_len(length)?),
            None => Ok(()),
        }
    }

    fn append(&mut self, session: &str, writes: &[Write]) -> Result<()> {
        let record = encode(writes)?;
        let work = match () {
            () if self.planted.is_in(Work::LargeCommit) && record.len() > BUFFER => {
                Work::LargeCommit
            }
            () if self.planted.is_in(Work::ValueCommit)
                && !writes.iter().all(|it| matches!(it, Write::Entry(_))) =>
            {
                Work::ValueCommit
            }
            () => Work::Commit,
        };
        let path = self.path(session);
        let pieces = [
            (Flaw::RecordForEachWrite, 1),
            (Flaw::RecordForEachHundred, 100),
            (Flaw::RecordForEachFiveHundred, 500),
        ];
        if let Some((_, size)) = pieces.into_iter().find(|(flaw, _)| self.planted.has(work, *flaw))
        {
            return writes
                .chunks(size)
                .try_for_each(|write| Ok(self.files.append(work, &path, &encode(write)?)?));
        }
        Ok(self.files.append(work, &path, &record)?)
    }
}

impl SessionRepo for Repo {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let (_turn, log) = (self.turn()?, self.read(&self.path(session))?);
        self.repair(&log)?;
        let (before, length) = (log.writes.len(), fs::metadata(self.path(session))?.len());
        let extended = || Log::new(log.meta.clone(), [&log.writes, writes].concat());
        let crosses = |limit: u64, old: u64, new: u64| old < limit && limit <= new;
        if self.planted.is_in(Work::Rewrite) {
            self.save(Work::Rewrite, &extended())?;
        } else if self.planted.is_in(Work::Detach)
            && log.meta.forked_from.is_some()
            && log.commits == 1
        {
            self.save(Work::Detach, &extended())?;
        } else if self.planted.is_in(Work::Snapshot)
            && crosses(SNAPSHOT_AT as u64, before as u64, (before + writes.len()) as u64)
        {
            self.save(Work::Snapshot, &extended())?;
        } else if self.planted.is_in(Work::Rotation)
            && crosses(ROTATION_AT, length, length + encode(writes)?.len() as u64)
        {
            self.save(Work::Rotation, &extended())?;
        } else if log.commits >= COMMITS_BEFORE_COMPACTION {
            self.save(Work::Compaction, &extended())?;
        } else {
            self.append(session, writes)?;
        }
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        if self.planted.has(Work::Sharing, Flaw::ReaderRepairs) {
            let log = self.load(session)?;
            return self.repair(&log).map(|()| log.entries());
        }
        let (_turn, log, path) = (self.turn()?, self.load(session)?, self.path(session));
        let key = (path.clone(), fs::metadata(path)?.len());
        let is_trusted = self.planted.has(Work::Sharing, Flaw::CachesByLength);
        let cached = self.cached.take().filter(|(known, _)| is_trusted && *known == key);
        Ok(self.cached.insert(cached.unwrap_or((key, log.entries()))).1.clone())
    }

    fn disconnect(&mut self) -> Result<()> {
        self.files.drain()?;
        Ok(self.lock.take().map_or(Ok(()), fs::remove_file)?)
    }

    fn create(&mut self, session: &str) -> Result<Meta> {
        let _turn = self.turn()?;
        let is_taken = match self.planted.has(Work::Create, Flaw::UnreadableIsMissing) {
            true => self.load(session).is_ok(),
            false => self.path(session).exists(),
        };
        if is_taken {
            self.files.catch_up()?;
            return self.open(session);
        }
        self.save(Work::Create, &Log::new(Meta::new(session, None), Vec::new()))
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        Ok(self.load(session)?.meta)
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        let paths =
            fs::read_dir(&self.folder)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
        let logs = paths.iter().filter(|path| path.extension().is_some_and(|it| it == "log"));
        logs.map(|path| Ok(self.read(path)?.meta.clone())).collect()
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        let _turn = self.turn()?;
        self.load(session)?;
        self.cached = None;
        Ok(self.files.remove(&self.path(session))?)
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        let (_turn, writes) = (self.turn()?, self.load(source)?.writes);
        if self.path(session).exists() {
            return Err(Error::new(ErrorKind::AlreadyExists, "the id is taken"));
        }
        self.save(Work::Fork, &Log::new(Meta::new(session, Some(source.to_owned())), writes))
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        let _turn = self.turn()?;
        self.cached = None;
        let writes = entries.iter().cloned().map(Write::from).collect();
        self.save(Work::Import, &Log::new(Meta::new(session, None), writes)).map(drop)
    }

    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        Ok(self.values(session, namespace, key)?.into_iter().find(|value| value.key == key))
    }

    fn values(&mut self, session: &str, within: &str, prefix: &str) -> Result<Vec<Value>> {
        let mut values = BTreeMap::new();
        for write in self.load(session)?.writes {
            match write {
                Write::SetValue { namespace, key, data } if namespace == within => {
                    _ = values.insert(key, data)
                }
                Write::DeleteValue { namespace, key } if namespace == within => {
                    _ = values.remove(&key)
                }
                _ => {}
            }
        }
        let matching = values.into_iter().filter(|(key, _)| key.starts_with(prefix));
        Ok(matching.map(|(key, data)| Value::new(key, data, None)).collect())
    }
}
