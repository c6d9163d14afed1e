use std::{io, path::PathBuf};

/// Why there is no recording to judge. None of these says anything about the traced program's
/// correctness: report a skip, never a pass or a failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotMeasured {
    /// The recorder does not exist for this platform.
    #[error("not Linux on x86-64 or aarch64")]
    NotLinux,
    /// The kernel refused to trace, for the reason given.
    #[error("{0}")]
    CannotTrace(String),
    /// The process did something to the folder that the disk model cannot express.
    #[error("the disk model does not cover {0}")]
    Unmodelled(String),
    /// Writes through memory never paused for long enough to be read.
    #[error("{0:?} never stops changing through a shared memory mapping")]
    SharedMapping(PathBuf),
    /// The process tried to move this file into the folder, from another file system.
    #[error("the store stages {0:?} on another device than its folder, so it cannot be renamed in")]
    OtherDevice(PathBuf),
    /// The process only works with this call, which the recorder refuses.
    #[error("the store needs {0}, which the recorder cannot follow")]
    Refused(&'static str),
    /// The machine kept the recorder from its work, for the reason given. This is worth mending.
    #[error("{0}")]
    Obstructed(String),
    /// Replaying the recording does not give the real folder.
    #[error("the folder changed in a way that was not recorded ({0})")]
    Mismatch(String),
    /// No call touched the folder.
    #[error("the process changed no file in the folder")]
    NoActivity,
    /// The recording would not fit in memory.
    #[error("more than {} MiB of file data", crate::recording::MAX_BYTES >> 20)]
    TooLarge,
    /// The folder could not be read.
    #[error("cannot read {0}")]
    Unreadable(String),
    /// No recording was begun, or it is already finished.
    #[error("no recording is in progress")]
    NotRecording,
}

/// Why [`Recorder::spawn`](crate::Recorder::spawn) gave no process.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// Tracing does not work here.
    #[error(transparent)]
    NotMeasured(#[from] NotMeasured),
    /// The command itself could not start, as with [`std::process::Command::spawn`].
    #[error(transparent)]
    Io(#[from] io::Error),
}
