//! A connection, which owns its sessions.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use sessionproof_core::{
    Annotations, Branch, Clock, Element, Entry, ForkPoint, Listing, Meta, Metadata, Page, Payload,
    Projection, Receipt, Result, Scan, SessionRepo, Totals, UsageRow, Value, Window, Write,
};
use sessionproof_state::{
    Edit, Log, Logged, Session, after, already_exists, check_import, not_found, page,
};

type State = Session<Payload>;

pub(crate) struct Repo {
    sessions: BTreeMap<String, (Meta, State)>,
    clock: Arc<dyn Clock>,
}

impl Repo {
    pub(crate) fn new(clock: Arc<dyn Clock>) -> Self {
        Self { sessions: BTreeMap::new(), clock }
    }

    fn state(&self, session: &str) -> Result<&State> {
        self.sessions.get(session).map(|(_, state)| state).ok_or_else(|| not_found(session))
    }

    fn get_or_create(&mut self, session: &str) -> &mut (Meta, State) {
        let empty = || (Meta::new(session, None), State::new(1));
        self.sessions.entry(session.into()).or_insert_with(empty)
    }

    fn append(
        &mut self,
        session: &str,
        expected: Option<u64>,
        writes: &[Write],
    ) -> Result<Receipt> {
        let (_, state) = self.sessions.get_mut(session).ok_or_else(|| not_found(session))?;
        state.check(expected, writes)?;
        apply(state, writes, self.clock.now())
    }

    fn edit(&mut self, session: &str, edit: Edit<Payload>) -> Result<()> {
        let (_, state) = self.sessions.get_mut(session).ok_or_else(|| not_found(session))?;
        edit.validate()?;
        state.edit(edit, self.clock.now())
    }

    fn copy(&mut self, source: &str, session: &str, point: Option<&ForkPoint>) -> Result<Meta> {
        let original = self.state(source)?;
        let copies = original.fork(point)?;
        if self.sessions.contains_key(session) {
            return Err(already_exists(session));
        }
        let (mut state, now) = (State::new(original.next_seq()), self.clock.now());
        for copy in copies {
            let (write, seq, timestamp) = copy.resolve(now, |payload| Ok(payload.clone()))?;
            state.apply(&write, seq, timestamp, hold)?;
        }
        let meta = Meta::new(session, Some(source.into()));
        self.sessions.insert(session.into(), (meta.clone(), state));
        Ok(meta)
    }
}

fn apply(state: &mut State, writes: &[Write], timestamp: u64) -> Result<Receipt> {
    for write in writes {
        state.apply(write, state.next_seq(), timestamp, hold)?;
    }
    Ok(state.receipt(writes.len(), timestamp))
}

fn hold(entry: &Entry) -> Payload {
    entry.payload.clone()
}

fn entries(log: &Log<Payload>, rows: Vec<&Logged<Payload>>) -> Vec<Entry> {
    rows.into_iter().map(|row| log.entry(row, row.held.clone())).collect()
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
        Ok(self.get_or_create(session).0.clone())
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        self.sessions.get(session).map(|(meta, _)| meta.clone()).ok_or_else(|| not_found(session))
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        Ok(self.sessions.values().map(|(meta, _)| meta.clone()).collect())
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.sessions.remove(session);
        Ok(())
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        self.copy(source, session, None)
    }

    fn fork_at(&mut self, source: &str, session: &str, point: &ForkPoint) -> Result<Meta> {
        self.copy(source, session, Some(point))
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        let (writes, now) = (check_import(entries)?, self.clock.now());
        let (_, state) = self.get_or_create(session);
        *state = State::new(state.next_seq());
        apply(state, &writes, now).map(drop)
    }

    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        Ok(self.state(session)?.value(namespace, key))
    }

    fn values(&mut self, session: &str, namespace: &str, prefix: &str) -> Result<Vec<Value>> {
        Ok(self.state(session)?.values(namespace, prefix))
    }

    fn elements(
        &mut self,
        session: &str,
        namespace: &str,
        key: &str,
        window: &Window,
    ) -> Result<Vec<Element>> {
        Ok(self.state(session)?.elements(namespace, key, window))
    }

    fn usage(&mut self, session: &str, window: &Window) -> Result<Vec<UsageRow>> {
        Ok(self.state(session)?.usage(window))
    }

    fn totals(&mut self, session: &str) -> Result<Totals> {
        Ok(self.state(session)?.totals())
    }

    fn projection(&mut self, session: &str, name: &str) -> Result<Option<Projection>> {
        Ok(self.state(session)?.projection(name))
    }

    fn alarm(&mut self, session: &str) -> Result<Option<u64>> {
        Ok(self.state(session)?.alarm())
    }

    fn entry(&mut self, session: &str, id: &str) -> Result<Option<Entry>> {
        let log = self.state(session)?.log();
        Ok(log.get(id).map(|row| log.entry(row, row.held.clone())))
    }

    fn scan(&mut self, session: &str, scan: &Scan) -> Result<Vec<Entry>> {
        let log = self.state(session)?.log();
        Ok(entries(log, log.scan(scan)))
    }

    fn branch(&mut self, session: &str, branch: &Branch) -> Result<Vec<Entry>> {
        let log = self.state(session)?.log();
        Ok(entries(log, log.branch(branch)?))
    }

    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        let last = self.recent(session, 1)?.pop();
        last.map(|last| self.edit(session, Edit::Pop).map(|()| last)).transpose()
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
        let log = self.state(session)?.log();
        Ok(entries(log, log.last(last)))
    }

    fn metadata(&mut self, session: &str) -> Result<Metadata> {
        Ok(self.state(session)?.metadata())
    }

    fn list_page(&mut self, request: &Page) -> Result<Listing> {
        let start = after(request)?.map_or(Bound::Unbounded, Bound::Excluded);
        let rest = self.sessions.range::<str, _>((start, Bound::Unbounded));
        page(request, rest.map(|(id, (meta, _))| Ok((id.clone(), meta.clone()))))
    }
}
