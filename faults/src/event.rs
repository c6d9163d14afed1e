use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Fault, model::Change};

/// One step of a recording. It displays as one line, such as `write s1.jsonl 120 bytes at 64`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A value given to [`Recorder::mark`](crate::Recorder::mark).
    Mark(u64),
    /// A finished call on the folder.
    Call(Call),
}

/// What a call does, whichever system call was used for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallKind {
    /// Puts bytes in a file.
    Write,
    /// Syncs a file, a folder or the whole disk.
    Sync,
    /// Makes a file.
    Create,
    /// Moves or exchanges names.
    Rename,
    /// Sets a file's size, or reserves space for it.
    Truncate,
    /// Removes a file or a folder.
    Unlink,
    /// Makes a folder.
    Mkdir,
    /// Makes a hard or symbolic link.
    Link,
    /// Changes a mode or an extended attribute.
    Attributes,
    /// Opens, reads, lists or looks up. Only [`hold_any`](crate::Recorder::hold_any) and
    /// [`record_reads`](crate::Recorder::record_reads) see these.
    Read,
    /// Takes or gives up a file lock. Only [`hold_any`](crate::Recorder::hold_any) sees these.
    Lock,
}

/// A call on the recorded folder.
#[derive(Clone)]
pub struct Call {
    pub(crate) kind: CallKind,
    pub(crate) verb: &'static str,
    pub(crate) path: PathBuf,
    pub(crate) detail: Detail,
    pub(crate) number: Option<usize>,
    pub(crate) injected: Option<Fault>,
    pub(crate) errno: Option<i32>,
    pub(crate) change: Change,
    pub(crate) location: Option<Arc<str>>,
    pub(crate) outrun_by_a_reply: bool,
}

#[derive(Clone)]
pub(crate) enum Detail {
    None,
    /// `len` is the length asked for until the call ends, and then the length written.
    Data {
        offset: u64,
        len: u64,
        bytes: Arc<[u8]>,
        synced: bool,
    },
    Size(u64),
    Reserve(u64),
    Target(PathBuf),
    /// A sync of one folder.
    Folder,
    /// `sync(2)`, which has no way to report an error.
    Infallible,
}

impl Call {
    pub(crate) fn new(kind: CallKind, verb: &'static str, path: PathBuf, detail: Detail) -> Self {
        Self {
            kind,
            verb,
            path,
            detail,
            number: None,
            injected: None,
            errno: None,
            change: Change::None,
            location: None,
            outrun_by_a_reply: false,
        }
    }

    /// A change that was found afterwards, and had no call on the folder.
    pub(crate) fn inferred(
        kind: CallKind,
        verb: &'static str,
        path: PathBuf,
        change: Change,
    ) -> Self {
        Self { change, ..Self::new(kind, verb, path, Detail::None) }
    }

    /// What the call does.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The file's path at the time of the call: relative to the folder (`.` for the folder
    /// itself), or absolute for the outside end of a rename or link.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The new name that a rename or hard link gives to [`path`](Self::path).
    pub fn target(&self) -> Option<&Path> {
        match &self.detail {
            Detail::Target(target) => Some(target),
            _ => None,
        }
    }

    /// Whether this is an `fsync` or `fdatasync` of a folder. Some file systems refuse those, so
    /// some programs, SQLite among them, ignore their errors on purpose.
    pub fn is_folder_sync(&self) -> bool {
        matches!(self.detail, Detail::Folder)
    }

    /// The bytes of a write; empty for other kinds. A copy between descriptors shows its bytes
    /// only once it has finished.
    pub fn bytes(&self) -> &[u8] {
        match &self.detail {
            Detail::Data { bytes, .. } => bytes,
            _ => &[],
        }
    }

    /// The call's position among the recording's calls, from 0, for
    /// [`Injection::at`](crate::Injection::at). A call that is held has none yet, and neither have
    /// those that stand for writes through memory, or for the work on a file before it was moved in.
    pub fn number(&self) -> Option<usize> {
        self.number
    }

    /// The fault that was injected into this call.
    pub fn injected(&self) -> Option<Fault> {
        self.injected
    }

    /// The error that the process got, injected or real.
    pub fn error(&self) -> Option<io::Error> {
        self.errno.map(io::Error::from_raw_os_error)
    }

    /// The line of source that made the call, if the program [told it](crate::NOTE_DESCRIPTOR).
    pub fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }

    /// Whether the program replied while a [slow disk](crate::Recorder::slow_disk) kept this call
    /// waiting.
    pub fn was_outrun_by_a_reply(&self) -> bool {
        self.outrun_by_a_reply
    }

    /// Whether a real disk could answer this call with `fault`. No other fault is ever injected.
    pub fn can_suffer(&self, fault: Fault) -> bool {
        match (fault, &self.detail) {
            (_, Detail::Infallible) => false,
            (Fault::Io, _) => true,
            (Fault::TooManyFiles, _) => self.kind == CallKind::Read && self.verb == "open",
            (Fault::NoSpace, Detail::Size(_)) => false,
            (Fault::NoSpace, _) => {
                !matches!(self.kind, CallKind::Unlink | CallKind::Attributes | CallKind::Read)
            }
            (Fault::Short | Fault::ShortThenNoSpace, Detail::Data { len, .. }) => *len > 1,
            (Fault::Short | Fault::ShortThenNoSpace, _) => false,
        }
    }
}

/// Shows a path on one line, whatever characters the traced program put in it.
fn write_path(f: &mut fmt::Formatter<'_>, path: &Path) -> fmt::Result {
    write!(f, " {}", path.to_string_lossy().escape_debug())
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.verb)?;
        write_path(f, &self.path)?;
        match &self.detail {
            Detail::None | Detail::Folder | Detail::Infallible => {}
            Detail::Data { offset, len, synced, .. } => {
                let plural = if *len == 1 { "" } else { "s" };
                let synced = if *synced { ", synchronous" } else { "" };
                write!(f, " {len} byte{plural} at {offset}{synced}")?;
            }
            Detail::Size(len) | Detail::Reserve(len) => write!(f, " to {len} bytes")?,
            Detail::Target(target) => {
                f.write_str(" to")?;
                write_path(f, target)?;
            }
        }
        match (self.injected, self.error()) {
            (Some(fault), _) => write!(f, " (injected: {fault})"),
            (None, Some(error)) => write!(f, " (failed: {})", error.kind()),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark(mark) => write!(f, "mark {mark}"),
            Self::Call(call) => call.fmt(f),
        }
    }
}
