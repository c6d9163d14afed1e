//! A connection: the contract's operations in terms of files.

use std::path::PathBuf;
use std::sync::Arc;
use std::{iter, slice};

use sessionproof_core::{
    Annotations, Branch, Clock, Element, Entry, ErrorKind, ForkPoint, Listing, Meta, Metadata,
    Page, Payload, Projection, Receipt, Result, Scan, SessionRepo, Totals, UsageRow, Value, Window,
    Write,
};
use sessionproof_state::{Edit, Session, already_exists, check_import};

use crate::cache::Cache;
use crate::folder::Folder;
use crate::format::header::Header;
use crate::format::record::encode;
use crate::handle::Patience;
use crate::log_file::LogFile;
use crate::payloads::Span;

pub(crate) struct Repo {
    folder: Folder,
    cache: Cache,
    clock: Arc<dyn Clock>,
}

impl Repo {
    pub(crate) fn new(folder: Folder, clock: Arc<dyn Clock>) -> Self {
        Self { folder, cache: Cache::default(), clock }
    }

    fn read_file<T>(&mut self, id: &str, read: impl FnOnce(&LogFile) -> Result<T>) -> Result<T> {
        self.cache.with(&self.folder, id, |log| {
            log.sync_for_reading(&self.folder);
            read(log)
        })
    }

    fn read<T>(&mut self, id: &str, read: impl FnOnce(&Session<Span>) -> T) -> Result<T> {
        self.read_file(id, |log| Ok(read(log.session())))
    }

    fn append(&mut self, id: &str, expected_seq: Option<u64>, writes: &[Write]) -> Result<Receipt> {
        self.cache.with(&self.folder, id, |log| {
            // First, because a caller who retries takes "the id is taken" to mean that it is saved.
            log.settle(&self.folder)?;
            log.session().check(expected_seq, writes)?;
            log.append(writes, self.clock.now())
        })
    }

    fn edit(&mut self, id: &str, edit: Edit<Payload>) -> Result<()> {
        self.cache.with(&self.folder, id, |log| {
            log.settle(&self.folder)?;
            log.edit(&self.folder, &edit, self.clock.now())
        })
    }

    /// Runs `existing` on the session, or if there is none, `missing`, which gives `None` when
    /// another connection has made the session in the meantime.
    fn existing_or<T>(
        &mut self,
        id: &str,
        existing: impl Fn(&Folder, &mut LogFile) -> Result<T>,
        missing: impl Fn(&Folder) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut patience = Patience::new();
        loop {
            match self.cache.with(&self.folder, id, |log| existing(&self.folder, log)) {
                Err(why) if why.kind() == ErrorKind::NotFound => {}
                outcome => return outcome,
            }
            if let Some(made) = missing(&self.folder)? {
                return Ok(made);
            }
            patience.wait(&self.folder.path(id))?;
        }
    }

    fn copy(&mut self, source: &str, id: &str, point: Option<&ForkPoint>) -> Result<Meta> {
        let (meta, now) = (Meta::new(id, Some(source.into())), self.clock.now());
        self.cache.with(&self.folder, source, |log| {
            // A fork must not keep a commit that its source could still lose. A source that is
            // read-only cannot be settled, and has no commit under way either.
            if !log.handle.file.metadata()?.permissions().readonly() {
                log.settle(&self.folder)?;
            }
            let copies = log.session().fork(point)?;
            let header = Header::new(meta.clone(), now, log.session().next_seq(), copies.len());
            let mut payloads = log.payloads(copies.len());
            let lines = copies.into_iter().map(|copy| {
                let (write, seq, time) = copy.resolve(now, |span| payloads.fetch(span))?;
                encode(&[write], seq, time).map(String::into_bytes)
            });
            self.folder.publish(&header, lines, false)?.then_some(meta).ok_or(already_exists(id))
        })
    }
}

