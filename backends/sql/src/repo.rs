//! The store's methods, each as one transaction.

use std::sync::Arc;

use sessionproof_core::{
    Annotations, Branch, Clock, Element, Entry, Error, ErrorKind, ForkPoint, Listing, Meta,
    Metadata, Page, Payload, Place, Projection, Receipt, Result, Scan, SessionRepo, Totals,
    UsageRow, Value, Window, Write,
};

use crate::append::Appender;
use crate::fork::fork;
use crate::session::Session;
use crate::state::Address;
use crate::transaction::Transaction;
use crate::{Access, Driver, edit, log};

/// A session store over one database connection. It caches no data, so it always sees what other
/// connections did.
pub struct Repo {
    driver: Box<dyn Driver>,
    owner: String,
    clock: Arc<dyn Clock>,
    /// The last write failed with an unknown outcome, which a crash could still decide.
    in_doubt: bool,
}

impl Repo {
    /// The sessions of the place's owner. Commits are stamped by `clock`.
    pub fn new(driver: impl Driver + 'static, place: &Place, clock: Arc<dyn Clock>) -> Self {
        let owner = place.owner.as_deref().unwrap_or(Place::DEFAULT_OWNER).to_owned();
        Self { driver: Box::new(driver), owner, clock, in_doubt: false }
    }

    fn read<T>(
        &mut self,
        id: &str,
        work: impl FnOnce(&mut Transaction<'_>, Session) -> Result<T>,
    ) -> Result<T> {
        Transaction::run(&mut *self.driver, &self.owner, Access::Read, |tx| {
            let session = Session::get(tx, id)?;
            work(tx, session)
        })
    }

    fn write<T>(&mut self, work: impl FnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        let outcome = Transaction::run(&mut *self.driver, &self.owner, Access::Write, work);
        match &outcome {
            Ok(_) => self.in_doubt = false,
            Err(error) => self.in_doubt |= !error.kind().is_refusal(),
        }
        outcome
    }

    /// Each edit takes a sequence number, so that a conditional commit notices it.
    fn edit<T>(
        &mut self,
        id: &str,
        work: impl FnOnce(&mut Transaction<'_>, &mut Session) -> Result<T>,
    ) -> Result<T> {
        self.write(|tx| {
            let mut session = Session::get(tx, id)?;
            let outcome = work(tx, &mut session)?;
            session.take_seqs(1)?;
            session.save(tx).map(|()| outcome)
        })
    }

    fn append(&mut self, id: &str, expected: Option<u64>, writes: &[Write]) -> Result<Receipt> {
        let clock = Arc::clone(&self.clock);
        let work = |tx: &mut Transaction<'_>| {
            let mut session = Session::get(tx, id)?;
            let first = session.next_seq;
            if let Some(expected) = expected.filter(|expected| *expected != first) {
                let message = format!("the next sequence number is {first}, not {expected}");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            let timestamp = clock.now();
            if !writes.is_empty() {
                let mut appender = Appender::new(&mut session, timestamp);
                writes.iter().try_for_each(|write| appender.write(tx, write))?;
                session.save(tx)?;
            }
            Ok(Receipt::new(first, writes.len(), timestamp).with_totals(session.totals))
        };
        if writes.is_empty() && !self.in_doubt {
            Transaction::run(&mut *self.driver, &self.owner, Access::Read, work)
        } else {
            self.write(work)
        }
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
        self.write(|tx| Ok(Meta::new(session, Session::find_or_insert(tx, session)?.forked_from)))
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        self.read(session, |_, found| Ok(Meta::new(session, found.forked_from)))
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        Transaction::run(&mut *self.driver, &self.owner, Access::Read, Session::list)
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.write(|tx| Session::find(tx, session)?.map_or(Ok(()), |found| found.delete(tx)))
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        self.write(|tx| fork(tx, source, session, None))
    }

    fn fork_at(&mut self, source: &str, session: &str, point: &ForkPoint) -> Result<Meta> {
        self.write(|tx| fork(tx, source, session, Some(point)))
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        let clock = Arc::clone(&self.clock);
        self.write(|tx| {
            let mut target = Session::find_or_insert(tx, session)?;
            target.clear(tx)?;
            let mut appender = Appender::new(&mut target, clock.now());
            entries.iter().try_for_each(|entry| appender.entry(tx, entry))?;
            target.save(tx)
        })
    }

    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        self.read(session, |tx, found| Address::of_value(found.slots, namespace, key).value(tx))
    }

    fn values(&mut self, session: &str, namespace: &str, prefix: &str) -> Result<Vec<Value>> {
        self.read(session, |tx, found| {
            Address::of_value(found.slots, namespace, prefix).values_below(tx)
        })
    }

    fn elements(
        &mut self,
        session: &str,
        namespace: &str,
        key: &str,
        window: &Window,
    ) -> Result<Vec<Element>> {
        self.read(session, |tx, found| {
            Address::of_list(found.slots, namespace, key).elements(tx, window)
        })
    }

    fn usage(&mut self, session: &str, window: &Window) -> Result<Vec<UsageRow>> {
        self.read(session, |tx, found| log::usage(tx, found.slots, window))
    }

    fn totals(&mut self, session: &str) -> Result<Totals> {
        self.read(session, |_, found| Ok(found.totals))
    }

    fn projection(&mut self, session: &str, name: &str) -> Result<Option<Projection>> {
        self.read(session, |tx, found| Address::of_projection(found.slots, name).projection(tx))
    }

    fn alarm(&mut self, session: &str) -> Result<Option<u64>> {
        self.read(session, |_, found| Ok(found.alarm))
    }

    fn entry(&mut self, session: &str, id: &str) -> Result<Option<Entry>> {
        self.read(session, |tx, found| log::entry(tx, found.slots, id))
    }

    fn scan(&mut self, session: &str, scan: &Scan) -> Result<Vec<Entry>> {
        self.read(session, |tx, found| log::scan(tx, found.slots, scan))
    }

    fn branch(&mut self, session: &str, branch: &Branch) -> Result<Vec<Entry>> {
        self.read(session, |tx, found| log::branch(tx, found.slots, branch))
    }

    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        self.edit(session, edit::pop)
    }

    fn rewind(&mut self, session: &str, to: &str) -> Result<()> {
        self.edit(session, |tx, found| edit::rewind(tx, found, to))
    }

    fn update(&mut self, session: &str, id: &str, payload: &Payload) -> Result<()> {
        self.edit(session, |tx, found| edit::update(tx, found, id, payload))
    }

    fn compact(&mut self, session: &str, through: &str, entries: &[Entry]) -> Result<()> {
        let clock = Arc::clone(&self.clock);
        self.edit(session, |tx, found| edit::compact(tx, found, through, entries, clock.now()))
    }

    fn annotate(&mut self, session: &str, fields: &Annotations) -> Result<()> {
        self.edit(session, |tx, found| edit::annotate(tx, found, fields))
    }

    fn recent(&mut self, session: &str, last: usize) -> Result<Vec<Entry>> {
        self.read(session, |tx, found| log::last(tx, found.slots, last))
    }

    fn metadata(&mut self, session: &str) -> Result<Metadata> {
        self.read(session, |tx, found| edit::metadata(tx, &found))
    }

    fn list_page(&mut self, page: &Page) -> Result<Listing> {
        Transaction::run(&mut *self.driver, &self.owner, Access::Read, |tx| Session::page(tx, page))
    }
}
