use std::{
    fmt,
    path::Path,
    process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus},
    sync::{Arc, OnceLock},
    time::Duration,
};

use crate::{Call, Fault, Injection, NotMeasured, Recording, SpawnError, platform};

/// Tells whether tracing works here. The first call tries it; the answer is then cached.
pub fn available() -> Result<(), NotMeasured> {
    static ANSWER: OnceLock<Result<(), NotMeasured>> = OnceLock::new();
    ANSWER.get_or_init(platform::probe).clone()
}

/// A traced program says where its calls come from by writing a note to this descriptor, which is
/// not open. [`Call::location`] then gives the location.
///
/// | Note | Meaning |
/// |---|---|
/// | `thread LOCATION` | this thread's calls, until its next note; without a location, none |
/// | `write,sync LOCATION` | any thread's calls of these [kinds](crate::CallKind), until the next mark |
/// | `ask` | send the calling thread `SIGURG` after each call |
/// | `last LOCATION` | the call that this thread was signalled for |
pub const NOTE_DESCRIPTOR: i32 = 2_000_000_000;

/// Makes this program tell its recorder the source line of each call, as far as it has debug
/// information. It takes over `SIGURG`, and makes each recorded call much slower.
pub fn tell_source_lines() {
    platform::tell_source_lines();
}

/// A traced process and its pipes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Traced {
    /// The handle to the process.
    pub recorder: Recorder,
    /// Its standard input.
    pub stdin: ChildStdin,
    /// Its standard output.
    pub stdout: ChildStdout,
    /// Its standard error. Read it, or a talkative process will block.
    pub stderr: ChildStderr,
}

/// A handle to a traced process, with all its threads and descendants. Dropping the last clone
/// (a [`Hold`] counts as one) kills them all and waits until they are gone.
#[derive(Clone)]
pub struct Recorder(pub(crate) Arc<platform::Tracer>);

impl Recorder {
    /// Starts `command` under a tracer thread, in a process group of its own, with all three
    /// standard streams piped. Nothing is recorded until [`begin`](Self::begin).
    pub fn spawn(command: Command) -> Result<Traced, SpawnError> {
        available()?;
        platform::spawn(command, false)
    }

    /// As [`spawn`](Self::spawn), but the process also stops at its reads and locks, for
    /// [`hold_any`](Self::hold_any). It runs slower for that.
    pub fn spawn_seeing_reads(command: Command) -> Result<Traced, SpawnError> {
        available()?;
        platform::spawn(command, true)
    }

    /// The id of the process, and of its group.
    pub fn pid(&self) -> u32 {
        self.0.pid()
    }

    /// Starts recording changes under `folder`, which must exist. What it holds now counts as
    /// durable. Call this while the process is not changing the folder. A recording in progress
    /// is discarded, with its injections and holds.
    pub fn begin(&self, folder: impl AsRef<Path>) -> Result<(), NotMeasured> {
        self.0.begin(folder.as_ref())
    }

    /// Adds a mark, after every call that has returned to the process. Outside a recording this
    /// does nothing.
    pub fn mark(&self, mark: u64) {
        self.0.mark(mark);
    }

    /// Adds a mark where the process last wrote to its standard output, if it has since the
    /// previous mark. Calls that raced the reader of that reply then come after the mark.
    pub fn mark_reply(&self, mark: u64) {
        self.0.mark_reply(mark);
    }

    /// Adds a mark at the first write to the standard output that comes after the previous mark.
    /// This places what the process said before its reply among its calls, a write at a time.
    pub fn mark_output(&self, mark: u64) {
        self.0.mark_output(mark);
    }

    /// Makes the disk slow for the rest of the recording, or fast again. On a slow disk each call
    /// waits until the process has nothing else to do, so a reply that does not wait for a call
    /// always overtakes it. Of several waiting calls, a sync that another thread left behind goes last.
    ///
    /// A timer that is due within a quarter of a second counts as something to do. In a process
    /// that turns out never to rest, only syncs wait, and for 20 ms.
    pub fn slow_disk(&self, slow: bool) {
        self.0.slow_disk(slow);
    }

    /// Makes opens, reads and listings calls of the recording in progress, so that an injection
    /// can fail them. It needs [`spawn_seeing_reads`](Self::spawn_seeing_reads).
    pub fn record_reads(&self) {
        self.0.record_reads();
    }

    /// The latest call that the recorder refused as unsupported, such as `io_uring_setup`. Most
    /// programs fall back to other calls; one that fails instead is not at fault.
    pub fn refused(&self) -> Option<&'static str> {
        self.0.refused()
    }

    /// The recording so far, which may be empty. It is not compared with the real folder, so trust
    /// a verdict on it only if [`finish`](Self::finish) later succeeds.
    pub fn snapshot(&self) -> Result<Recording, NotMeasured> {
        self.0.snapshot()
    }

    /// Ends the recording, its injections and its holds, and checks that replaying it gives the
    /// real folder. The process lives on; this also works after it has ended.
    pub fn finish(&self) -> Result<Recording, NotMeasured> {
        self.0.finish()
    }

    /// Adds an injection to the recording in progress, so call it after [`begin`](Self::begin).
    /// When several would strike a call, the oldest does.
    pub fn inject(&self, injection: Injection) {
        self.0.inject(injection);
    }

    /// Removes every injection.
    pub fn clear_injections(&self) {
        self.0.clear_injections();
    }

    /// Stops every call of the recording in progress that `matches` accepts, before it has any
    /// effect, until the [`Hold`] ends. Other threads and other calls go on.
    ///
    /// `matches` runs on the tracer's thread, and must not use the recorder.
    pub fn hold(&self, matches: impl FnMut(&Call) -> bool + Send + 'static) -> Hold {
        Hold { id: self.0.hold(Box::new(matches)), recorder: self.clone(), fault: None }
    }

    /// As [`hold`](Self::hold), for every call under `folder`, which must be a canonical path. It
    /// needs no recording, and replaces an earlier hold of this kind. A call has only its kind and
    /// its path. Reads and locks are seen after [`spawn_seeing_reads`](Self::spawn_seeing_reads).
    pub fn hold_any(
        &self,
        folder: impl AsRef<Path>,
        matches: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> Hold {
        let id = self.0.hold_any(folder.as_ref(), Box::new(matches));
        Hold { id, recorder: self.clone(), fault: None }
    }

    /// How the process ended, or `None` if it still runs after `timeout`, which may be zero.
    pub fn wait(&self, timeout: Duration) -> Option<ExitStatus> {
        self.0.wait(timeout)
    }

    /// Sends `SIGKILL` to the process and all its descendants, without waiting.
    pub fn kill(&self) {
        self.0.kill();
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("pid", &self.pid()).finish()
    }
}

/// Keeps matching calls waiting. Dropping it releases them.
#[derive(Debug)]
#[must_use = "dropping a hold ends it"]
pub struct Hold {
    recorder: Recorder,
    id: u64,
    fault: Option<Fault>,
}

impl Hold {
    /// The first call that is held. `None` if `timeout` passes or the process ends first.
    pub fn wait(&self, timeout: Duration) -> Option<Call> {
        self.recorder.0.wait_held(self.id, timeout)
    }

    /// Lets the held calls run, and holds no more.
    pub fn release(self) {}

    /// Gives `fault` to the held calls that [can suffer](Call::can_suffer) it, lets the others
    /// run, and holds no more.
    pub fn fail(mut self, fault: Fault) {
        self.fault = Some(fault);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.recorder.0.end_hold(self.id, self.fault);
    }
}
