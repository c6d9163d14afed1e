//! The two traits that a store implements.

use std::path::PathBuf;

use super::{
    Annotations, Branch, Claims, Element, Entry, Error, ErrorKind, ForkPoint, Listing, Meta,
    Metadata, Page, Payload, Projection, Receipt, Result, Scan, Totals, UsageRow, Value, Window,
    Write,
};
use crate::layer::{Call, Reply};

/// Where a store keeps its data. Connecting to a place again reaches the same data.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// An existing folder, perhaps empty or a copy of another. A file store keeps everything here.
    pub dir: PathBuf,
    /// At most 48 of `a-z`, `0-9` and `_`. A `server` store keys its data by this.
    pub namespace: String,
    /// Whose sessions a connection reaches, under the claim `owners`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Where a `server` store connects, if the run has a server. It may differ for each connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The port that goes with [`host`](Self::host).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// The same address with a user and a password, if the server is one of the presets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Under the claim `wrong-key`: open the same data with a wrong key or setting.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wrong_key: bool,
}

/// Leaves out the URL, which holds a password.
impl std::fmt::Debug for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Place").field("dir", &self.dir).field("namespace", &self.namespace))
            .field("owner", &self.owner)
            .field("host", &self.host)
            .field("port", &self.port)
            .field("wrong_key", &self.wrong_key)
            .finish_non_exhaustive()
    }
}

impl Place {
    /// The owner of a connection that names none, and of all that a store held before it had owners.
    pub const DEFAULT_OWNER: &str = "default";

    /// A folder and a namespace.
    pub fn new(dir: impl Into<PathBuf>, namespace: impl Into<String>) -> Self {
        let (dir, namespace) = (dir.into(), namespace.into());
        Self { dir, namespace, owner: None, host: None, port: None, url: None, wrong_key: false }
    }

    /// The same place, as this owner sees it (`owners`).
    #[must_use]
    pub fn owned_by(mut self, owner: impl Into<String>) -> Self {
        self.owner = Some(owner.into());
        self
    }
}

/// A kind of store: its name, its claims, and a way to connect to it.
pub trait Backend: Send + Sync {
    /// The name shown in reports.
    fn name(&self) -> String;

    /// What the store promises.
    fn claims(&self) -> Claims;

    /// Opens the store at a place.
    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>>;

    /// Removes the data of a place, under the claim `server`. The harness removes the folder.
    fn destroy(&self, place: &Place) -> Result<()> {
        let _ = place;
        Ok(())
    }
}

impl<B: Backend + ?Sized> Backend for std::sync::Arc<B> {
    fn name(&self) -> String {
        (**self).name()
    }

    fn claims(&self) -> Claims {
        (**self).claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        (**self).connect(place)
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        (**self).destroy(place)
    }
}

/// One connection to a store.
///
/// Only [`commit`](Self::commit) and [`entries`](Self::entries) are required. Each other method
/// names the capability that it belongs to, and is called only if that is claimed.
#[allow(unused_variables)]
pub trait SessionRepo: Send {
    /// Applies writes to a session, in order. Returns a receipt under the claim `seq`.
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>>;

    /// The session's log, in commit order.
    fn entries(&mut self, session: &str) -> Result<Vec<Entry>>;

    /// Ends the connection, which is dropped next. A store that buffers drains here.
    fn disconnect(&mut self) -> Result<()> {
        Ok(())
    }

    /// Makes an empty session, or reopens the one with this id (`lifecycle`).
    fn create(&mut self, session: &str) -> Result<Meta> {
        unsupported("create")
    }

    /// Says whether the session exists, and keeps no state (`lifecycle`).
    fn open(&mut self, session: &str) -> Result<Meta> {
        unsupported("open")
    }

    /// Every session, in any order (`listing`).
    fn list(&mut self) -> Result<Vec<Meta>> {
        unsupported("list")
    }

    /// Removes a session and all of its state (`delete`).
    fn delete(&mut self, session: &str) -> Result<()> {
        unsupported("delete")
    }

