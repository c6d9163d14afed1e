//! Locking a file that others may replace or remove at any time.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind as Os};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use sessionproof_core::{Error, ErrorKind, Result};

use crate::failed;

/// How long to wait for other connections before refusing with `busy`.
pub(crate) struct Patience {
    deadline: Instant,
    pause: Duration,
}

impl Patience {
    const LIMIT: Duration = Duration::from_secs(5);

    pub(crate) fn new() -> Self {
        Self { deadline: Instant::now() + Self::LIMIT, pause: Duration::from_micros(50) }
    }

    pub(crate) fn none() -> Self {
        Self { deadline: Instant::now(), pause: Duration::ZERO }
    }

    /// Waits a little before another attempt on `path`. The standard locks have no time limit.
    pub(crate) fn wait(&mut self, path: &Path) -> Result<()> {
        if Instant::now() >= self.deadline {
            let message = format!("{}: another connection is using it", path.display());
            return Err(Error::new(ErrorKind::Busy, message));
        }
        thread::sleep(self.pause);
        self.pause = (self.pause * 2).min(Duration::from_millis(1));
        Ok(())
    }
}

/// An open file and the name it was opened by. While it is open, no other file can take on its
/// identity. Only the holder of its lock may change it, or rename or remove its name.
pub(crate) struct Handle {
    pub(crate) file: File,
    pub(crate) path: PathBuf,
    opened: Metadata,
}

impl Handle {
    /// Opens and locks the file that has this name, if one has. Also gives its length.
    pub(crate) fn acquire(path: &Path, patience: &mut Patience) -> Result<Option<(Self, u64)>> {
        loop {
            let opened = match OpenOptions::new().read(true).write(true).open(path) {
                Err(why) if matches!(why.kind(), Os::PermissionDenied | Os::ReadOnlyFilesystem) => {
                    File::open(path)
                }
                opened => opened,
            };
            let Some(file) = if_present(opened).map_err(failed(path))? else { return Ok(None) };
            let handle = Self::new(file, path)?;
            if let Some(length) = handle.lock(patience)? {
                return Ok(Some((handle, length)));
            }
            patience.wait(path)?;
        }
    }

    pub(crate) fn new(file: File, path: &Path) -> Result<Self> {
        let opened = file.metadata().map_err(failed(path))?;
        Ok(Self { file, path: path.into(), opened })
    }

    /// Takes the lock, then gives the file's length, or `None` if it has lost its name.
    pub(crate) fn lock(&self, patience: &mut Patience) -> Result<Option<u64>> {
        loop {
            match self.file.try_lock() {
                Ok(()) => return self.if_still_named().map_err(failed(&self.path)),
                Err(TryLockError::WouldBlock) => patience.wait(&self.path)?,
                Err(TryLockError::Error(why)) => return Err(failed(&self.path)(why)),
            }
        }
    }

    fn if_still_named(&self) -> io::Result<Option<u64>> {
        let Some(named) = if_present(fs::metadata(&self.path))? else { return Ok(None) };
        #[cfg(unix)]
        let same = {
            use std::os::unix::fs::MetadataExt;
            (named.dev(), named.ino()) == (self.opened.dev(), self.opened.ino())
        };
        #[cfg(not(unix))]
        let same = self.opened.file_type() == named.file_type()
            && if_present(same_file::Handle::from_path(&self.path))?
                == Some(same_file::Handle::from_file(self.file.try_clone()?)?);
        Ok(same.then_some(named.len()))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being spawned shares the descriptor and its lock.
        let _ = self.file.unlock();
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(why) if why.kind() == Os::NotFound => Ok(None),
        result => result.map(Some),
    }
}
