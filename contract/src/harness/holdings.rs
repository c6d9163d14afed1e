//! What a store or a host holds from one rule to the next, and how it is given up.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::blame::ServerWatch;
use super::scratch::ScratchRoot;
use super::{Depth, Run, Scratch, Verdict};
use crate::sync::Locked;
use crate::{Place, Result};

/// A process that can serve one rule after another.
pub(crate) trait Reusable {
    fn is_alive(&self) -> bool;
}

/// The processes that no rule is using. Starting one can take a second, so they are kept.
pub(crate) struct IdleProcesses<P>(Mutex<Vec<P>>);

impl<P> Default for IdleProcesses<P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<P: Reusable> IdleProcesses<P> {
    /// A process for the caller alone, until it is released.
    pub fn lease<E>(&self, start: impl FnOnce() -> Result<P, E>) -> Result<P, E> {
        std::iter::from_fn(|| self.0.locked().pop()).find(P::is_alive).map_or_else(start, Ok)
    }

    pub fn release(&self, process: P) {
        if process.is_alive() {
            self.0.locked().push(process);
        }
    }

    /// Ends them, even if an abandoned thread still holds their owner.
    pub fn end_all(&self) {
        let idle = std::mem::take(&mut *self.0.locked());
        drop(idle);
    }
}

/// The folders, namespaces and remarks of one store or host.
#[derive(Default)]
pub(crate) struct Holdings {
    pub server: ServerWatch,
    /// Remarks for the closing summary.
    notes: Mutex<BTreeSet<String>>,
    /// Kept until the processes have ended, since those may still write there.
    roots: Mutex<Vec<Arc<ScratchRoot>>>,
}

impl Holdings {
    pub fn note(&self, note: String) {
        self.notes.locked().insert(note);
    }

    /// A new place under `parent`. It is removed even if the rule's thread hangs.
    pub fn scratch(
        &self,
        run: &Run,
        parent: &Path,
        depth: Depth,
        destroy: impl FnOnce(&Place) + Send + 'static,
    ) -> Verdict<Scratch> {
        let (space, folder) = (Arc::clone(&run.space), parent.to_owned());
        let made = self.keep_root(parent).and_then(|()| {
            Scratch::new(parent, depth, move |place| {
                space.look_at(&folder);
                destroy(place);
            })
        });
        let scratch = made.map_err(|cause| {
            super::Stop::Trouble(format!("cannot make a folder in {}: {cause}", parent.display()))
        })?;
        run.watch.adopt(&scratch.cleanup);
        Ok(scratch)
    }

    fn keep_root(&self, parent: &Path) -> std::io::Result<()> {
        let (root, mut roots) = (ScratchRoot::under(parent)?, self.roots.locked());
        if !roots.iter().any(|kept| Arc::ptr_eq(kept, &root)) {
            roots.push(root);
        }
        Ok(())
    }

    /// Takes the outcome of removing a place's data from a server.
    pub fn destroyed(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.note(format!(
                "`destroy` failed ({}), so namespaces named `sp_…` may be left on the server",
                error.kind()
            ));
        }
    }

    /// Sweeps the scratch folders, and gives the remarks. The processes must have ended.
    pub fn finish(&self) -> Vec<String> {
        self.roots.locked().clear();
        self.notes.locked().iter().cloned().collect()
    }
}
