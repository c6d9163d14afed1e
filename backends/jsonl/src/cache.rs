//! The sessions that a connection keeps open.

use std::collections::VecDeque;

use sessionproof_core::{ErrorKind, Result};
use sessionproof_state::not_found;

use crate::folder::Folder;
use crate::handle::{Handle, Patience};
use crate::log_file::LogFile;

/// Each costs a descriptor and an index.
const CAPACITY: usize = 64;

/// Open session files, the one used last first.
#[derive(Default)]
pub(crate) struct Cache(VecDeque<(String, LogFile)>);

impl Cache {
    /// Runs `work` on a session's current file, locked and read to its end.
    pub(crate) fn with<T>(
        &mut self,
        folder: &Folder,
        id: &str,
        work: impl FnOnce(&mut LogFile) -> Result<T>,
    ) -> Result<T> {
        let mut patience = Patience::new();
        let (id, mut log) = match self.lock_cached(id, &mut patience)? {
            Some(cached) => cached,
            None => {
                let locked = Handle::acquire(&folder.path(id), &mut patience)?;
                let (handle, length) = locked.ok_or_else(|| not_found(id))?;
                (id.to_owned(), LogFile::load(handle, length, id)?)
            }
        };
        let outcome = work(&mut log);
        // After these, only the file can say what the session holds.
        let in_doubt = outcome
            .as_ref()
            .is_err_and(|why| matches!(why.kind(), ErrorKind::Io | ErrorKind::Corrupt));
        if !in_doubt && log.handle.file.unlock().is_ok() {
            self.0.truncate(CAPACITY - 1);
            self.0.push_front((id, log));
        }
        outcome
    }

    /// Takes a session out of the cache, if what is cached is still a prefix of its file.
    fn lock_cached(&mut self, id: &str, wait: &mut Patience) -> Result<Option<(String, LogFile)>> {
        let Some((id, mut log)) = self.take(id) else { return Ok(None) };
        match log.handle.lock(wait)? {
            Some(length) if length >= log.replay.end => {
                // What looks like damage from here may be a sound file that was saved again in place.
                Ok(log.catch_up(length).is_ok().then_some((id, log)))
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn take(&mut self, id: &str) -> Option<(String, LogFile)> {
        self.0.remove(self.0.iter().position(|(cached, _)| cached == id)?)
    }
}
