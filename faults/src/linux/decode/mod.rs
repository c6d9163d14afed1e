//! Works out, as a call starts, what it is about to do to the folder.

mod attributes;
mod data;
mod memory;
mod names;

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    effect::{Effect, Length},
    filter::{
        SYS_FCHMODAT2, SYS_REMOVEXATTRAT, SYS_RENAMEAT, SYS_SENDFILE, SYS_SETXATTRAT,
        SYS_SYNC_FILE_RANGE,
    },
    folder::{Folder, Inode, OpenFile, obstruction},
    ptrace::Syscall,
    tracee::{Tracee, resolve, resolve_parent},
};
use crate::{
    Call, CallKind, NotMeasured,
    event::Detail,
    model::{Change, NodeId, Scope},
};

pub enum Decoded {
    /// It does not concern the folder, and runs at once.
    Outside,
    /// It will change nothing, provided that no other call on the folder overtakes it.
    Idle,
    Inside(Box<Call>, Effect),
    /// It maps a file of the folder, which is open as `source`, into memory.
    Map {
        node: NodeId,
        path: PathBuf,
        source: PathBuf,
    },
    /// It writes to the standard output of the traced command.
    Reply,
    /// It spoils the recording.
    Unmeasurable(NotMeasured),
}

pub fn decode(folder: &mut Folder, stdout: Inode, tracee: Tracee, syscall: Syscall) -> Decoded {
    let decoded = Decoder { folder, stdout, tracee }.decode(modern(syscall));
    // A path or pointer that cannot be followed here will fail in the kernel too.
    decoded.unwrap_or_else(|error| obstruction(&error).map_or(Decoded::Idle, Decoded::Unmeasurable))
}

/// Rewrites a call that only x86-64 has as its `…at` form.
pub fn modern(syscall: Syscall) -> Syscall {
    #[cfg(target_arch = "x86_64")]
    {
        const CWD: u64 = libc::AT_FDCWD as u64;
        let [a, b, ..] = syscall.args;
        let (number, [a, b, c, d]) = match syscall.number {
            libc::SYS_open => (libc::SYS_openat, [CWD, a, b, 0]),
            libc::SYS_creat => {
                (libc::SYS_openat, [CWD, a, (libc::O_CREAT | libc::O_TRUNC) as u64, 0])
            }
            libc::SYS_rename => (libc::SYS_renameat2, [CWD, a, CWD, b]),
            libc::SYS_link => (libc::SYS_linkat, [CWD, a, CWD, b]),
            libc::SYS_symlink => (libc::SYS_symlinkat, [a, CWD, b, 0]),
            libc::SYS_unlink => (libc::SYS_unlinkat, [CWD, a, 0, 0]),
            libc::SYS_rmdir => (libc::SYS_unlinkat, [CWD, a, libc::AT_REMOVEDIR as u64, 0]),
            libc::SYS_mkdir => (libc::SYS_mkdirat, [CWD, a, 0, 0]),
            libc::SYS_mknod => (libc::SYS_mknodat, [CWD, a, 0, 0]),
            libc::SYS_chmod => (libc::SYS_fchmodat, [CWD, a, 0, 0]),
            _ => return syscall,
        };
        Syscall { number, args: [a, b, c, d, 0, 0] }
    }
    #[cfg(target_arch = "aarch64")]
    syscall
}

fn inside(
    kind: CallKind,
    verb: &'static str,
    path: PathBuf,
    detail: Detail,
    effect: Effect,
) -> Decoded {
    Decoded::Inside(Box::new(Call::new(kind, verb, path, detail)), effect)
}

fn unmodelled(what: String) -> Decoded {
    Decoded::Unmeasurable(NotMeasured::Unmodelled(what))
}

struct Decoder<'a> {
    folder: &'a mut Folder,
    stdout: Inode,
    tracee: Tracee,
}

