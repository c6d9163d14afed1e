//! A probe around a real store.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::Probe;
use crate::layer::{Call, Layer, Layered, Reply};
use crate::sync::Locked;
use crate::{Backend, Capability, Claims, Error, Place, Result, SessionRepo};

type Connection = Arc<Mutex<Option<Box<dyn SessionRepo>>>>;

/// The store of one instance of a host.
#[derive(Clone)]
pub(crate) struct ProbedStore(Arc<Shared>);

struct Shared {
    inner: Arc<dyn Backend>,
    probe: Probe<Call>,
    buffers: bool,
    /// None once the instance is cut off.
    connections: Mutex<Option<Vec<Connection>>>,
    /// Writes take turns, so that `acknowledged` has their real order.
    writing: Mutex<()>,
    acknowledged: Mutex<Vec<Call>>,
    log_reads: AtomicUsize,
}

impl ProbedStore {
    pub fn new(inner: Arc<dyn Backend>, probe: Probe<Call>) -> Self {
        Self(Arc::new(Shared {
            buffers: inner.claims().has(Capability::Flush),
            inner,
            probe,
            connections: Mutex::new(Some(Vec::new())),
            writing: Mutex::default(),
            acknowledged: Mutex::default(),
            log_reads: AtomicUsize::new(0),
        }))
    }

    pub fn probe(&self) -> &Probe<Call> {
        &self.0.probe
    }

    /// Whether this is a call whose success makes writes durable.
    pub fn acknowledges(&self, call: &Call) -> bool {
        if self.0.buffers {
            matches!(call, Call::Flush {} | Call::Disconnect {})
        } else {
            call.is_write()
        }
    }

    /// The writes that a crash now could not undo.
    pub fn acknowledged(&self) -> Vec<Call> {
        self.0.acknowledged.locked().clone()
    }

    /// The reads so far that took a whole log, or more than one entry of it.
    pub fn log_reads(&self) -> usize {
        self.0.log_reads.load(Ordering::SeqCst)
    }

    /// Drops every connection without a `disconnect`, and refuses new ones.
    pub fn cut_off(&self) {
        let connections = self.0.connections.locked().take();
        connections.into_iter().flatten().for_each(|connection| *connection.locked() = None);
    }
}

impl Backend for ProbedStore {
    fn name(&self) -> String {
        self.0.inner.name()
    }

    fn claims(&self) -> Claims {
        self.0.inner.claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let connection = Arc::new(Mutex::new(Some(self.0.inner.connect(place)?)));
        self.0.connections.locked().as_mut().ok_or_else(gone)?.push(Arc::clone(&connection));
        Ok(Box::new(Layered(Probed { store: self.clone(), connection, waiting: Vec::new() })))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        self.0.inner.destroy(place)
    }
}

struct Probed {
    store: ProbedStore,
    connection: Connection,
    /// Writes that the store took, and has not acknowledged yet.
    waiting: Vec<Call>,
}

impl Layer for Probed {
    fn call(&mut self, call: Call) -> Result<Reply> {
        let shared = &self.store.0;
        shared.probe.pass(&call)?;
        let acknowledges = self.store.acknowledges(&call);
        let _turn = acknowledges.then(|| shared.writing.locked());
        let reply = call.apply(&mut **self.connection.locked().as_mut().ok_or_else(gone)?)?;
        let whole_log = matches!(call, Call::Entries { .. } | Call::Export { .. });
        if whole_log || matches!(&reply, Reply::Entries(entries) if entries.len() > 1) {
            shared.log_reads.fetch_add(1, Ordering::SeqCst);
        }
        if call.is_write() {
            self.waiting.push(call);
        }
        if acknowledges {
            shared.acknowledged.locked().append(&mut self.waiting);
        }
        Ok(reply)
    }
}

impl Drop for Probed {
    fn drop(&mut self) {
        *self.connection.locked() = None;
    }
}

fn gone() -> Error {
    Error::io("this instance of the host was evicted")
}
