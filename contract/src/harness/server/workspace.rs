//! The private folders of a run's servers, and the user that the servers run as.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, io};

use crate::harness::RunFolder;
use crate::sync::Locked;

/// Several copies of a server's data exist at once.
#[cfg(unix)]
const MEMORY_NEEDED: u64 = 1 << 30;

/// A user id and a group id.
pub(super) type User = (u32, u32);

pub(super) struct Workspace {
    /// None if the servers run as this process's user.
    pub user: Option<User>,
    on_disk: PathBuf,
    for_copies: PathBuf,
    copies: AtomicU64,
    folders: Mutex<Vec<RunFolder>>,
}

impl Workspace {
    pub fn new(user: Option<User>) -> io::Result<Self> {
        let mut folders = Vec::new();
        let mut root = |parent: &Path| {
            let mut parent = parent.canonicalize()?;
            if user.is_some() && !others_can_enter(&parent) {
                parent = "/tmp".into();
            }
            // The outer folder stays this user's, which is how a later run knows it.
            let outer = RunFolder::under(&parent)?;
            let root = outer.path.join("server");
            fs::create_dir(&root)?;
            #[cfg(unix)]
            if user.is_some() {
                let passable = std::os::unix::fs::PermissionsExt::from_mode(0o711);
                fs::set_permissions(&outer.path, passable)?;
            }
            folders.push(outer);
            hand_over(&root, user).map(|()| root)
        };
        let on_disk = root(&env::temp_dir())?;
        let for_copies = match env::var_os("SESSIONPROOF_CRASH_DIR").filter(|it| !it.is_empty()) {
            Some(chosen) => root(chosen.as_ref())?,
            None => roomy_memory().and_then(|it| root(it).ok()).unwrap_or_else(|| on_disk.clone()),
        };
        Ok(Self { user, on_disk, for_copies, copies: AtomicU64::new(0), folders: folders.into() })
    }

    /// Removes its folders.
    pub fn sweep(&self) {
        self.folders.locked().clear();
    }

    pub fn on_disk(&self) -> &Path {
        &self.on_disk
    }

    /// A path that is not in use, in memory if there is room.
    pub fn path_for_a_copy(&self) -> PathBuf {
        self.for_copies.join(self.copies.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Writes a file that only the server's user can read.
    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.on_disk.join(name);
        fs::write(&path, text)?;
        hand_over(&path, self.user)
    }
}

/// Closes a file or a folder to other users, and gives all of it to this one.
#[cfg(unix)]
pub(super) fn hand_over(path: &Path, user: Option<User>) -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, lchown};
    let mode = if path.is_dir() { 0o700 } else { 0o600 };
    fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    let Some((user, group)) = user else { return Ok(()) };
    let mut items = walkdir::WalkDir::new(path).contents_first(true).into_iter();
    items.try_for_each(|item| lchown(item?.path(), Some(user), Some(group)))
}

#[cfg(unix)]
fn others_can_enter(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.ancestors().all(|it| it.metadata().is_ok_and(|it| it.mode() & 0o001 != 0))
}

#[cfg(unix)]
fn roomy_memory() -> Option<&'static Path> {
    let folder = Path::new(crate::machine::MEMORY_FOLDER);
    let space = rustix::fs::statvfs(folder).ok()?;
    (space.f_bavail.saturating_mul(space.f_frsize) >= MEMORY_NEEDED).then_some(folder)
}

/// The first of these accounts that exists, if this process is root's.
#[cfg(unix)]
pub(super) fn instead_of_root(accounts: &[&str]) -> Option<User> {
    const NOBODY: User = (65534, 65534);
    let id = |option: &str, account: &str| {
        let output = std::process::Command::new("id").args([option, account]).output().ok()?;
        String::from_utf8_lossy(&output.stdout).trim().parse().ok()
    };
    let find = || accounts.iter().find_map(|it| Some((id("-u", it)?, id("-g", it)?)));
    rustix::process::geteuid().is_root().then(|| find().unwrap_or(NOBODY))
}

#[cfg(not(unix))]
pub(super) fn hand_over(_: &Path, _: Option<User>) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn others_can_enter(_: &Path) -> bool {
    true
}

#[cfg(not(unix))]
fn roomy_memory() -> Option<&'static Path> {
    None
}

#[cfg(not(unix))]
pub(super) fn instead_of_root(_: &[&str]) -> Option<User> {
    None
}
