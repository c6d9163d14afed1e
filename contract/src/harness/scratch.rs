//! Places that the harness makes, and removes. No other user can look into them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::{fs, io};

use super::Verdict;
use super::run_folder::{RunFolder, remove};
use super::server::PrivateServer;
use crate::Place;
use crate::cleanup::{Cleanup, halt_if_interrupted};
use crate::sync::Locked;

/// The roots that are in use, by the folder that each lies in.
static ROOTS: Mutex<BTreeMap<PathBuf, Weak<ScratchRoot>>> = Mutex::new(BTreeMap::new());

/// The one folder that holds every scratch folder under a given parent. It is removed when its
/// last user lets go, with whatever a store wrote there after its own place was gone.
pub(crate) struct ScratchRoot {
    folder: RunFolder,
    folders_made: AtomicU64,
}

impl ScratchRoot {
    pub fn under(parent: &Path) -> io::Result<Arc<Self>> {
        halt_if_interrupted();
        let mut roots = ROOTS.locked();
        if let Some(root) = roots.get(parent).and_then(Weak::upgrade) {
            return Ok(root);
        }
        let folder = RunFolder::under(&parent.canonicalize()?)?;
        let root = Arc::new(Self { folder, folders_made: AtomicU64::new(0) });
        roots.insert(parent.to_owned(), Arc::downgrade(&root));
        Ok(root)
    }
}

/// How far inside our own folder a place lies.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    /// A store that lets an id such as `../../x` escape still writes inside our folder.
    Deep,
    /// For plain ids. Each level slows every crash state, and every path that the store opens.
    Shallow,
}

/// A new, empty place. It is removed when this is dropped, or the run is interrupted.
pub(crate) struct Scratch {
    pub place: Place,
    /// Holds this place alone, and whatever escapes from it.
    pub root: PathBuf,
    /// The server that this place has to itself, if it has one.
    pub server: Option<Arc<PrivateServer>>,
    pub(super) cleanup: Cleanup,
}

impl Scratch {
    /// `destroy` runs before the folder is removed.
    pub fn new(
        parent: &Path,
        depth: Depth,
        destroy: impl FnOnce(&Place) + Send + 'static,
    ) -> io::Result<Self> {
        let shared = ScratchRoot::under(parent)?;
        let root = shared
            .folder
            .path
            .join(shared.folders_made.fetch_add(1, Ordering::Relaxed).to_string());
        let dir = root.join(match depth {
            Depth::Deep => "a/b/c/place",
            Depth::Shallow => "place",
        });
        // Not seeded: runs with one seed may share a server.
        let place = Place::new(dir, format!("sp_{:032x}", fastrand::u128(..)));
        // By itself, so that a root which has been swept is not made again.
        private().create(&root)?;
        private().recursive(true).create(&place.dir)?;
        let (doomed, folder) = (place.clone(), root.clone());
        let cleanup = Cleanup::new(move || {
            destroy(&doomed);
            remove(&folder);
            drop(shared);
        });
        Ok(Self { place, root, server: None, cleanup })
    }

    /// Removes all that the place's folder holds.
    pub fn clear(&self) -> Verdict {
        fs::remove_dir_all(&self.place.dir)?;
        Ok(private().create(&self.place.dir)?)
    }
}

fn private() -> fs::DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}
