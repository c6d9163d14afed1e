//! What lies between a turn and its storage.

use std::sync::{Arc, Mutex, MutexGuard};

use sessionproof::Result;
use sessionproof::host::{LatestContext, Message};

use crate::locked;
use crate::record::Record;
use crate::storage::Storage;

/// One record of a turn, with the row derived from it, on its way to storage.
///
/// A layer can look at it, and then hand it on or refuse it:
///
/// ```
/// use sessionproof_host::{Commit, Layer};
///
/// struct Meter;
///
/// impl Layer for Meter {
///     fn forward(&self, commit: Commit) -> sessionproof::Result<Commit> {
///         println!("{:?}", commit.context());
///         Ok(commit)
///     }
/// }
/// ```
///
/// It cannot hand on the attempt without the row, by making a commit of its own:
///
/// ```compile_fail,E0451
/// # use sessionproof_host::{Commit, Layer};
/// # struct Meter;
/// impl Layer for Meter {
///     fn forward(&self, commit: Commit) -> sessionproof::Result<Commit> {
///         Ok(Commit { session: commit.session().to_owned(), ..commit })
///     }
/// }
/// ```
///
/// or by taking the row out of the one that it was given:
///
/// ```compile_fail,E0616
/// # use sessionproof_host::{Commit, Layer};
/// # struct Meter;
/// impl Layer for Meter {
///     fn forward(&self, mut commit: Commit) -> sessionproof::Result<Commit> {
///         commit.record.attempt.as_mut().unwrap().context = None;
///         Ok(commit)
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Commit {
    session: String,
    record: Record,
}

impl Commit {
    /// The session that it belongs to.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// What it adds to the transcript.
    pub fn message(&self) -> Option<&Message> {
        self.record.message.as_ref()
    }

    /// The derived row, if it records a successful model call.
    pub fn context(&self) -> Option<&LatestContext> {
        self.record.attempt.as_ref()?.context.as_ref()
    }
}

/// A point in a turn after which something cannot be taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Boundary {
    /// The turn's first model call is next.
    Request,
    /// The body of a tool that the model asked for is next.
    ToolCall,
    /// The body of a tool that another tool asked for is next.
    NestedCall,
    /// A reply's calls all have results, and another model call is next.
    Step,
    /// The caller is about to learn that the turn is over.
    TurnEnd,
    /// The caller is about to learn that the context is compacted.
    Compaction,
}

/// Writes out all that an instance has buffered.
#[derive(Clone)]
pub struct Flush(Arc<Mutex<Storage>>);

impl Flush {
    /// Returns once the store has acknowledged it. After an error, it is all still buffered.
    pub fn run(&self) -> Result<()> {
        locked(&self.0).flush()
    }
}

/// Sees every commit and boundary of every turn.
#[allow(unused_variables)]
pub trait Layer: Send + Sync {
    /// Hands a commit on. An error keeps all of it out of the session.
    fn forward(&self, commit: Commit) -> Result<Commit> {
        Ok(commit)
    }

    /// Lets a turn cross a boundary. After an error, what was next does not happen.
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        Ok(())
    }
}

/// The policy that flushes at every boundary but a nested call, and fails closed.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoints;

impl Layer for Checkpoints {
    fn cross(&self, boundary: Boundary, flush: &Flush) -> Result<()> {
        // The outer call is durable, and recovery closes it whatever it had started.
        if boundary == Boundary::NestedCall { Ok(()) } else { flush.run() }
    }
}

/// An instance's layers, over its storage.
pub(crate) struct Stack {
    layers: Vec<Arc<dyn Layer>>,
    policy: Mutex<Option<Arc<dyn Layer>>>,
    flush: Flush,
}

impl Stack {
    pub fn new(layers: Vec<Arc<dyn Layer>>, policy: Arc<dyn Layer>, storage: Storage) -> Self {
        Self { layers, policy: Mutex::new(Some(policy)), flush: Flush(Arc::new(storage.into())) }
    }

    pub fn storage(&self) -> MutexGuard<'_, Storage> {
        locked(&self.flush.0)
    }

    pub fn record(&self, session: &str, record: impl Into<Record>) -> Result<()> {
        let commit = Commit { session: session.to_owned(), record: record.into() };
        let commit = self.layers().try_fold(commit, |commit, layer| layer.forward(commit))?;
        self.storage().append(&commit.session, commit.record)
    }

    pub fn cross(&self, boundary: Boundary) -> Result<()> {
        self.layers().try_for_each(|layer| layer.cross(boundary, &self.flush))
    }

    pub fn remove_policy(&self) {
        *locked(&self.policy) = None;
    }

    fn layers(&self) -> impl Iterator<Item = Arc<dyn Layer>> {
        let policy = locked(&self.policy).clone();
        self.layers.iter().cloned().chain(policy)
    }
}
