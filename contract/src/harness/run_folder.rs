//! A folder that lasts as long as its run, even if that is killed: a later run then removes it.
//!
//! The run holds the lock of a file in the folder. The system lets go of it when the process dies,
//! and unlike a process id it means the same in every container that shares the folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::cleanup::Cleanup;
use crate::machine::MEMORY_FOLDER;

const PREFIX: &str = "sessionproof-";
const LOCK: &str = "sessionproof-run.lock";

/// It is removed when this is dropped, or the run is interrupted.
pub(crate) struct RunFolder {
    pub path: PathBuf,
    _sweep: Cleanup,
}

impl RunFolder {
    pub fn under(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        let folder = private_folder(PREFIX, parent)?;
        // It gets its name only once it is locked. Where nothing can be locked, no run removes the folder.
        let unnamed = folder.path().join("lock");
        let lock = File::create_new(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path().join(LOCK))?;
        }
        let path = folder.keep();
        let doomed = path.clone();
        let _sweep = Cleanup::last(move || remove_run_folder(&doomed, lock));
        Ok(Self { path, _sweep })
    }
}

/// Removes the folders of this user's dead runs, wherever a run makes them.
pub(crate) fn sweep_dead_runs() {
    let chosen = env::var_os("SESSIONPROOF_CRASH_DIR").map(PathBuf::from);
    [env::temp_dir(), MEMORY_FOLDER.into()].iter().chain(&chosen).for_each(|parent| sweep(parent));
}

fn sweep(parent: &Path) {
    let is_named_so = |name: OsString| name.as_encoded_bytes().starts_with(PREFIX.as_bytes());
    for item in parent.read_dir().into_iter().flatten().flatten() {
        if is_named_so(item.file_name())
            && let Some(lock) = lock_of_a_dead_run(&item.path())
        {
            remove_run_folder(&item.path(), lock);
        }
    }
}

#[cfg(unix)]
fn lock_of_a_dead_run(folder: &Path) -> Option<File> {
    use std::os::unix::fs::MetadataExt;
    let user = rustix::process::geteuid().as_raw();
    let own = |path: &Path| path.symlink_metadata().ok().filter(|it| it.uid() == user);
    own(folder).filter(|it| it.is_dir() && it.mode() & 0o022 == 0)?;
    own(&folder.join(LOCK)).filter(fs::Metadata::is_file)?;
    File::options().write(true).open(folder.join(LOCK)).ok().filter(|it| it.try_lock().is_ok())
}

#[cfg(not(unix))]
fn lock_of_a_dead_run(_: &Path) -> Option<File> {
    None
}

/// The lock's file goes last, so that a later run can finish a removal that was cut short.
fn remove_run_folder(folder: &Path, lock: File) {
    let items = folder.read_dir().into_iter().flatten().flatten();
    items.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).for_each(|it| remove(&it.path()));
    drop(lock);
    remove(folder);
}

/// A new folder with a random name, which only this user can enter.
pub(crate) fn private_folder(prefix: &str, parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(owner_only());
    builder.prefix(prefix).tempdir_in(parent)
}

#[cfg(unix)]
fn owner_only() -> fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

/// Removes a folder, even if the store made parts of it read-only.
pub(crate) fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        #[cfg(unix)]
        for item in walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten() {
            if item.file_type().is_dir() {
                let _ = fs::set_permissions(item.path(), owner_only());
            }
        }
        let _ = fs::remove_dir_all(folder);
    }
}
