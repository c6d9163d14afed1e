//! Giving memory back, which takes `unsafe` code.

/// Hands the heap's free pages back to the system. glibc would keep each thread's largest heap.
pub fn return_free_memory() {
    // SAFETY: takes no pointer, and locks each heap that it works on.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
