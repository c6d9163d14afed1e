//! Respecting `nohup`, which takes `unsafe` code.

/// Runs code that installs signal handlers. If `SIGHUP` was ignored before, it is ignored after.
pub fn respecting_nohup<T>(install_handlers: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    #[cfg(unix)]
    let was_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    let installed = install_handlers();
    #[cfg(unix)]
    if was_ignored {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
    installed
}
