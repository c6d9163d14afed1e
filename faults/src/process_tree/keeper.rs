//! The process at the top of a tree. It is a fork of a program with threads and never execs, so
//! nothing here may allocate or lock.

use std::{io, mem::MaybeUninit, ops::Range, os::fd::RawFd, ptr};

use libc::{c_int, pid_t};

/// Runs between `fork` and `exec`. It returns in a new child, which goes on to be the command.
pub(super) fn fork_off(reporter: RawFd) -> io::Result<()> {
    // SAFETY: none of these calls touches memory, and this process has one thread.
    unsafe {
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong))?;
        match checked(libc::fork())? {
            0 => checked(libc::setpgid(0, 0)).map(drop),
            command => keep(command, reporter),
        }
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Reaps descendants until none is left, and reports how the command ended.
fn keep(command: pid_t, reporter: RawFd) -> ! {
    const REPORTER: RawFd = 0;
    let mut signals = MaybeUninit::uninit();
    let mut status: c_int = 0;
    // SAFETY: each pointer is to a local of the right size. This process never returns to the
    // owners of the descriptors that it closes.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, signals.as_ptr(), ptr::null_mut());
        libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr());
        libc::dup2(reporter, REPORTER);
        // A pipe that stayed open here would never end for its reader.
        if libc::syscall(libc::SYS_close_range, REPORTER + 1, c_int::MAX, 0) != 0 {
            for descriptor in REPORTER + 1..libc::sysconf(libc::_SC_OPEN_MAX) as RawFd {
                libc::close(descriptor);
            }
        }
        release_heap();
        while let ended @ 1.. = libc::waitpid(-1, &raw mut status, libc::__WALL) {
            if ended == command {
                libc::write(REPORTER, (&raw const status).cast(), size_of_val(&status));
            }
        }
        libc::_exit(0)
    }
}

/// Lets go of the heap that the fork shares. Otherwise each keeper would pin every page that the
/// program has changed or freed since.
#[inline(never)]
fn release_heap() {
    let mut buffer = [0_u8; 64 << 10];
    let mut length = 0;
    // SAFETY: the path ends in a zero, and each read stays within the buffer.
    let thread_locals = unsafe {
        let maps = libc::open(c"/proc/self/maps".as_ptr(), libc::O_RDONLY);
        while let read @ 1.. =
            libc::read(maps, buffer.as_mut_ptr().add(length).cast(), buffer.len() - length)
        {
            length += read.cast_unsigned();
        }
        libc::close(maps);
        libc::__errno_location()
    };
    let in_use = [buffer.as_ptr().addr(), thread_locals.addr()];
    let lines = buffer[..length].split_inclusive(|byte| *byte == b'\n');
    for range in lines.filter_map(large_heap_range) {
        if !in_use.iter().any(|address| range.contains(address)) {
            let start = ptr::without_provenance_mut(range.start);
            // SAFETY: from here on the keeper uses only its stack and its thread's locals.
            unsafe { libc::madvise(start, range.len(), libc::MADV_DONTNEED) };
        }
    }
}

/// The addresses on a whole line of `/proc/self/maps`, if it is one of much private memory.
fn large_heap_range(line: &[u8]) -> Option<Range<usize>> {
    let mut fields = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_ascii_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
    let is_heap = fields.next()? == "rw-p" && matches!(fields.nth(3), None | Some("[heap]"));
    (is_heap && range.len() >= 1 << 20).then_some(range)
}
