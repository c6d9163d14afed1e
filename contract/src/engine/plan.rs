//! What a store is asked to do, and the faults that are placed among its calls.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sessionproof_faults::LinkFault;

use super::line::Line;
use super::start::{Crashed, Start};
use crate::harness::{Context, Depth, Verdict};
use crate::history::FaultKind;
use crate::layer::Call;
use crate::scenario::Progress;
use crate::spec::Action;
use crate::{Claims, Durability};

type MakeStart = dyn Fn(&Context) -> Verdict<Start> + Send + Sync;
type ChangeFiles = dyn Fn(&Path) -> Verdict<String> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Plan {
    pub origin: Origin,
    pub steps: Vec<Step>,
    /// The crash states of its recording that are judged.
    pub sampling: Sampling,
    /// The first client has a process of its own, which may be killed.
    pub has_own_process: bool,
    /// The recording holds opens and reads too.
    pub records_reads: bool,
    /// A crash may undo acknowledged steps, as long as it leaves an earlier state.
    pub may_roll_back: bool,
    /// A step is judged only if no earlier one made the same kinds of file call.
    pub unusual_only: bool,
}

/// What the place holds before the first step.
#[derive(Clone)]
pub(crate) enum Origin {
    Empty(Site),
    /// Such as the data of an earlier release.
    Given(Arc<MakeStart>),
    Crash(Crashed),
}

#[derive(Clone, Copy)]
pub(crate) enum Site {
    Disk,
    /// In memory if there is a way.
    Fast(Depth),
    /// One whose files can be recorded, be they the store's or a server's.
    Recorded,
    /// The run's server, behind a relay.
    Relayed,
    /// A server that may be killed.
    OwnServer,
}

#[derive(Clone, Copy)]
pub(crate) enum Sampling {
    None,
    /// About `quota` states of the judged steps, or more if `reach` asks for more.
    Sweep {
        power: bool,
        seed: u64,
        quota: usize,
        reach: Reach,
    },
    /// The states at the answers that follow a failed call.
    AfterAFault,
}

/// How many of a sweep's essential states are judged.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// All of them, whatever the quota.
    Every,
    /// No more than the quota, at even distances.
    Spread,
    /// The same, but of a very long step only a few stretches are looked at.
    Stretches,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub act: Act,
    pub faults: Vec<Fault>,
    /// Crashes and faults are tried here. The other steps only lead up to these, or follow them.
    pub judged: bool,
}

#[derive(Clone)]
pub(crate) enum Act {
    Line(Line),
    /// A call or a change of connection, from an earlier history.
    Repeat {
        action: Action,
        was_refused: bool,
    },
    Connect,
    Disconnect,
    /// Reads everything back.
    Audit,
    /// Reads these sessions back.
    Read(Vec<String>),
    /// Gives up a connection that has met a fault, or whose process has died, and makes a new one.
    Reopen,
    /// Starts a recording. What is on the disk so far counts as synced.
    Record,
    /// Ends the recording, and goes on with a connection in another process.
    Peer,
    /// Goes back to the first connection.
    Own,
    Race(Race),
    /// Gives the place to a scenario, whose oracle then judges it in place of the model.
    Begin(Progress),
    /// The scenario's next turn, if it has one left.
    Turn,
    /// Disconnects, and goes on in a process that has not seen the place.
    Handover,
    /// Changes the files of a place that no one is connected to, and says how.
    Damage(FaultKind, Arc<ChangeFiles>),
}

