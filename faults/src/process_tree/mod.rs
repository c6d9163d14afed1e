//! A process that can be killed together with every process that descends from it.

mod keeper;

use std::{
    fs,
    io::{self, PipeReader, Read},
    os::{
        fd::AsRawFd,
        unix::process::{CommandExt, ExitStatusExt},
    },
    path::Path,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus},
    thread,
    time::Duration,
};

use libc::{c_int, pid_t};

const TICK: Duration = Duration::from_micros(500);
/// `SIGKILL` cannot be refused, so these run out only over another user's process or a stuck kernel.
const MOST_TICKS: usize = 20_000;

/// A command's process and all its descendants, whatever group or session they move to, and
/// whether or not their parents live.
///
/// The command runs under a keeper: a small process that Linux makes the parent of every orphan
/// below it. So the tree is exactly the keeper's descendants, and holds no stranger.
pub struct ProcessTree {
    keeper: Child,
    /// The keeper writes the command's wait status here.
    report: PipeReader,
    status: Option<ExitStatus>,
}

impl ProcessTree {
    /// Whether `/proc` lists a process's children here.
    pub fn is_available() -> bool {
        Path::new("/proc/thread-self/children").exists()
    }

    /// Starts the command, as the leader of a new process group.
    ///
    /// # Errors
    /// As [`Command::spawn`].
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let (report, reporter) = io::pipe()?;
        // SAFETY: the descriptor is open, and this flag touches no memory.
        unsafe { libc::fcntl(report.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        // SAFETY: `fork_off` only makes system calls: it neither allocates nor locks.
        unsafe { command.pre_exec(move || keeper::fork_off(reporter.as_raw_fd())) };
        Ok(Self { keeper: command.process_group(0).spawn()?, report, status: None })
    }

    /// The id of the keeper, from which the whole tree descends.
    pub fn id(&self) -> u32 {
        self.keeper.id()
    }

    /// The command's streams, if all three are piped and not yet taken.
    pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        let keeper = &mut self.keeper;
        Some((keeper.stdin.take()?, keeper.stdout.take()?, keeper.stderr.take()?))
    }

    /// How the command's own process ended, if it has. Its descendants may live on.
    pub fn try_wait(&mut self) -> Option<ExitStatus> {
        let mut status = [0; size_of::<c_int>()];
        if self.report.read_exact(&mut status).is_ok() {
            self.status = Some(ExitStatus::from_raw(c_int::from_ne_bytes(status)));
        }
        self.status
    }

    /// Sends a signal to the command's own process, and to any orphan of the tree.
    pub fn signal(&mut self, number: c_int) {
        self.with_each_child(|process| signal(process, number));
    }

    /// Sends `SIGINT` to the command's process group, as Ctrl-C in a terminal does.
    pub fn interrupt(&mut self) {
        self.with_each_child(|process| signal(-process, libc::SIGINT));
    }

    fn with_each_child(&mut self, act: impl FnMut(pid_t)) {
        if matches!(self.keeper.try_wait(), Ok(None)) {
            let keeper = self.keeper.id().cast_signed();
            // A stopped keeper reaps no child, so no id passes to a stranger.
            signal(keeper, libc::SIGSTOP);
            children(keeper).into_iter().for_each(act);
            signal(keeper, libc::SIGCONT);
        }
    }

    /// Kills every process of the tree, and waits until all are gone. None of them gets to see
    /// another die, so none can save its work.
    pub fn kill(&mut self) {
        let keeper = self.keeper.id().cast_signed();
        for _ in 0..MOST_TICKS {
            // The keeper exits when it has no descendant left. Until this reaps it, the id is its own.
            if !matches!(self.keeper.try_wait(), Ok(None)) {
                return;
            }
            // Parents stop first. A stopped parent reaps no child, so no id passes to a stranger.
            let mut stopped = vec![keeper];
            let mut next = 0;
            while let Some(&parent) = stopped.get(next) {
                signal(parent, libc::SIGSTOP);
                stopped.extend(children(parent));
                next += 1;
            }
            // Children die first, since a parent's death can wake a stopped child.
            stopped[1..].iter().rev().for_each(|&process| signal(process, libc::SIGKILL));
            signal(keeper, libc::SIGCONT);
            thread::sleep(TICK);
        }
        let _ = self.keeper.kill().and_then(|()| self.keeper.wait());
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

fn children(process: pid_t) -> Vec<pid_t> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}

fn signal(process: pid_t, signal: c_int) {
    // SAFETY: `kill` touches no memory. It fails only if the process is gone, or another user's.
    unsafe { libc::kill(process, signal) };
}
