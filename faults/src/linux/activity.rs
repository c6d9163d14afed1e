//! Whether threads have anything to do, as `/proc` tells it.

use std::{fs, time::Duration};

use libc::{c_long, clockid_t};

use super::tracee::Tracee;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// A thread runs, or waits for a processor.
    Working,
    /// All sleep, and a timer is due soon.
    Napping,
    /// Only something from outside can wake them.
    Resting,
}

/// `soon` is how near a timer must be to count.
pub fn activity(threads: &[Tracee], soon: Duration) -> Activity {
    let sleeps = || threads.iter().map(|thread| sleep_count(*thread)).collect::<Option<Vec<_>>>();
    let Some(before) = sleeps() else { return Activity::Working };
    let napping = threads.iter().any(|thread| time_limit(*thread).is_some_and(|it| it <= soon));
    // The threads are not read at one instant: one may have woken another that was read already.
    match (sleeps() == Some(before), napping) {
        (false, _) => Activity::Working,
        (true, true) => Activity::Napping,
        (true, false) => Activity::Resting,
    }
}

/// How often the thread has gone to sleep, or `None` if it is awake.
fn sleep_count(thread: Tracee) -> Option<u64> {
    let Ok(status) = fs::read(format!("/proc/{0}/task/{0}/status", thread.0)) else {
        return Some(0);
    };
    let status = String::from_utf8_lossy(&status);
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let count = field("voluntary_ctxt_switches:").and_then(|count| count.parse().ok());
    field("State:")?.starts_with(['S', 'Z', 'X']).then_some(count.unwrap_or(0))
}

/// The longest that the thread's present system call can sleep.
fn time_limit(thread: Tracee) -> Option<Duration> {
    let line = fs::read_to_string(format!("/proc/{0}/task/{0}/syscall", thread.0)).ok()?;
    let mut words = line.split_whitespace();
    let number: c_long = words.next()?.parse().ok()?;
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let [a, b, c, d, e] = words.take(5).map(hex).collect::<Option<Vec<_>>>()?[..] else {
        return None;
    };
    let millis = |value: u64| u64::try_from(value as i32).ok().map(Duration::from_millis);
    let time = |address: u64, nanos_in_unit: u64| {
        let [seconds, units] = thread.words(address, 2).ok()?[..] else { return None };
        Duration::from_secs(seconds)
            .checked_add(Duration::from_nanos(units.checked_mul(nanos_in_unit)?))
    };
    let until = |address, clock| Some(time(address, 1)?.saturating_sub(now(clock)));
    match number {
        libc::SYS_epoll_pwait => millis(d),
        libc::SYS_epoll_pwait2 => time(d, 1),
        libc::SYS_ppoll | libc::SYS_rt_sigtimedwait => time(c, 1),
        libc::SYS_pselect6 => time(e, 1),
        libc::SYS_nanosleep => time(a, 1),
        libc::SYS_clock_nanosleep if b as i32 & libc::TIMER_ABSTIME != 0 => {
            until(c, a as clockid_t)
        }
        libc::SYS_clock_nanosleep => time(c, 1),
        libc::SYS_futex => match b as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => time(d, 1),
            _ if b as i32 & libc::FUTEX_CLOCK_REALTIME != 0 => until(d, libc::CLOCK_REALTIME),
            _ => until(d, libc::CLOCK_MONOTONIC),
        },
        // Only a sleep with a time limit is restarted this way, and the limit is out of sight.
        libc::SYS_restart_syscall => Some(Duration::ZERO),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => millis(d),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => millis(c),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => time(e, 1000),
        _ => None,
    }
}

fn now(clock: clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the kernel writes one `timespec`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
