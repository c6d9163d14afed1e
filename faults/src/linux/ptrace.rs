//! Safe wrappers of the kernel's tracing calls, and all that differs between processors.

use std::{io, mem};

use libc::{c_int, c_long, pid_t};

const GET_SYSCALL_INFO: u32 = 0x420e;
const INFO_EXIT: u8 = 2;
const INFO_SECCOMP: u8 = 3;

/// Tracees of this thread only, so that no other child of the program is ever reaped.
const OURS: c_int = libc::__WALL | libc::__WNOTHREAD;

#[derive(Clone, Copy)]
pub struct Syscall {
    pub number: c_long,
    pub args: [u64; 6],
}

/// The kernel's `ptrace_syscall_info`, with its union as plain words.
#[repr(C)]
#[derive(Default)]
struct SyscallInfo {
    op: u8,
    _arch: u32,
    _pointers: [u64; 2],
    words: [u64; 8],
}

/// # Safety
/// Where `request` treats `address` or `data` as a pointer into this process, it must be valid.
unsafe fn ptrace(request: u32, tid: pid_t, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: the caller vouches for the pointers.
    let result =
        unsafe { libc::syscall(libc::SYS_ptrace, request as c_long, tid as c_long, address, data) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn seize(pid: pid_t) -> io::Result<()> {
    let options = libc::PTRACE_O_EXITKILL
        | libc::PTRACE_O_TRACESYSGOOD
        | libc::PTRACE_O_TRACESECCOMP
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACEEXEC;
    // SAFETY: takes no pointer.
    unsafe { ptrace(libc::PTRACE_SEIZE as _, pid, 0, options as usize) }
}

pub enum Resume {
    Freely,
    WithSignal(c_int),
    UntilCallEnds,
    /// Stays stopped by a signal, as it would without a tracer.
    WhenContinued,
}

/// This fails only if the thread was killed meanwhile, and `reap` then reports that.
pub fn resume(tid: pid_t, how: Resume) {
    let (request, signal) = match how {
        Resume::Freely => (libc::PTRACE_CONT, 0),
        Resume::WithSignal(signal) => (libc::PTRACE_CONT, signal),
        Resume::UntilCallEnds => (libc::PTRACE_SYSCALL, 0),
        Resume::WhenContinued => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: these requests take no pointer.
    let _ = unsafe { ptrace(request as _, tid, 0, signal as usize) };
}

pub fn event_message(tid: pid_t) -> io::Result<pid_t> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: the kernel writes one unsigned long.
    unsafe { ptrace(libc::PTRACE_GETEVENTMSG as _, tid, 0, &raw mut message as usize) }?;
    Ok(message as pid_t)
}

fn info(tid: pid_t, op: u8) -> io::Result<[u64; 8]> {
    let mut info = SyscallInfo::default();
    // SAFETY: the kernel writes no more than the size it is given.
    unsafe { ptrace(GET_SYSCALL_INFO, tid, size_of::<SyscallInfo>(), &raw mut info as usize) }?;
    if info.op == op { Ok(info.words) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// The call at which the filter stopped the thread.
pub fn syscall(tid: pid_t) -> io::Result<Syscall> {
    let [number, args @ .., _] = info(tid, INFO_SECCOMP)?;
    Ok(Syscall { number: number as c_long, args })
}

/// The result of the call that just ended; an error is a negative errno.
pub fn result(tid: pid_t) -> io::Result<i64> {
    Ok(info(tid, INFO_EXIT)?[0] as i64)
}

pub fn poke(tid: pid_t, address: u64, word: u64) -> io::Result<()> {
    // SAFETY: the address is the tracee's, and the data is a value.
    unsafe { ptrace(libc::PTRACE_POKEDATA as _, tid, address as usize, word as usize) }
}

/// Reads up to `len` bytes, stopping at an unmapped page.
pub fn read_memory(tid: pid_t, address: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: len };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: len };
    // SAFETY: `local` describes `bytes`; `remote` is only followed in the tracee.
    let read = unsafe { libc::process_vm_readv(tid, &local, 1, &remote, 1, 0) };
    bytes.truncate(usize::try_from(read).map_err(|_| io::Error::last_os_error())?);
    Ok(bytes)
}

fn edit_registers(tid: pid_t, edit: impl FnOnce(&mut libc::user_regs_struct)) -> io::Result<()> {
    // SAFETY: the struct is all integers.
    let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
    register_set(libc::PTRACE_GETREGSET as _, tid, libc::NT_PRSTATUS, &mut registers)?;
    edit(&mut registers);
    register_set(libc::PTRACE_SETREGSET as _, tid, libc::NT_PRSTATUS, &mut registers)
}

/// `T` must be made of integers only.
fn register_set<T>(request: u32, tid: pid_t, set: c_int, value: &mut T) -> io::Result<()> {
    let mut buffer = libc::iovec { iov_base: (&raw mut *value).cast(), iov_len: size_of::<T>() };
    // SAFETY: the kernel stays within `buffer`, which describes `value`.
    unsafe { ptrace(request, tid, set as usize, &raw mut buffer as usize) }
}

/// Skips the call at which the thread is stopped, and makes it return `errno`.
#[cfg(target_arch = "x86_64")]
pub fn fail_call(tid: pid_t, errno: c_int) -> io::Result<()> {
    edit_registers(tid, |registers| {
        registers.orig_rax = u64::MAX;
        registers.rax = -i64::from(errno) as u64;
    })
}

/// Skips the call at which the thread is stopped, and makes it return `errno`.
#[cfg(target_arch = "aarch64")]
pub fn fail_call(tid: pid_t, errno: c_int) -> io::Result<()> {
    // The kernel has already copied the number out of x8; it has a register set of its own.
    const NT_ARM_SYSTEM_CALL: c_int = 0x404;
    register_set(libc::PTRACE_SETREGSET as _, tid, NT_ARM_SYSTEM_CALL, &mut -1_i32)?;
    edit_registers(tid, |registers| registers.regs[0] = -i64::from(errno) as u64)
}

/// Not for the first argument, whose register also carries the result on aarch64.
pub fn set_argument(tid: pid_t, index: usize, value: u64) -> io::Result<()> {
    edit_registers(tid, |r| {
        #[cfg(target_arch = "x86_64")]
        let register = [&mut r.rdi, &mut r.rsi, &mut r.rdx, &mut r.r10, &mut r.r8, &mut r.r9]
            .into_iter()
            .nth(index);
        #[cfg(target_arch = "aarch64")]
        let register = r.regs.get_mut(index);
        if let Some(register) = register {
            *register = value;
        }
    })
}

/// Blocks until a tracee has news, and leaves it for `reap`. Says whether that tracee is alive.
/// `None` when no tracee is left.
pub fn await_news() -> Option<bool> {
    loop {
        // SAFETY: all zeros is a valid `siginfo_t`.
        let mut info: libc::siginfo_t = unsafe { mem::zeroed() };
        // SAFETY: the kernel writes one `siginfo_t`.
        if unsafe { libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOWAIT | OURS) }
            == 0
        {
            return Some(matches!(info.si_code, libc::CLD_TRAPPED | libc::CLD_STOPPED));
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    }
}

/// Takes one tracee's wait status, without blocking.
pub fn reap() -> Option<(pid_t, c_int)> {
    let mut status = 0;
    // SAFETY: the kernel writes one int.
    let tid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | OURS) };
    (tid > 0).then_some((tid, status))
}

/// The signal arrives once the thread is resumed.
pub fn signal_thread(tid: pid_t, signal: c_int) {
    // SAFETY: takes no pointer.
    unsafe { libc::syscall(libc::SYS_tkill, tid as c_long, signal as c_long) };
}

/// Kills the whole process that this thread belongs to.
pub fn kill(tid: pid_t) {
    // SAFETY: takes no pointer.
    unsafe { libc::kill(tid, libc::SIGKILL) };
}
