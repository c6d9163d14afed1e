use std::{fmt, path::PathBuf};

use crate::Call;

pub(crate) type Predicate = Box<dyn FnMut(&Call) -> bool + Send>;

/// A way for a call to go wrong. A call that fails changes nothing; a failed sync persists nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// The call fails with `ENOSPC`.
    NoSpace,
    /// The call fails with `EIO`.
    Io,
    /// A write takes only the first half of its bytes, and says so.
    Short,
    /// The disk fills up: one write is short, and then calls fail with `ENOSPC`. The recording
    /// shows them as [`Short`](Self::Short) and [`NoSpace`](Self::NoSpace).
    ShortThenNoSpace,
    /// An open fails with `EMFILE`. See [`Recorder::record_reads`](crate::Recorder::record_reads).
    TooManyFiles,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSpace => "ENOSPC",
            Self::Io => "EIO",
            Self::TooManyFiles => "EMFILE",
            Self::Short => "short write",
            Self::ShortThenNoSpace => "short write, then ENOSPC",
        })
    }
}

/// Which calls suffer a [`Fault`]. It strikes once unless told otherwise, and passes over calls
/// that [cannot suffer](Call::can_suffer) the fault.
pub struct Injection {
    matches: Predicate,
    fault: Fault,
    remaining: usize,
    /// The file whose write was cut. The retry carries other bytes, which `matches` may not know.
    filled: Option<PathBuf>,
}

impl Injection {
    /// Strikes from the call with this [number](Call::number) on.
    pub fn at(number: usize, fault: Fault) -> Self {
        Self::matching(move |call| call.number >= Some(number), fault)
    }

    /// Strikes calls that `matches` accepts. It runs on the tracer's thread, and must not use the
    /// [`Recorder`](crate::Recorder).
    pub fn matching(matches: impl FnMut(&Call) -> bool + Send + 'static, fault: Fault) -> Self {
        Self { matches: Box::new(matches), fault, remaining: 1, filled: None }
    }

    /// Strikes `count` calls. For [`Fault::ShortThenNoSpace`], these follow the short write.
    #[must_use]
    pub fn times(mut self, count: usize) -> Self {
        self.remaining = count;
        self
    }

    /// Strikes until [`Recorder::clear_injections`](crate::Recorder::clear_injections), or the end
    /// of the recording.
    #[must_use]
    pub fn until_cleared(self) -> Self {
        self.times(usize::MAX)
    }

    /// Decides the fate of the next call.
    pub(crate) fn strike(&mut self, call: &Call) -> Option<Fault> {
        if self.remaining == 0 || !call.can_suffer(self.fault) {
            return None;
        }
        if self.filled.as_ref() != Some(&call.path) && !(self.matches)(call) {
            return None;
        }
        if self.fault == Fault::ShortThenNoSpace {
            self.fault = Fault::NoSpace;
            self.filled = Some(call.path.clone());
            return Some(Fault::Short);
        }
        self.remaining -= 1;
        Some(self.fault)
    }
}

impl fmt::Debug for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Injection")
            .field("fault", &self.fault)
            .field("remaining", &self.remaining)
            .finish_non_exhaustive()
    }
}
