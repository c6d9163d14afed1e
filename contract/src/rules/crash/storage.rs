//! How a store's crash states are made and restored. The rules know no more of it than this.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sessionproof_faults::{CrashState, Recorder};

use super::server_folder::{Ration, ServerFolder};
use crate::Capability;
use crate::cleanup::halt_if_interrupted;
use crate::harness::{Context, Depth, Reach, Scratch, Verdict};

/// The files that hold a store's data, and the process that writes them.
pub(super) trait Storage: Sync {
    /// A place with no data.
    fn new_place(&self, cx: &Context) -> Verdict<Arc<Scratch>>;

    /// A place to restore a crash state of `original` at.
    fn place_for_a_state(&self, cx: &Context, _original: &Scratch) -> Verdict<Arc<Scratch>> {
        self.new_place(cx)
    }

    /// The limits on crash states, if each costs the start of a server.
    fn ration(&self, _: &Context) -> Option<Ration> {
        None
    }

    /// Starts to record what happens to the data of a place.
    fn record(&self, cx: &Context, place: &Scratch) -> Verdict<Tap>;

    /// Whether the process that the next recording will use was ever given a failing call.
    fn has_suffered_faults(&self, cx: &Context) -> Verdict<bool>;

    /// Makes the next recording use a process that has served nobody.
    fn renew_writer(&self, cx: &Context) -> Verdict;

    /// Replaces the data of a place with a crash state, ready to be connected to.
    fn restore(&self, state: &CrashState, place: &Scratch) -> Verdict;

    /// Removes the data of a place.
    fn erase(&self, place: &Scratch) -> Verdict;

    /// Whether a place has no data.
    fn is_empty(&self, place: &Scratch) -> Verdict<bool>;
}

/// A recording in progress.
pub(super) struct Tap {
    /// Where to send the requests.
    pub reach: Reach,
    pub recorder: Recorder,
    /// To be set when a call is made to fail.
    pub suffered_faults: Arc<AtomicBool>,
    /// Ends the process that writes the files, and waits for that.
    pub kill_writer: Box<dyn Fn() + Send + Sync>,
}

pub(super) fn storage(cx: &Context) -> &'static dyn Storage {
    if cx.can(Capability::Server) { &ServerFolder } else { &OwnFolder }
}

/// The store's own process writes its files, in the folder of the place.
struct OwnFolder;

impl Storage for OwnFolder {
    fn new_place(&self, cx: &Context) -> Verdict<Arc<Scratch>> {
        cx.fast_scratch(Depth::Shallow)
    }

    fn record(&self, cx: &Context, place: &Scratch) -> Verdict<Tap> {
        let traced = cx.traced()?;
        traced.recorder.begin(&place.place.dir)?;
        Ok(Tap {
            reach: Reach::Process(traced.adapter.clone()),
            recorder: traced.recorder,
            suffered_faults: traced.suffered_faults,
            kill_writer: Box::new(move || traced.adapter.kill()),
        })
    }

    fn has_suffered_faults(&self, cx: &Context) -> Verdict<bool> {
        Ok(cx.traced()?.suffered_faults.load(Ordering::SeqCst))
    }

    fn renew_writer(&self, cx: &Context) -> Verdict {
        cx.renew_traced()
    }

    fn restore(&self, state: &CrashState, place: &Scratch) -> Verdict {
        // Otherwise this could make the folder again, just after an interrupt has removed it.
        halt_if_interrupted();
        Ok(state.build(&place.place.dir)?)
    }

    fn erase(&self, place: &Scratch) -> Verdict {
        place.clear()
    }

    fn is_empty(&self, place: &Scratch) -> Verdict<bool> {
        Ok(place.place.dir.read_dir()?.next().is_none())
    }
}