    /// Makes `session` with the log and values of `source`, no usage and no alarm (`fork`).
    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        unsupported("fork")
    }

    /// Makes `session` with the ancestry of one entry of `source` (`fork-at`).
    fn fork_at(&mut self, source: &str, session: &str, point: &ForkPoint) -> Result<Meta> {
        unsupported("fork_at")
    }

    /// The session's log, for [`import`](Self::import) (`transfer`).
    fn export(&mut self, session: &str) -> Result<Vec<Entry>> {
        self.entries(session)
    }

    /// Replaces all that the session holds with this log, creating it if need be (`transfer`).
    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        unsupported("import")
    }

    /// The absolute path of the session's file (`log-file`).
    fn locate(&mut self, session: &str) -> Result<PathBuf> {
        unsupported("locate")
    }

    /// Commits only if the session's next sequence number is `expected_seq`, and otherwise
    /// refuses with `conflict` (`conditional-commit`).
    fn commit_if(&mut self, session: &str, expected_seq: u64, writes: &[Write]) -> Result<Receipt> {
        unsupported("commit_if")
    }

    /// One value (`values`).
    fn value(&mut self, session: &str, namespace: &str, key: &str) -> Result<Option<Value>> {
        unsupported("value")
    }

    /// The values whose key starts with `prefix`, ordered by code point (`values`).
    fn values(&mut self, session: &str, namespace: &str, prefix: &str) -> Result<Vec<Value>> {
        unsupported("values")
    }

    /// Part of a list; a list that does not exist is empty (`lists`).
    fn elements(
        &mut self,
        session: &str,
        namespace: &str,
        key: &str,
        window: &Window,
    ) -> Result<Vec<Element>> {
        unsupported("elements")
    }

    /// Part of the ledger (`usage`).
    fn usage(&mut self, session: &str, window: &Window) -> Result<Vec<UsageRow>> {
        unsupported("usage")
    }

    /// The sums of the log and the ledger (`usage`).
    fn totals(&mut self, session: &str) -> Result<Totals> {
        unsupported("totals")
    }

    /// The newest derived row of this name (`projections`).
    fn projection(&mut self, session: &str, name: &str) -> Result<Option<Projection>> {
        unsupported("projection")
    }

    /// The session's wake-up time (`alarms`).
    fn alarm(&mut self, session: &str) -> Result<Option<u64>> {
        unsupported("alarm")
    }

    /// One entry by id (`scans`).
    fn entry(&mut self, session: &str, id: &str) -> Result<Option<Entry>> {
        unsupported("entry")
    }

    /// Part of the log (`scans`).
    fn scan(&mut self, session: &str, scan: &Scan) -> Result<Vec<Entry>> {
        unsupported("scan")
    }

    /// Entries from a leaf towards the root; an unknown leaf is `invalid` (`scans`).
    fn branch(&mut self, session: &str, branch: &Branch) -> Result<Vec<Entry>> {
        unsupported("branch")
    }

    /// Removes the last entry of the log and returns it, if there is one (`pop`).
    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        unsupported("pop")
    }

    /// Removes every entry that was committed after the entry `to` (`rewind`).
    fn rewind(&mut self, session: &str, to: &str) -> Result<()> {
        unsupported("rewind")
    }

    /// Replaces an entry's payload. The entry keeps its place, parent and type (`update`).
    fn update(&mut self, session: &str, id: &str, payload: &Payload) -> Result<()> {
        unsupported("update")
    }

    /// Replaces the log up to and including the entry `through`. Later entries stay (`compact`).
    fn compact(&mut self, session: &str, through: &str, entries: &[Entry]) -> Result<()> {
        unsupported("compact")
    }

    /// The `last` entries of the log, oldest first (`recent`).
    fn recent(&mut self, session: &str, last: usize) -> Result<Vec<Entry>> {
        unsupported("recent")
    }

    /// Sets or removes these fields of the session's metadata. Other fields stay (`metadata`).
    fn annotate(&mut self, session: &str, fields: &Annotations) -> Result<()> {
        unsupported("annotate")
    }

    /// The session's metadata (`metadata`).
    fn metadata(&mut self, session: &str) -> Result<Metadata> {
        unsupported("metadata")
    }

    /// Some of the sessions. The pages together hold each session once (`paged-listing`).
    fn list_page(&mut self, page: &Page) -> Result<Listing> {
        unsupported("list_page")
    }

    /// Makes every earlier write of this connection as durable as the store claims (`flush`).
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Starts all the calls without waiting, then gives their results in the same order
    /// (`ordered`, `overlap`). Only a store whose calls can overlap has reason to override it.
    fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
        calls.iter().map(|call| call.apply(self)).collect()
    }
}

fn unsupported<T>(method: &str) -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, format!("the store does not implement `{method}`")))
}
