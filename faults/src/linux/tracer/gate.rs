//! Stops calls that touch a folder in any way, reads and locks included. It records nothing.

use std::path::{Path, PathBuf};

use libc::c_long;

use crate::{
    Call, CallKind,
    event::Detail,
    inject::Predicate,
    platform::{decode::modern, filter::SYS_RENAMEAT, ptrace::Syscall, tracee::Tracee},
};

/// The calls that only a gate needs the process to stop at.
pub const LOOKS: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_read,
    libc::SYS_pread64,
    libc::SYS_readv,
    libc::SYS_preadv,
    libc::SYS_getdents64,
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_faccessat,
    libc::SYS_flock,
    libc::SYS_fcntl,
    libc::SYS_close,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_stat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lstat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_access,
];

pub struct Gate {
    pub hold: u64,
    pub folder: PathBuf,
    pub matches: Predicate,
}

impl Gate {
    /// The call, if it is to wait.
    pub fn stops(&mut self, tracee: Tracee, syscall: Syscall) -> Option<Call> {
        call_under(&self.folder, tracee, syscall).filter(|call| (self.matches)(call))
    }
}

/// The call, if it opens, reads or lists something under the folder.
pub fn read_under(folder: &Path, tracee: Tracee, syscall: Syscall) -> Option<Call> {
    let call = call_under(folder, tracee, syscall)?;
    if call.kind == CallKind::Create && folder.join(&call.path).exists() {
        return Some(Call::new(CallKind::Read, "open", call.path, Detail::None));
    }
    (call.kind == CallKind::Read && call.verb != "stat").then_some(call)
}

fn call_under(folder: &Path, tracee: Tracee, syscall: Syscall) -> Option<Call> {
    let (kind, verb, path) = describe(tracee, modern(syscall))?;
    let path = path.strip_prefix(folder).ok()?;
    let path = if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() };
    Some(Call::new(kind, verb, path, Detail::None))
}

fn describe(tracee: Tracee, syscall: Syscall) -> Option<(CallKind, &'static str, PathBuf)> {
    use CallKind::{Create, Link, Lock, Mkdir, Read, Rename, Sync, Truncate, Unlink, Write};
    const LOCKS: [i32; 4] = [libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW];
    let [a, b, c, d, ..] = syscall.args;
    let open = || tracee.descriptor(a).read_link().ok();
    let named = |folder, address| {
        let path = tracee.path(folder, address).ok()?;
        // The folders that lead to it may not exist yet.
        let (base, real) =
            path.ancestors().find_map(|base| Some((base, base.canonicalize().ok()?)))?;
        Some(real.join(path.strip_prefix(base).ok()?))
    };
    let (kind, verb, path) = match syscall.number {
        libc::SYS_read | libc::SYS_pread64 | libc::SYS_readv | libc::SYS_preadv => {
            (Read, "read", open())
        }
        libc::SYS_getdents64 => (Read, "list", open()),
        libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat => (Read, "stat", named(a, b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => {
            (Read, "stat", named(libc::AT_FDCWD as u64, a))
        }
        libc::SYS_openat if c as i32 & libc::O_TRUNC != 0 => (Truncate, "truncate", named(a, b)),
        libc::SYS_openat if c as i32 & libc::O_CREAT != 0 => (Create, "create", named(a, b)),
        libc::SYS_openat => (Read, "open", named(a, b)),
        libc::SYS_close if tracee.holds_a_lock(a) => (Lock, "unlock by closing", open()),
        libc::SYS_flock => (Lock, "flock", open()),
        libc::SYS_fcntl if LOCKS.contains(&(b as i32)) => (Lock, "fcntl lock", open()),
        libc::SYS_write
        | libc::SYS_pwrite64
        | libc::SYS_writev
        | libc::SYS_pwritev
        | libc::SYS_pwritev2 => (Write, "write", open()),
        libc::SYS_ftruncate | libc::SYS_fallocate => (Truncate, "resize", open()),
        libc::SYS_fsync | libc::SYS_fdatasync => (Sync, "sync", open()),
        SYS_RENAMEAT | libc::SYS_renameat2 => (Rename, "rename to", named(c, d)),
        libc::SYS_linkat => (Link, "link", named(c, d)),
        libc::SYS_symlinkat => (Link, "symlink", named(b, c)),
        libc::SYS_unlinkat => (Unlink, "remove", named(a, b)),
        libc::SYS_mkdirat => (Mkdir, "mkdir", named(a, b)),
        _ => return None,
    };
    Some((kind, verb, path?))
}