#[derive(Clone)]
pub(crate) enum Fault {
    Call(FailingCall),
    /// The process is killed before the file call that follows so many others. With `torn`, that
    /// many others come before a write that is left half done.
    KillAtCall {
        spared: usize,
        torn: bool,
    },
    /// The process is killed this long after the step begins, while the plan goes on.
    KillAfter(Duration),
    /// A recording starts, and the step with it, while another process is held at this point of
    /// its own call.
    Contention {
        rival: Line,
        at: usize,
    },
    /// At this turn of the step with its server.
    Network {
        outage: Outage,
        turn: usize,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct FailingCall {
    pub error: sessionproof_faults::Fault,
    /// It strikes opens and reads, and not changes.
    pub on_reads: bool,
    /// How many of the calls that could suffer it succeed first.
    pub spared: usize,
    /// It also strikes the calls that follow, until the step is answered.
    pub lasting: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outage {
    Link(LinkFault),
    /// Held until the call ends, and at most this long.
    Stall(LinkFault, Duration),
    /// Once the server has acted on the turn.
    ClientKilled,
    /// Once it has acted on the turn, or else after the acknowledgement. It is started again.
    ServerKilled,
    /// Before the step.
    IdleCut,
}

/// Several clients at once. A new connection then reads the sessions that they named.
#[derive(Clone)]
pub(crate) struct Race {
    pub clients: Vec<Vec<Line>>,
    pub schedule: Schedule,
    /// Each client connects as part of the race.
    pub connects: bool,
    pub demand: Demand,
}

#[derive(Clone, Copy)]
pub(crate) enum Schedule {
    /// Connections of one process.
    Threads,
    Processes,
    /// As truly parallel as the store allows: an adapter may serve its connections one by one.
    Parallel,
    /// One client, which sends every call before it waits for any.
    Pipelined,
    /// The first client is held at this point. The second then runs until it ends, or for so long.
    Held {
        at: Option<usize>,
        wait: Duration,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Demand {
    Linearizable,
    EveryConnectSucceeds,
    EveryCallSucceeds,
}

impl Race {
    pub fn new(claims: &Claims, clients: &[impl AsRef<str>], schedule: Schedule) -> Self {
        let clients = clients.iter().map(|text| Line::all(claims, text.as_ref())).collect();
        Self { clients, schedule, connects: false, demand: Demand::Linearizable }
    }
}

impl From<Act> for Step {
    fn from(act: Act) -> Self {
        Self { act, faults: Vec::new(), judged: true }
    }
}

impl Step {
    /// [Lines](Line::claimed) with semicolons between them. `connect`, `disconnect`, `audit`,
    /// `reopen`, `record`, `peer`, `own`, `turn` and `handover` stand for those acts.
    pub fn all(claims: &Claims, text: &str) -> Vec<Self> {
        let act = |source: &str| {
            Some(match source.trim() {
                "connect" => Act::Connect,
                "disconnect" => Act::Disconnect,
                "audit" => Act::Audit,
                "reopen" => Act::Reopen,
                "record" => Act::Record,
                "peer" => Act::Peer,
                "own" => Act::Own,
                "turn" => Act::Turn,
                "handover" => Act::Handover,
                line => Act::Line(Line::claimed(claims, line)?),
            })
        };
        text.split(';').filter_map(act).map(Self::from).collect()
    }

    /// Checks everything that is stored, and on a durable store does so again after a reconnect.
    pub fn closing(claims: &Claims) -> Vec<Self> {
        Self::all(
            claims,
            if claims.durability > Durability::None { "audit; reconnect; audit" } else { "audit" },
        )
    }

    pub fn outline(&self) -> Option<Call> {
        if let Act::Line(line) = &self.act { line.outline() } else { None }
    }
}

impl Plan {
    pub fn new(origin: Origin, steps: Vec<Step>) -> Self {
        Self {
            origin,
            steps,
            sampling: Sampling::None,
            has_own_process: false,
            records_reads: false,
            may_roll_back: false,
            unusual_only: false,
        }
    }

    /// These [steps](Step::all) on a new place.
    pub fn at(site: Site, claims: &Claims, text: &str) -> Self {
        Self::new(Origin::Empty(site), Step::all(claims, text))
    }

    /// `setup`, and then a recording of `work` on a new connection. Every step of `work` is judged,
    /// and so is the closing disconnect.
    pub fn recorded(claims: &Claims, setup: &str, work: &str) -> Self {
        let setup =
            if setup.is_empty() { String::new() } else { format!("connect; {setup}; disconnect") };
        let mut plan = Self::at(Site::Recorded, claims, &format!("{setup}; record; connect"));
        plan.steps.iter_mut().for_each(|step| step.judged = false);
        let work = Step::all(claims, work);
        let count = work.len();
        for (index, step) in work.into_iter().enumerate() {
            let is_connected = !matches!(step.act, Act::Disconnect);
            plan.steps.push(step);
            // Some flushes then cover one write, and some two.
            if is_connected && (index % 2 == 0 || index + 1 == count) {
                plan.steps.extend(Step::all(claims, "flush"));
            }
        }
        plan.steps.push(Act::Disconnect.into());
        plan
    }

    pub fn is_recorded(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.act, Act::Record))
    }

    /// The position of the first step that is recorded.
    pub fn first_recorded(&self) -> usize {
        self.steps.iter().position(|step| matches!(step.act, Act::Record)).map_or(0, |at| at + 1)
    }

    /// Judges the steps at these positions, and no others.
    pub fn judging(mut self, judged: impl Fn(usize) -> bool) -> Self {
        self.steps.iter_mut().enumerate().for_each(|(index, step)| step.judged = judged(index));
        self
    }

    /// The same plan, with one more fault at the step in this position.
    pub fn with_fault(&self, position: usize, fault: Fault) -> Self {
        let mut plan = self.clone();
        plan.steps[position].faults.push(fault);
        plan
    }

    /// Each file call that is to fail, with the position of its step.
    pub fn failing_calls(&self) -> impl Iterator<Item = (usize, FailingCall)> {
        let faults = self.steps.iter().enumerate();
        let faults = faults.flat_map(|(at, step)| step.faults.iter().map(move |it| (at, it)));
        faults.filter_map(
            |(at, it)| if let Fault::Call(call) = it { Some((at, *call)) } else { None },
        )
    }

    /// The same plan, with each failing call changed or left out.
    pub fn with_failing_calls(&self, change: impl Fn(FailingCall) -> Option<FailingCall>) -> Self {
        let mut plan = self.clone();
        for step in &mut plan.steps {
            step.faults.retain_mut(|fault| match fault {
                Fault::Call(call) => change(*call).map(|changed| *call = changed).is_some(),
                _ => true,
            });
        }
        plan
    }

    /// The session that was last named at this position; `s1` if there is none.
    pub fn session_at(&self, position: usize) -> String {
        let steps = self.steps[self.first_recorded().min(position)..=position].iter().rev();
        let named = steps.filter_map(Step::outline).find_map(|it| it.session().map(str::to_owned));
        named.unwrap_or_else(|| "s1".to_owned())
    }

    /// Drops the work after this position, but for the flush that acknowledges it and the last step.
    pub fn ending_after(mut self, position: usize) -> Self {
        let is_flush = |step: &&Step| matches!(step.outline(), Some(Call::Flush {}));
        let flushes = self.steps[position + 1..].iter().take_while(is_flush).count();
        let is_closed = matches!(self.steps.last(), Some(Step { act: Act::Disconnect, .. }));
        let end = self.steps.len() - usize::from(is_closed);
        self.steps.drain((position + 1 + flushes).min(end)..end);
        self
    }
}
