//! A store over anything that can replace one document atomically.

use serde::{Deserialize, Serialize};
use sessionproof::{
    Capability, Claims, Durability, Entry, Error, ErrorKind, Meta, Receipt, Result, SessionRepo,
    Write,
};

/// A document for each session. A change is durable once it returns.
pub(crate) trait Shelf: Send {
    fn get(&self, session: &str) -> Result<Option<Vec<u8>>>;
    fn all(&self) -> Result<Vec<Vec<u8>>>;
    fn put(&self, session: &str, document: &[u8]) -> Result<()>;
    fn remove(&self, session: &str) -> Result<()>;
}

#[derive(Serialize, Deserialize)]
struct Document {
    meta: Meta,
    entries: Vec<Entry>,
}

pub(crate) struct Repo<S>(pub S);

pub(crate) fn claims() -> Claims {
    use Capability::{AtomicCommit, Delete, Fork, Lifecycle, Listing, Transfer, Verbatim};
    Claims::new(Durability::Power).with([
        Lifecycle,
        Listing,
        Delete,
        Fork,
        Transfer,
        AtomicCommit,
        Verbatim,
    ])
}

/// The entries of a commit, which is all that these stores claim to keep.
pub(crate) fn entries_of(writes: &[Write]) -> Result<Vec<Entry>> {
    let entry = |write: &Write| match write {
        Write::Entry(entry) => Ok(entry.clone()),
        _ => Err(Error::new(ErrorKind::Unsupported, "only entries are stored")),
    };
    writes.iter().map(entry).collect()
}

impl<S: Shelf> Repo<S> {
    fn find(&self, session: &str) -> Result<Option<Document>> {
        Ok(self.0.get(session)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    fn load(&self, session: &str) -> Result<Document> {
        self.find(session)?
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "there is no such session"))
    }

    fn save(&self, document: Document) -> Result<Meta> {
        self.0.put(&document.meta.id, &serde_json::to_vec(&document)?)?;
        Ok(document.meta)
    }
}

impl<S: Shelf> SessionRepo for Repo<S> {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let mut document = self.load(session)?;
        document.entries.extend(entries_of(writes)?);
        self.save(document).map(|_| None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        Ok(self.load(session)?.entries)
    }

    /// Saves even a session that exists: it may be there from a create whose last sync failed.
    fn create(&mut self, session: &str) -> Result<Meta> {
        let empty = || Document { meta: Meta::new(session, None), entries: Vec::new() };
        self.save(self.find(session)?.unwrap_or_else(empty))
    }

    fn open(&mut self, session: &str) -> Result<Meta> {
        Ok(self.load(session)?.meta)
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        // One damaged document must not hide the others.
        let meta = |bytes: Vec<u8>| Some(serde_json::from_slice::<Document>(&bytes).ok()?.meta);
        Ok(self.0.all()?.into_iter().filter_map(meta).collect())
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.load(session)?;
        self.0.remove(session)
    }

    fn fork(&mut self, source: &str, session: &str) -> Result<Meta> {
        let entries = self.load(source)?.entries;
        if self.find(session)?.is_some() {
            return Err(Error::new(ErrorKind::AlreadyExists, "the id is taken"));
        }
        self.save(Document { meta: Meta::new(session, Some(source.to_owned())), entries })
    }

    fn import(&mut self, session: &str, entries: &[Entry]) -> Result<()> {
        self.save(Document { meta: Meta::new(session, None), entries: entries.to_vec() }).map(drop)
    }
}
