//! Holding a writer at one of its points: a turn with its server, or a call on its files.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof_faults::{CallKind, Hold, LinkFault, NotMeasured, Recorder, Relay};

use super::calls::label;
use super::route::{goes_through_the_relay, relay};
use crate::Capability;
use crate::harness::{Context, Depth, Link, Transport, Verdict};
use crate::sync::Locked;

const POLL: Duration = Duration::from_micros(500);

/// A point that the writer has reached.
#[derive(Clone)]
pub(crate) struct Point {
    pub label: String,
    /// It may change what is stored.
    pub may_write: bool,
    pub is_sync: bool,
}

/// The writer that is held, and the means to hold it.
pub(super) struct Breakpoint {
    pub transport: Transport,
    recorder: Option<Recorder>,
}

/// A breakpoint that is set. Dropping it lets the writer go on.
pub(super) enum Applied {
    Turn(Arc<Relay>),
    FileCall(Hold, Arc<Mutex<Vec<Point>>>),
}

impl Breakpoint {
    /// The writer gets a process of its own, since an adapter may serve one call at a time.
    pub fn new(cx: &Context) -> Verdict<Self> {
        if !cx.can(Capability::Server) {
            let traced = cx.holdable()?;
            return Ok(Self {
                transport: Transport::Process(traced.adapter),
                recorder: Some(traced.recorder),
            });
        }
        goes_through_the_relay(cx)?;
        let transport = match cx.transport()? {
            Transport::Process(_) => Transport::Process(cx.several_processes(1)?.remove(0)),
            in_process => in_process,
        };
        Ok(Self { transport, recorder: None })
    }

    /// The writer's link to the place of another. It is not connected yet.
    pub fn link<'c>(&self, beside: &Link<'c>) -> Verdict<Link<'c>> {
        let Link { cx, scratch, history, .. } = beside;
        let mut link = Link::new(cx, self.transport.clone(), scratch.clone(), history.clone());
        link.relay = self.recorder.is_none().then(|| relay(cx)).transpose()?;
        Ok(link)
    }

    /// For a writer that failed with nothing in its way. The recorder is the reason if it has refused
    /// a call, and the plainest use of the store works only without it.
    pub fn excuse(&self, cx: &Context) -> Verdict {
        let Some(call) = self.recorder.as_ref().and_then(Recorder::refused) else { return Ok(()) };
        let works = |transport| {
            let mut driver = cx.driver_at(transport, cx.fast_scratch(Depth::Shallow)?)?;
            driver.steps("create s1\ncommit s1 e1").and_then(|()| driver.settle())
        };
        match works(self.transport.clone()).is_err() && works(cx.transport()?).is_ok() {
            true => Err(NotMeasured::Refused(call).into()),
            false => Ok(()),
        }
    }

    /// Holds the link before the point at this position. With none, the points are only counted.
    pub fn apply(&self, link: &Link, position: Option<usize>) -> Applied {
        let (Some(recorder), None) = (&self.recorder, &link.relay) else {
            let relay = link.relay.clone().expect("a link without a recorder has a relay");
            relay.begin(position.map(|at| (at, LinkFault::HoldRequest)));
            return Applied::Turn(relay);
        };
        let points = Arc::<Mutex<Vec<Point>>>::default();
        let (seen, folder): (_, &PathBuf) = (Arc::clone(&points), &link.scratch.place.dir);
        let hold = recorder.hold_any(folder, move |call| {
            let mut seen = seen.locked();
            let may_write =
                !matches!(call.kind(), CallKind::Read | CallKind::Lock | CallKind::Sync);
            seen.push(Point {
                label: label(call),
                may_write,
                is_sync: call.kind() == CallKind::Sync,
            });
            Some(seen.len() - 1) == position
        });
        Applied::FileCall(hold, points)
    }
}

impl Applied {
    /// Whether the writer is held, or comes to be within the limit.
    pub fn holds(&self, limit: Duration) -> bool {
        match self {
            Self::Turn(relay) => relay.wait_for_fault(limit),
            Self::FileCall(hold, _) => hold.wait(limit).is_some(),
        }
    }

    /// The points so far.
    pub fn points(&self) -> Vec<Point> {
        match self {
            Self::Turn(relay) => (relay.turns().iter().zip(1..))
                .map(|(turn, number)| format!("turn {number}, {} bytes", turn.sent))
                .map(|label| Point { label, may_write: true, is_sync: false })
                .collect(),
            Self::FileCall(_, points) => points.locked().clone(),
        }
    }
}

impl Drop for Applied {
    fn drop(&mut self) {
        if let Self::Turn(relay) = self {
            relay.release();
        }
    }
}

/// Whether something comes to be held before the sender of `ended` is dropped.
pub(super) fn is_held_before(ended: &Receiver<()>, holds: impl Fn(Duration) -> bool) -> bool {
    while ended.try_recv() == Err(TryRecvError::Empty) {
        if holds(POLL) {
            return true;
        }
    }
    holds(Duration::ZERO)
}
