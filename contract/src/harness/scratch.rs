//! Places that the harness makes, and removes.

use std::path::{Path, PathBuf};

use super::Verdict;
use crate::Place;
use crate::cleanup::{Cleanup, halt_if_interrupted};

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
    /// Holds the place, and whatever escapes from it.
    pub root: PathBuf,
    pub(super) cleanup: Cleanup,
}

impl Scratch {
    /// `destroy` runs before the folder is removed.
    pub fn new(
        parent: &Path,
        depth: Depth,
        destroy: impl FnOnce(&Place) + Send + 'static,
    ) -> std::io::Result<Self> {
        halt_if_interrupted();
        let folder = tempfile::Builder::new().prefix("sessionproof-").tempdir_in(parent)?;
        let root = folder.path().canonicalize()?;
        let dir = root.join(match depth {
            Depth::Deep => "a/b/c/place",
            Depth::Shallow => "place",
        });
        // Not seeded: runs with one seed may share a server.
        let place = Place::new(dir, format!("sp_{:032x}", fastrand::u128(..)));
        std::fs::create_dir_all(&place.dir)?;
        let doomed = place.clone();
        let cleanup = Cleanup::new(move || {
            destroy(&doomed);
            drop(folder);
        });
        Ok(Self { place, root, cleanup })
    }

    /// Removes all that the place's folder holds.
    pub fn clear(&self) -> Verdict {
        std::fs::remove_dir_all(&self.place.dir)?;
        Ok(std::fs::create_dir(&self.place.dir)?)
    }
}
