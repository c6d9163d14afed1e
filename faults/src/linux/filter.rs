//! The seccomp program. Calls that it does not name run at full speed.

use std::io;

use libc::{c_long, sock_filter};

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xc000_00b7;

/// The `libc` crate lacks these for some aarch64 targets.
pub const SYS_SENDFILE: c_long = if cfg!(target_arch = "x86_64") { 40 } else { 71 };
pub const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
pub const SYS_SYNC_FILE_RANGE: c_long = if cfg!(target_arch = "x86_64") { 277 } else { 84 };

/// These have one number on every processor.
pub const SYS_FCHMODAT2: c_long = 452;
pub const SYS_SETXATTRAT: c_long = 463;
pub const SYS_REMOVEXATTRAT: c_long = 466;

/// `O_TMPFILE` includes `O_DIRECTORY`, which alone changes nothing.
pub const CHANGING_OPEN: i32 =
    libc::O_CREAT | libc::O_TRUNC | (libc::O_TMPFILE & !libc::O_DIRECTORY);

const FICLONE: u32 = 0x4004_9409;
const FICLONERANGE: u32 = 0x4020_940d;

const STOPPED: &[c_long] = &[
    libc::SYS_write,
    libc::SYS_pwrite64,
    libc::SYS_writev,
    libc::SYS_pwritev,
    libc::SYS_pwritev2,
    libc::SYS_copy_file_range,
    SYS_SENDFILE,
    libc::SYS_splice,
    libc::SYS_truncate,
    libc::SYS_ftruncate,
    libc::SYS_fallocate,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_sync,
    libc::SYS_syncfs,
    SYS_SYNC_FILE_RANGE,
    libc::SYS_openat2,
    SYS_RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_linkat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_msync,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_REMOVEXATTRAT,
    libc::SYS_io_submit,
    libc::SYS_io_uring_setup,
];

/// Older forms that only x86-64 has.
#[cfg(target_arch = "x86_64")]
const LEGACY: &[c_long] = &[
    libc::SYS_open,
    libc::SYS_creat,
    libc::SYS_rename,
    libc::SYS_link,
    libc::SYS_symlink,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_chmod,
];
#[cfg(target_arch = "aarch64")]
const LEGACY: &[c_long] = &[];

pub fn program(also_stopped: &[c_long]) -> Vec<sock_filter> {
    let op = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    // The low half of an argument in `seccomp_data`, on a little-endian processor.
    let load_argument = |index: u32| load(16 + 8 * index);
    let equals = |value, yes, no| op(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, yes, no);
    let has_any =
        |bits: i32, yes, no| op(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, bits as u32, yes, no);
    let answer = |action| op(libc::BPF_RET | libc::BPF_K, action, 0, 0);
    let (allow, stop) = (answer(libc::SECCOMP_RET_ALLOW), answer(libc::SECCOMP_RET_TRACE));

    // A 32-bit program goes unrecorded, which the comparison with the real folder then shows.
    let mut program = vec![load(4), equals(AUDIT_ARCH, 1, 0), allow, load(0)];
    let mut on = |number: c_long, body: &[sock_filter]| {
        program.push(equals(number as u32, 0, body.len() as u8));
        program.extend_from_slice(body);
    };
    for number in STOPPED.iter().chain(LEGACY).chain(also_stopped) {
        on(*number, &[stop]);
    }
    on(libc::SYS_openat, &[load_argument(2), has_any(CHANGING_OPEN, 0, 1), stop, allow]);
    on(libc::SYS_mmap, &[load_argument(3), has_any(libc::MAP_SHARED, 0, 1), stop, allow]);
    on(
        libc::SYS_ioctl,
        &[load_argument(1), equals(FICLONE, 1, 0), equals(FICLONERANGE, 0, 1), stop, allow],
    );
    program.push(allow);
    program
}

/// The name and error of a stopped call that is refused. Many systems lack these, so programs fall
/// back to calls that can be recorded.
pub fn refusal(number: c_long) -> Option<(&'static str, i32)> {
    match number {
        libc::SYS_io_uring_setup => Some(("io_uring_setup", libc::ENOSYS)),
        libc::SYS_ioctl => Some(("ioctl(FICLONE)", libc::EOPNOTSUPP)),
        _ => None,
    }
}

/// Does not allocate, so it may run between fork and exec.
pub fn install(program: &[sock_filter]) -> io::Result<()> {
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads `program`, which describes a live slice.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) != 0
            || libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER as usize,
                &raw const program,
            ) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