impl Decoder<'_> {
    fn decode(&mut self, syscall: Syscall) -> io::Result<Decoded> {
        let [a, b, c, d, e, f] = syscall.args;
        let tracee = self.tracee;
        let name = |folder_fd, address| resolve_parent(&tracee.path(folder_fd, address)?);
        let vectors = Length::Vectors { address: b, count: c };
        Ok(match syscall.number {
            libc::SYS_write => self.write(a, Length::Buffer { address: b, len: c }, None, 0)?,
            libc::SYS_pwrite64 => {
                self.write(a, Length::Buffer { address: b, len: c }, Some(d), 0)?
            }
            libc::SYS_writev => self.write(a, vectors, None, 0)?,
            libc::SYS_pwritev => self.write(a, vectors, Some(d), 0)?,
            libc::SYS_pwritev2 => self.write(a, vectors, (d != u64::MAX).then_some(d), f as i32)?,
            SYS_SENDFILE => self.copy(b, c, a, 0, 3, d)?,
            libc::SYS_copy_file_range | libc::SYS_splice => self.copy(a, b, c, d, 4, e)?,
            libc::SYS_ftruncate => match self.file(a) {
                Some(file) => data::resize(file.node, file.path, b),
                None => self.changes_draft(&tracee.descriptor(a), b),
            },
            libc::SYS_truncate => {
                let path = resolve(&tracee.path(libc::AT_FDCWD as u64, a)?)?;
                match self.folder.node(&path) {
                    Some(node) => data::resize(node, self.folder.relative(&path), b),
                    None if self.folder.contains(&path) => Decoded::Idle,
                    None => self.changes_draft(&path, b),
                }
            }
            libc::SYS_fallocate => match self.file(a) {
                Some(file) => data::allocate(file, &tracee.descriptor(a), b as i32, c, d)?,
                None => self.changes_draft(&tracee.descriptor(a), c),
            },
            libc::SYS_fsync => self.sync(a, "fsync", Scope::Inode),
            libc::SYS_fdatasync => self.sync(a, "fdatasync", Scope::Data),
            // It flushes neither metadata nor the drive's cache, so it promises nothing.
            SYS_SYNC_FILE_RANGE => self.file(a).map_or(Decoded::Outside, |file| {
                inside(
                    CallKind::Sync,
                    "sync_file_range",
                    file.path,
                    Detail::None,
                    Effect::Known(Change::None),
                )
            }),
            libc::SYS_sync => inside(
                CallKind::Sync,
                "sync",
                ".".into(),
                Detail::Infallible,
                Effect::Known(Change::SyncAll),
            ),
            libc::SYS_syncfs if tracee.descriptor(a).metadata()?.dev() == self.folder.device => {
                inside(
                    CallKind::Sync,
                    "syncfs",
                    ".".into(),
                    Detail::None,
                    Effect::Known(Change::SyncAll),
                )
            }
            libc::SYS_openat => self.open(a, b, c as i32)?,
            libc::SYS_openat2 => self.open(a, b, tracee.words(c, 1)?[0] as i32)?,
            SYS_RENAMEAT => self.rename(name(a, b)?, name(c, d)?, 0)?,
            libc::SYS_renameat2 => self.rename(name(a, b)?, name(c, d)?, e as u32)?,
            libc::SYS_linkat => self.link(tracee.path(a, b)?, name(c, d)?, e as i32)?,
            libc::SYS_symlinkat => self.make(CallKind::Link, "symlink", name(b, c)?),
            libc::SYS_mkdirat => self.make(CallKind::Mkdir, "mkdir", name(a, b)?),
            libc::SYS_mknodat => self.make(CallKind::Create, "mknod", name(a, b)?),
            libc::SYS_unlinkat => self.remove(name(a, b)?, c as i32 & libc::AT_REMOVEDIR != 0),
            libc::SYS_mmap if d as i32 & libc::MAP_ANONYMOUS == 0 => self.map(e)?,
            // Without `MS_SYNC`, Linux does nothing.
            libc::SYS_msync if c as i32 & libc::MS_SYNC != 0 => {
                self.sync_memory(a..a.saturating_add(b))?
            }
            libc::SYS_fchmod => self.attributes("chmod", tracee.descriptor(a))?,
            libc::SYS_fchmodat | SYS_FCHMODAT2 => self.attributes("chmod", tracee.path(a, b)?)?,
            libc::SYS_fsetxattr => self.attributes("setxattr", tracee.descriptor(a))?,
            libc::SYS_fremovexattr => self.attributes("removexattr", tracee.descriptor(a))?,
            libc::SYS_setxattr | libc::SYS_lsetxattr => {
                self.attributes("setxattr", tracee.path(libc::AT_FDCWD as u64, a)?)?
            }
            libc::SYS_removexattr | libc::SYS_lremovexattr => {
                self.attributes("removexattr", tracee.path(libc::AT_FDCWD as u64, a)?)?
            }
            SYS_SETXATTRAT => self.attributes("setxattr", tracee.path(a, b)?)?,
            SYS_REMOVEXATTRAT => self.attributes("removexattr", tracee.path(a, b)?)?,
            libc::SYS_io_submit => unmodelled("asynchronous I/O by io_submit".into()),
            _ => Decoded::Outside,
        })
    }

    fn file(&self, fd: u64) -> Option<OpenFile> {
        self.folder.open_file(&self.tracee.descriptor(fd))
    }

    /// A file elsewhere is about to change from this offset on.
    fn changes_draft(&mut self, file: &Path, from: u64) -> Decoded {
        self.folder.drafts.will_change(file, from);
        Decoded::Outside
    }

    fn idle_or_outside(&self, path: &Path) -> Decoded {
        if self.folder.contains(path) { Decoded::Idle } else { Decoded::Outside }
    }
}
