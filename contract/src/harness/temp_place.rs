//! A scratch place for code outside the suite.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};

use super::{Depth, Scratch};
use crate::Place;
use crate::cleanup::halt_if_interrupted;
use crate::sync::Locked;

/// How long an interrupt waits for a call under way, which may never return.
const GRACE: Duration = Duration::from_secs(1);

/// A new, empty [`Place`]. It is removed on drop, and on Ctrl-C after
/// [`clean_up_on_interrupt`](crate::clean_up_on_interrupt).
pub struct TempPlace {
    scratch: Scratch,
    in_use: Arc<Mutex<()>>,
}

impl TempPlace {
    /// Makes a folder under `parent`, and picks a namespace. `destroy` runs before the folder is
    /// removed, and is where to call [`Backend::destroy`](crate::Backend::destroy).
    ///
    /// # Errors
    /// If the folder cannot be made.
    pub fn new(parent: &Path, destroy: impl FnOnce(&Place) + Send + 'static) -> io::Result<Self> {
        let in_use = Arc::<Mutex<()>>::default();
        let watched = Arc::clone(&in_use);
        let scratch = Scratch::new(parent, Depth::Shallow, move |place| {
            let deadline = Instant::now() + GRACE;
            while matches!(watched.try_lock(), Err(TryLockError::WouldBlock))
                && Instant::now() < deadline
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            destroy(place);
        })?;
        Ok(Self { scratch, in_use })
    }

    /// Runs one call to the store. After Ctrl-C this never returns, so that nothing is made anew
    /// while the place is being removed.
    pub fn with<T>(&self, call: impl FnOnce(&Place) -> T) -> T {
        halt_if_interrupted();
        let in_use = self.in_use.locked();
        let outcome = call(&self.scratch.place);
        drop(in_use);
        halt_if_interrupted();
        outcome
    }
}
