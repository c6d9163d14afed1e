//! Writing to an adapter, which may have stopped reading, without ever blocking the caller.

use std::io::Write;
use std::process::ChildStdin;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

/// An adapter's stdin. It closes once this is dropped and every line is written.
pub(super) struct Outbox {
    /// Each queued line holds a share of it.
    stdin: Arc<ChildStdin>,
    queue: Sender<(Arc<ChildStdin>, Vec<u8>)>,
}

impl Outbox {
    pub fn new(stdin: ChildStdin) -> Self {
        let (queue, lines) = mpsc::channel::<(Arc<ChildStdin>, Vec<u8>)>();
        thread::spawn(move || {
            lines.iter().try_for_each(|(stdin, line)| (&*stdin).write_all(&line))
        });
        Self { stdin: Arc::new(stdin), queue }
    }

    /// If stdin is closed, the reader or the time limit reports why.
    pub fn send(&mut self, line: Vec<u8>) {
        // Waking the writer's thread costs as much as a store's answer, so most lines skip it.
        if let Some(stdin) = Arc::get_mut(&mut self.stdin)
            && has_room(stdin, line.len())
        {
            let _ = stdin.write_all(&line);
        } else {
            let _ = self.queue.send((Arc::clone(&self.stdin), line));
        }
    }
}

/// A pipe that polls as writable takes `PIPE_BUF` bytes at once.
#[cfg(target_os = "linux")]
fn has_room(stdin: &ChildStdin, bytes: usize) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    bytes <= rustix::pipe::PIPE_BUF
        && poll(&mut [PollFd::new(stdin, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
}

#[cfg(not(target_os = "linux"))]
fn has_room(_: &ChildStdin, _: usize) -> bool {
    false
}
