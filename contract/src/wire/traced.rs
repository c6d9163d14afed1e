//! An adapter whose changes to files are recorded.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sessionproof_faults::{NotMeasured, Recorder, SpawnError, Traced};

use super::process::{Process, Spawned, send_signal};
use super::{Adapter, Launch};
use crate::Error;

/// `SIGKILL` cannot be refused, so this passes only if the kernel is stuck in a call.
const DYING: Duration = Duration::from_secs(10);

/// An adapter under the recorder. It can serve one recording after another.
#[derive(Clone)]
pub(crate) struct TracedAdapter {
    pub adapter: Adapter,
    pub recorder: Recorder,
    /// One of its calls was made to fail, which it may not have got over.
    pub suffered_faults: Arc<AtomicBool>,
    pub tracing: Tracing,
}

/// What the recorder learns beside the changes to files. Each slows the process.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Tracing {
    pub sees_reads: bool,
    /// The source line of each call.
    pub tells_lines: bool,
}

/// Why there is no traced adapter.
#[derive(Debug)]
pub(crate) enum Untraced {
    /// Tracing does not work here, which says nothing about the adapter.
    NotMeasured(NotMeasured),
    /// The adapter did not start, or did not shake hands.
    Broken(Error),
}

impl TracedAdapter {
    pub fn launch(
        launch: &Launch,
        tracing: Tracing,
        start_up: Duration,
        timeout: Duration,
    ) -> Result<Self, Untraced> {
        let launch = if tracing.tells_lines { &launch.diagnosing() } else { launch };
        let spawn = if tracing.sees_reads { Recorder::spawn_seeing_reads } else { Recorder::spawn };
        let Traced { recorder, stdin, stdout, stderr, .. } = match spawn(launch.command()) {
            Ok(traced) => traced,
            Err(SpawnError::NotMeasured(reason)) => return Err(Untraced::NotMeasured(reason)),
            Err(cause) => return Err(Untraced::Broken(launch.cannot_start(cause))),
        };
        let spawned = launch.own(Spawned::new(Arc::new(recorder.clone()), stdin, stdout, stderr));
        let adapter = Adapter::greet(spawned, start_up, timeout).map_err(|error| match recorder
            .refused()
        {
            Some(call) => Untraced::NotMeasured(NotMeasured::Refused(call)),
            None => Untraced::Broken(error),
        })?;
        Ok(Self { adapter, recorder, suffered_faults: Arc::default(), tracing })
    }
}

impl Process for Recorder {
    fn id(&self) -> u32 {
        self.pid()
    }

    fn status(&self, limit: Duration) -> Option<ExitStatus> {
        Recorder::wait(self, limit)
    }

    fn signal(&self, number: i32) -> bool {
        Recorder::wait(self, Duration::ZERO).is_none() && send_signal(self.pid(), number)
    }

    fn kill(&self) {
        Recorder::kill(self);
        Recorder::wait(self, DYING);
    }
}