impl SessionRepo for Repo {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        self.append(session, None, writes).map(Some)
    }

    fn commit_if(&mut self, session: &str, expected_seq: u64, writes: &[Write]) -> Result<Receipt> {
        self.append(session, Some(expected_seq), writes)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        self.scan(session, &Scan::default())
    }

    fn create(&mut self, session: &str) -> Result<Meta> {
        let header = Header::new(Meta::new(session, None), self.clock.now(), 1, 0);
        self.existing_or(
            session,
            |folder, log| log.settle(folder).map(|()| log.replay.header.meta()),
            |folder| Ok(folder.publish(&header, iter::empty(), false)?.then(|| header.meta())),
        )
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        self.read_file(session, |log| Ok(log.replay.header.meta()))
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        self.folder.sessions(None)?.map(|found| Ok(found?.1)).collect()
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.cache.take(session);
        self.folder.delete(session)
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        self.copy(source, session, None)
    }

    fn fork_at(&mut self, source: &str, session: &str, point: &ForkPoint) -> Result<Meta> {
        self.copy(source, session, Some(point))
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        let (writes, now) = (check_import(entries)?, self.clock.now());
        let publish = |folder: &Folder, meta, first: u64, replace| {
            let header = Header::new(meta, now, first + writes.len() as u64, writes.len());
            let line =
                |(seq, write)| encode(slice::from_ref(write), seq, now).map(String::into_bytes);
            folder.publish(&header, (first..).zip(&writes).map(line), replace)
        };
        let outcome = self.existing_or(
            session,
            |folder, log| {
                publish(folder, log.replay.header.meta(), log.session().next_seq(), true).map(drop)
            },
            |folder| Ok(publish(folder, Meta::new(session, None), 1, false)?.then_some(())),
        );
        // The replaced file keeps its disk space for as long as it is open.
        self.cache.take(session);
        outcome
    }

    fn locate(&mut self, session: &str) -> Result<PathBuf> {
        let path = self.folder.path(session);
        // Not opened, because a damaged file is the one that people look for.
        if path.try_exists()? { Ok(path) } else { Err(sessionproof_state::not_found(session)) }
    }

    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        self.read(session, |state| state.value(namespace, key))
    }

    fn values(&mut self, session: &str, namespace: &str, prefix: &str) -> Result<Vec<Value>> {
        self.read(session, |state| state.values(namespace, prefix))
    }

    fn elements(
        &mut self,
        session: &str,
        namespace: &str,
        key: &str,
        window: &Window,
    ) -> Result<Vec<Element>> {
        self.read(session, |state| state.elements(namespace, key, window))
    }

    fn usage(&mut self, session: &str, window: &Window) -> Result<Vec<UsageRow>> {
        self.read(session, |state| state.usage(window))
    }

    fn totals(&mut self, session: &str) -> Result<Totals> {
        self.read(session, Session::totals)
    }

    fn projection(&mut self, session: &str, name: &str) -> Result<Option<Projection>> {
        self.read(session, |state| state.projection(name))
    }

    fn alarm(&mut self, session: &str) -> Result<Option<u64>> {
        self.read(session, Session::alarm)
    }

    fn entry(&mut self, session: &str, id: &str) -> Result<Option<Entry>> {
        let found =
            self.read_file(session, |file| file.entries(|log| Ok(Vec::from_iter(log.get(id)))));
        Ok(found?.pop())
    }

    fn scan(&mut self, session: &str, scan: &Scan) -> Result<Vec<Entry>> {
        self.read_file(session, |file| file.entries(|log| Ok(log.scan(scan))))
    }

    fn branch(&mut self, session: &str, branch: &Branch) -> Result<Vec<Entry>> {
        self.read_file(session, |file| file.entries(|log| log.branch(branch)))
    }

    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        self.cache.with(&self.folder, session, |file| {
            file.settle(&self.folder)?;
            let Some(last) = file.entries(|log| Ok(log.last(1)))?.pop() else { return Ok(None) };
            file.edit(&self.folder, &Edit::Pop, self.clock.now()).map(|()| Some(last))
        })
    }

    fn rewind(&mut self, session: &str, to: &str) -> Result<()> {
        self.edit(session, Edit::Rewind(to.into()))
    }

    fn update(&mut self, session: &str, id: &str, payload: &Payload) -> Result<()> {
        self.edit(session, Edit::Update(id.into(), payload.clone()))
    }

    fn compact(&mut self, session: &str, through: &str, entries: &[Entry]) -> Result<()> {
        self.edit(session, Edit::compact(through, entries))
    }

    fn annotate(&mut self, session: &str, fields: &Annotations) -> Result<()> {
        self.edit(session, Edit::Annotate(fields.clone()))
    }

    fn recent(&mut self, session: &str, last: usize) -> Result<Vec<Entry>> {
        self.read_file(session, |file| file.entries(|log| Ok(log.last(last))))
    }

    fn metadata(&mut self, session: &str) -> Result<Metadata> {
        self.read(session, Session::metadata)
    }

    fn list_page(&mut self, page: &Page) -> Result<Listing> {
        let rest = self.folder.sessions(sessionproof_state::after(page)?)?;
        sessionproof_state::page(page, rest)
    }
}
