//! Starts a process and attaches to it before it runs any code of its own.

use std::{
    io::{self, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{self, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use libc::pid_t;

use super::{
    Tracer, filter,
    folder::inode,
    ptrace::{self, Resume},
    tracer::{LOOKS, Shared},
};
use crate::{NotMeasured, Recorder, SpawnError, Traced};

pub fn spawn(mut command: Command, sees_reads: bool) -> Result<Traced, SpawnError> {
    let (tracer_end, child_end) = UnixStream::pair()?;
    let tracer_fd = tracer_end.as_raw_fd();
    let program = filter::program(if sees_reads { LOOKS } else { &[] });
    let wait_for_tracer = move || {
        // SAFETY: this closes the child's copy, so that it sees the end if the parent dies.
        unsafe { libc::close(tracer_fd) };
        (&child_end).write_all(&process::id().to_ne_bytes())?;
        let mut attached = [0];
        (&child_end).read_exact(&mut attached)?;
        if attached != [1] {
            return Err(io::Error::from_raw_os_error(libc::EPERM));
        }
        filter::install(&program)
    };
    // SAFETY: the closure only makes system calls: it neither allocates nor locks.
    unsafe { command.pre_exec(wait_for_tracer) };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);

    // `Command::spawn` blocks until the exec, and the filter needs a tracer before that. So the
    // tracer is another thread, which attaches to the child, not the thread that forks it.
    let shared = Arc::new(Shared::default());
    let (report, started) = mpsc::channel();
    let thread = thread::Builder::new().name("tracer".into()).spawn({
        let shared = shared.clone();
        move || match attach(&tracer_end) {
            Ok(Some(pid)) => {
                shared.lock().adopt(pid);
                let _ = report.send(Ok(true));
                shared.run();
            }
            other => drop(report.send(other.map(|_| false))),
        }
    })?;
    let child = command.spawn();
    drop(command);
    let started = started.recv().unwrap_or(Ok(false))?;
    let mut child = child?;
    if !started {
        return Err(io::Error::other(format!(
            "the process ended before it started: {}",
            child.wait()?
        ))
        .into());
    }
    let recorder = Recorder(Arc::new(Tracer::new(child.id(), shared.clone(), thread)));
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => {
            let pipe = std::fs::metadata(format!("/proc/self/fd/{}", stdout.as_raw_fd()))?;
            shared.lock().stdout = inode(&pipe);
            Ok(Traced { recorder, stdin, stdout, stderr })
        }
        _ => unreachable!("all three streams are piped"),
    }
}

/// Traces the child up to its exec. If it gets no further, it is left for the spawning thread to
/// reap, as `Command::spawn` insists on doing.
fn attach(mut child: &UnixStream) -> Result<Option<pid_t>, NotMeasured> {
    let mut pid = [0; 4];
    if child.read_exact(&mut pid).is_err() {
        return Ok(None);
    }
    let pid = pid_t::from_ne_bytes(pid);
    let seized = ptrace::seize(pid);
    let _ = child.write_all(&[u8::from(seized.is_ok())]);
    seized.map_err(denied)?;
    while ptrace::await_news() == Some(true) {
        let Some((_, status)) = ptrace::reap() else {
            continue;
        };
        match status >> 16 {
            0 => ptrace::resume(pid, Resume::WithSignal(libc::WSTOPSIG(status))),
            event => {
                ptrace::resume(pid, Resume::Freely);
                if event == libc::PTRACE_EVENT_EXEC {
                    return Ok(Some(pid));
                }
            }
        }
    }
    Ok(None)
}

fn denied(error: io::Error) -> NotMeasured {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"));
    NotMeasured::CannotTrace(if tracer.is_some_and(|pid| pid.trim() != "0") {
        "this process is already traced, as by strace or a debugger, and tracers do not nest".into()
    } else {
        format!(
            "ptrace is denied, as by a container's profile or kernel.yama.ptrace_scope: {error}"
        )
    })
}

/// Traces a shell that writes one line, which takes every facility that recording needs.
pub fn probe() -> Result<(), NotMeasured> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "echo"]);
    let traced = spawn(command, false).map_err(|error| match error {
        SpawnError::NotMeasured(reason) => reason,
        SpawnError::Io(error) => NotMeasured::CannotTrace(format!(
            "cannot start /bin/sh under a seccomp filter: {error}"
        )),
    })?;
    match traced.recorder.wait(Duration::from_secs(30)) {
        Some(status) if status.success() => traced.recorder.0.broken().map_or(Ok(()), Err),
        _ => Err(NotMeasured::CannotTrace("a traced /bin/sh did not run to its end".into())),
    }
}
