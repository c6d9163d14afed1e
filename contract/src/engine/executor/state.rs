//! A place, its clients, and what has befallen them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;

use sessionproof_faults::{NotMeasured, Relay, Turn};

use crate::Durability;
use crate::engine::breakpoint::{Breakpoint, Point};
use crate::engine::plan::{Origin, Plan, Site};
use crate::engine::recorded::{Recorded, Stage};
use crate::engine::route::{goes_through_the_relay, relay};
use crate::engine::start::{Precautions, Start};
use crate::engine::storage::{Tap, storage};
use crate::harness::{Answered, Context, Depth, Driver, Knowledge, Link, Transport, Verdict};
use crate::history::{FaultKind, History};

/// Where a place is dear, one executor plays many plans, each on sessions of its own.
pub(crate) struct Executor<'c> {
    pub driver: Driver<'c>,
    /// The calls that succeeded, if this is set.
    pub answered: Option<Vec<Answered>>,
    /// What the latest fault or race met.
    pub met: Met,
    /// The plan that it began with, less its steps.
    pub(super) options: Plan,
    /// The number of steps so far.
    pub(super) position: usize,
    pub(super) is_judged: bool,
    pub(super) is_disk_slow: bool,
    pub(in crate::engine) is_traced: bool,
    pub(super) tap: Option<(Tap, Vec<Stage>)>,
    pub(super) recorded: Option<Result<Recorded, NotMeasured>>,
    pub(in crate::engine) refused_call: Option<&'static str>,
    pub(super) relay: Option<Arc<Relay>>,
    /// The client that can be held, and the means to hold it.
    pub(super) holdable: Option<(Breakpoint, Link<'c>)>,
    /// The kind of fault that is waiting to strike.
    pub(super) armed: Option<FaultKind>,
    /// Set by whichever thread makes it strike.
    pub(super) has_struck: Arc<AtomicBool>,
    /// This connection has met a fault, so its calls may fail.
    pub(super) is_excused: bool,
    /// The writes that have failed since the latest fault, and may have taken effect.
    pub(super) unknown_writes: usize,
    /// Its process has ended over a fault.
    pub(super) has_exited: bool,
    pub(super) killer: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(crate) struct Met {
    pub was_struck: bool,
    /// A call has failed since.
    pub has_failed_calls: bool,
    pub turns: Vec<Turn>,
    /// The client waited for longer than a stall lasted.
    pub was_outwaited: bool,
    /// The first client's points: up to the one that it was held at, or else all.
    pub points: Vec<Point>,
    /// The second client of a race did not end while the first was held.
    pub was_blocked: bool,
    /// The clients of a race that had more than a `create` accepted, counting from 1.
    pub writers: BTreeSet<usize>,
    /// A racing write came too late for its session.
    pub has_missed_a_session: bool,
}

impl<'c> Executor<'c> {
    /// At the plan's origin, before its first step.
    pub fn at_the_start_of(cx: &'c Context, plan: &Plan) -> Verdict<Self> {
        Self::with_precautions(cx, plan, Precautions::of(cx))
    }

    /// After the plan's last step, ready for more.
    pub fn after(cx: &'c Context, plan: &Plan) -> Verdict<Self> {
        let mut executor = Self::at_the_start_of(cx, plan)?;
        executor.play(&plan.steps).map(|()| executor)
    }

    pub(in crate::engine) fn with_precautions(
        cx: &'c Context,
        plan: &Plan,
        precautions: Precautions,
    ) -> Verdict<Self> {
        let start = match &plan.origin {
            Origin::Empty(site) => empty(cx, *site, plan.may_roll_back)?,
            Origin::Given(start) => start(cx)?,
            Origin::Crash(crashed) => crashed.start(cx, precautions)?,
        };
        let transport = match plan.has_own_process {
            true => Transport::Process(cx.another_process()?),
            false => cx.transport()?,
        };
        let mut executor = Self::from(start.driver(cx, transport));
        let link = &mut executor.driver.link;
        match plan.origin {
            Origin::Empty(Site::Relayed) => {
                link.relay = Some(relay(cx)?);
                executor.relay.clone_from(&link.relay);
            }
            Origin::Empty(Site::OwnServer) => {
                executor.relay = link.scratch.server.as_ref().map(|it| Arc::clone(&it.relay));
            }
            Origin::Crash(_) => link.patience = precautions.patience(cx),
            _ => {}
        }
        if plan.has_own_process || executor.relay.is_some() {
            executor.driver.known.model.expect_crashes();
        }
        executor.is_disk_slow = plan.steps.iter().all(|step| step.faults.is_empty());
        executor.options = Plan { steps: Vec::new(), origin: plan.origin.clone(), ..*plan };
        Ok(executor)
    }

    pub fn cx(&self) -> &'c Context<'c> {
        self.driver.link.cx
    }

    /// A later failure shows nothing of what came before.
    pub fn forget_the_history(&mut self) {
        self.driver.link.history = History::default();
    }

    /// Whether the connection has met a fault.
    pub fn is_excused(&self) -> bool {
        self.is_excused
    }
}

impl<'c> From<Driver<'c>> for Executor<'c> {
    fn from(driver: Driver<'c>) -> Self {
        Self {
            driver,
            answered: None,
            met: Met::default(),
            options: Plan::new(Origin::Empty(Site::Disk), Vec::new()),
            position: 0,
            is_judged: false,
            is_disk_slow: true,
            is_traced: true,
            tap: None,
            recorded: None,
            refused_call: None,
            relay: None,
            holdable: None,
            armed: None,
            has_struck: Arc::default(),
            is_excused: false,
            unknown_writes: 0,
            has_exited: false,
            killer: None,
        }
    }
}

fn empty(cx: &Context, site: Site, may_roll_back: bool) -> Verdict<Start> {
    let scratch = match site {
        Site::Disk => cx.scratch()?,
        Site::Fast(depth) => cx.fast_scratch(depth)?,
        Site::Recorded => storage(cx).new_place(cx)?,
        Site::Relayed => {
            goes_through_the_relay(cx).and_then(|()| cx.fast_scratch(Depth::Shallow))?
        }
        Site::OwnServer => {
            goes_through_the_relay(cx)?;
            let (scratch, server) = cx.scratch_with_a_server()?;
            server.start_afresh(false).map(|()| scratch)?
        }
    };
    let mut claims = cx.claims().clone();
    if may_roll_back {
        claims.durability = Durability::Restart;
    }
    Ok(Start { scratch, known: Knowledge::new(&claims), history: History::default() })
}
