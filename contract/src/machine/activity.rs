//! Whether a process is still at work, so that a loaded machine does not hide a race.

use std::fs;

/// Whether a thread of the process, or of one that it started, runs or waits for a core or a disk.
/// Without `/proc`, none does.
pub(crate) fn is_busy(pid: u32) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.map(|thread| thread.path()).any(|thread| {
        let read = |name| fs::read_to_string(thread.join(name)).unwrap_or_default();
        // The state follows the thread's name, which is in brackets.
        let runs = read("stat").rsplit_once(") ").is_some_and(|(_, it)| it.starts_with(['R', 'D']));
        runs || read("children").split_whitespace().filter_map(|it| it.parse().ok()).any(is_busy)
    })
}
