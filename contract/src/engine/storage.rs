//! How a store's crash states are made and restored. The rules know no more of it than this.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sessionproof_faults::{CrashState, Recorder};

use super::route::goes_through_the_relay;
use crate::Capability;
use crate::cleanup::halt_if_interrupted;
use crate::harness::server::PrivateServer;
use crate::harness::{Context, Depth, Scratch, Stop, Transport, Verdict};

/// The files that hold a store's data, and the process that writes them.
pub(super) trait Storage: Sync {
    /// A place with no data.
    fn new_place(&self, cx: &Context) -> Verdict<Arc<Scratch>>;

    /// A place to restore a crash state of `original` at.
    fn place_for_a_state(&self, cx: &Context, _original: &Scratch) -> Verdict<Arc<Scratch>> {
        self.new_place(cx)
    }

    /// The limits on crash states, if each costs the start of a server.
    fn server_budget(&self, _: &Context) -> Option<Budget> {
        None
    }

    /// Starts to record what happens to the data of a place.
    fn record(&self, cx: &Context, place: &Scratch, with_reads: bool) -> Verdict<Tap>;

    /// Whether the process that the next recording will use was ever given a failing call.
    fn has_suffered_faults(&self, cx: &Context, with_reads: bool) -> Verdict<bool>;

    /// Makes the next recording use a process that has served nobody.
    fn renew_writer(&self, cx: &Context, with_reads: bool) -> Verdict;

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
    pub transport: Transport,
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

    fn record(&self, cx: &Context, place: &Scratch, with_reads: bool) -> Verdict<Tap> {
        let traced = cx.traced(with_reads)?;
        traced.recorder.begin(&place.place.dir)?;
        if with_reads {
            traced.recorder.record_reads();
        }
        Ok(Tap {
            transport: Transport::Process(traced.adapter.clone()),
            recorder: traced.recorder,
            suffered_faults: traced.suffered_faults,
            kill_writer: Box::new(move || traced.adapter.kill()),
        })
    }

    fn has_suffered_faults(&self, cx: &Context, with_reads: bool) -> Verdict<bool> {
        Ok(cx.traced(with_reads)?.suffered_faults.load(Ordering::SeqCst))
    }

    fn renew_writer(&self, cx: &Context, with_reads: bool) -> Verdict {
        cx.renew_traced(with_reads)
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

/// Each place has a server of its own, which writes the files.
struct ServerFolder;

/// The limits on the crash states of a server, each of which costs a start of it.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub states: usize,
    /// A crash may also tear an unsynced write, or leave zeros in its place.
    pub tears_writes: bool,
    /// A start takes so long that a failure is not shrunk.
    pub is_heavy: bool,
}

fn server_of(place: &Scratch) -> Verdict<&Arc<PrivateServer>> {
    place.server.as_ref().ok_or_else(|| Stop::Trouble("the place has no server".to_owned()))
}

impl Storage for ServerFolder {
    fn new_place(&self, cx: &Context) -> Verdict<Arc<Scratch>> {
        goes_through_the_relay(cx)?;
        let (scratch, server) = cx.scratch_with_a_server()?;
        server.start_afresh(true)?;
        Ok(scratch)
    }

    fn place_for_a_state(&self, cx: &Context, original: &Scratch) -> Verdict<Arc<Scratch>> {
        let (mut scratch, _) = cx.scratch_with_a_server()?;
        if let Some(new) = Arc::get_mut(&mut scratch) {
            new.place.namespace.clone_from(&original.place.namespace);
        }
        Ok(scratch)
    }

    fn record(&self, cx: &Context, place: &Scratch, _: bool) -> Verdict<Tap> {
        let server = Arc::clone(server_of(place)?);
        let recorder = server.record()?;
        Ok(Tap {
            transport: cx.transport()?,
            recorder,
            suffered_faults: Arc::default(),
            kill_writer: Box::new(move || server.stop()),
        })
    }

    fn server_budget(&self, cx: &Context) -> Option<Budget> {
        let server = cx.server().ok()?;
        let is_heavy = server.is_heavy();
        let states = if is_heavy { cx.run.budget(2, 40) } else { cx.run.budget(10, 200) };
        Some(Budget { states, tears_writes: server.checksums_its_log(), is_heavy })
    }

    fn has_suffered_faults(&self, _: &Context, _: bool) -> Verdict<bool> {
        Ok(false)
    }

    fn renew_writer(&self, _: &Context, _: bool) -> Verdict {
        Ok(())
    }

    fn restore(&self, state: &CrashState, place: &Scratch) -> Verdict {
        Ok(server_of(place)?.restore(state)?)
    }

    fn erase(&self, place: &Scratch) -> Verdict {
        server_of(place).map(|server| server.erase())
    }

    fn is_empty(&self, place: &Scratch) -> Verdict<bool> {
        Ok(!server_of(place)?.has_data())
    }
}
