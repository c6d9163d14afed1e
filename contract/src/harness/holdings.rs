//! What a store or a host holds from one rule to the next, and how it is given up.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use super::blame::ServerWatch;
use super::scratch::ScratchRoot;
use super::server::Server;
use super::{Depth, Run, Scratch, Verdict};
use crate::cleanup::Cleanup;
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
    /// The namespaces for which `destroy` has failed, or has not returned.
    left: Arc<Mutex<BTreeSet<String>>>,
    /// Names them if the run is interrupted, and so gives no report.
    last_word: Mutex<Option<Cleanup>>,
}

fn leftovers(left: &Mutex<BTreeSet<String>>) -> Option<String> {
    let left = Vec::from_iter(std::mem::take(&mut *left.locked()));
    let names = left.join(", ");
    (!left.is_empty()).then(|| {
        format!("`destroy` failed, so these namespaces may be left on the server: {names}")
    })
}

impl Holdings {
    /// Makes each new place name this server, until [`finish`](Self::finish).
    pub fn use_server(&self, server: Option<Arc<Server>>) {
        if server.as_ref().is_some_and(|server| !server.is_started()) {
            let left = Arc::clone(&self.left);
            let tell = move || leftovers(&left).iter().for_each(|it| eprintln!("warning: {it}"));
            *self.last_word.locked() = Some(Cleanup::last(tell));
        }
        server.iter().filter_map(|it| it.shortcoming()).for_each(|it| self.note(it.to_owned()));
        self.server.replace(server);
    }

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
        run.may_go_on()?;
        let (space, folder) = (Arc::clone(&run.space), parent.to_owned());
        let server = self.server.given().as_ref().map_or_else(Weak::new, Arc::downgrade);
        let point = move |place: &mut Place| server.upgrade().iter().for_each(|it| it.point(place));
        let point_again = point.clone();
        let made = self.keep_root(parent).and_then(|()| {
            Scratch::new(parent, depth, move |place| {
                space.look_at(&folder);
                let mut place = place.clone();
                point_again(&mut place);
                destroy(&place);
            })
        });
        let mut scratch = made.map_err(|cause| {
            super::Stop::Trouble(format!("cannot make a folder in {}: {cause}", parent.display()))
        })?;
        point(&mut scratch.place);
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

    /// Removes a place's data from a server, and remembers its name unless that succeeds.
    pub fn destroy(&self, place: &Place, destroy: impl FnOnce() -> Result<()>) {
        self.left.locked().insert(place.namespace.clone());
        if destroy().is_ok() {
            self.left.locked().remove(&place.namespace);
        }
    }

    /// Sweeps the scratch folders, lets go of the server, and gives the remarks. The processes must
    /// have ended.
    pub fn finish(&self) -> Vec<String> {
        self.roots.locked().clear();
        match (self.server.replace(None), leftovers(&self.left)) {
            (Some(server), Some(_)) if server.is_started() => {
                self.note("`destroy` failed".to_owned())
            }
            (_, note) => note.into_iter().for_each(|note| self.note(note)),
        }
        self.notes.locked().iter().cloned().collect()
    }
}
