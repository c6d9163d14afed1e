//! Races whose order is forced: one writer is held at a point while another client runs.

use std::time::{Duration, Instant};

use super::rounds::Rounds;
use crate::Capability;
use crate::engine::{Demand, Point, Race, Schedule, Site};
use crate::harness::{Context, Depth, Stop, Verdict};
use crate::rules::operations::{self, PreparedCall, Sessions};
use crate::rules::table::Table;
use crate::text::counted;

pub(in crate::rules) const RULES: Table = &[
    ("concurrency.scheduled", |cx| pairs(cx, false)),
    ("concurrency.scheduled-apart", |cx| pairs(cx, true)),
    ("concurrency.scheduled-reader", readers),
    ("concurrency.scheduled-waits", waits),
    ("concurrency.scheduled-connect", |cx| first_connections(cx, Demand::Linearizable)),
    ("concurrency.scheduled-connect-succeeds", |cx| {
        first_connections(cx, Demand::EveryConnectSucceeds)
    }),
];

// A second client that has not finished after its wait is taken to be blocked by the first.
// Releasing the first too early can only miss a fault, and never accuses.
/// Every wait also has so many times what it has just taken to write a session.
const PACES: u32 = 2;
const SHORT_WAIT: Duration = Duration::from_millis(3);
/// For a commit, at the point where the first writer has the most to lose.
const LONG_WAIT: Duration = Duration::from_millis(100);
/// The same if both are commits or connections, and at every point of a thorough run.
const LONGEST_WAIT: Duration = Duration::from_millis(400);
/// A store may give up on a lock, but not this soon.
const BRIEF_HOLD: Duration = Duration::from_millis(500);

/// One operation, which is held again and again.
struct Held<'c> {
    rounds: Rounds<'c>,
    operation: PreparedCall,
    trials: usize,
    /// The other client has sessions of its own.
    is_apart: bool,
}

impl<'c> Held<'c> {
    /// Also gives the points at which it can be held.
    fn new(
        cx: &'c Context,
        operation: &PreparedCall,
        is_apart: bool,
    ) -> Verdict<(Self, Vec<Point>)> {
        let rounds = Rounds::after(cx, Site::Fast(Depth::Shallow), "connect")?;
        let mut held = Self { rounds, operation: operation.clone(), trials: 0, is_apart };
        // A connection's first call may take more steps than later ones.
        held.trial(None, None, Duration::ZERO)?;
        held.trial(None, None, Duration::ZERO)?;
        let points = held.rounds.executor.met.points.clone();
        Ok((held, points))
    }

    /// Says whether it was held.
    fn trial(
        &mut self,
        rival: Option<&PreparedCall>,
        at: Option<usize>,
        wait: Duration,
    ) -> Verdict<bool> {
        let (cx, started) = (self.rounds.executor.cx(), Instant::now());
        let sessions = Vec::from_iter(
            (self.trials + 1..=self.trials + 1 + usize::from(self.is_apart))
                .map(Sessions::of_trial),
        );
        self.trials += sessions.len();
        let mut before: String =
            sessions.iter().map(|it| it.preparation(cx, false) + ";").collect();
        let mut clients = Vec::new();
        let others = rival.map(|it| (it, &sessions[sessions.len() - 1], "b"));
        for (operation, sessions, writer) in
            [(&self.operation, &sessions[0], "a")].into_iter().chain(others)
        {
            before += &(operation.lead_up(sessions) + ";");
            clients.push(operation.text(sessions, writer));
        }
        let race = || {
            Race::new(
                cx.claims(),
                &clients,
                Schedule::Held { at, wait: wait + started.elapsed() * PACES },
            )
        };
        let was_held = self.rounds.play_when_ready(&before, race, "")?.was_struck;
        sessions.into_iter().for_each(|it| it.retire(&mut self.rounds.executor.driver));
        Ok(was_held)
    }
}

/// Without `atomic-commit` an import may be a loop, and a commit may then land inside it.
fn writes(cx: &Context) -> Vec<PreparedCall> {
    let mut writes = operations::claimed(cx);
    writes.retain(|it| it.is_write && (cx.can(Capability::AtomicCommit) || !it.is_import()));
    writes
}

fn pairs(cx: &Context, is_apart: bool) -> Verdict {
    let (writes, mut rng, mut races) = (writes(cx), cx.run.rng(), 0);
    for (row, operation) in writes.iter().enumerate() {
        let (mut held, points) = Held::new(cx, operation, is_apart)?;
        for (column, rival) in writes.iter().enumerate() {
            let (count, first_wait) = match (row, column) {
                (0, 0) => (24, LONGEST_WAIT),
                (_, 0) => (4, LONG_WAIT),
                _ if points.len() <= 4 => (4, SHORT_WAIT),
                _ => (1, SHORT_WAIT),
            };
            for (position, wait) in choose(cx, &points, count, first_wait, &mut rng) {
                races += usize::from(held.trial(Some(rival), Some(position), wait)?);
            }
        }
    }
    tally(cx, races, &format!(" of {}", counted(writes.len().pow(2), "pair")))
}

fn readers(cx: &Context) -> Verdict {
    let (mut rng, mut races) = (cx.run.rng(), 0);
    for (row, operation) in [operations::batch(cx)].iter().chain(&writes(cx)[1..]).enumerate() {
        let (mut held, points) = Held::new(cx, operation, false)?;
        let reader = operation.reader();
        for (position, wait) in
            choose(cx, &points, if row == 0 { 24 } else { 3 }, LONG_WAIT / 2, &mut rng)
        {
            races += usize::from(held.trial(Some(&reader), Some(position), wait)?);
        }
    }
    tally(cx, races, "")
}

/// The connection that waits has made every kind of write, since one may change how it locks.
fn waits(cx: &Context) -> Verdict {
    let writes = writes(cx);
    let (Held { mut rounds, trials, .. }, points) = Held::new(cx, &writes[0], true)?;
    let mut sessions = (trials + 1..).map(Sessions::of_trial);
    let (mut before, mut clients) = (String::new(), Vec::new());
    for (operation, own) in writes.iter().zip(sessions.by_ref()) {
        let (lead_up, text) = (operation.lead_up(&own), operation.text(&own, "b"));
        before += &format!("{}; {lead_up}; {text}; flush;", own.preparation(cx, false));
    }
    for (writer, own) in ["a", "b"].into_iter().zip(sessions) {
        before += &(own.preparation(cx, false) + ";");
        clients.push(writes[0].text(&own, writer));
    }
    // The middle change, since the writer may make a few reads more or fewer this time.
    let changes = Vec::from_iter((0..points.len()).filter(|at| points[*at].may_write));
    let at = changes.get(changes.len() / 2).copied();
    let race = Race::new(cx.claims(), &clients, Schedule::Held { at, wait: BRIEF_HOLD });
    let met = rounds.play(&before, Race { demand: Demand::EveryCallSucceeds, ..race }, "")?;
    tally(cx, usize::from(met.was_struck), "")
}

fn first_connections(cx: &Context, demand: Demand) -> Verdict {
    let clients = ["create s1; commit s1 e1", "create s2; commit s2 e1"];
    let trial = |at, wait| {
        let race = Race {
            connects: true,
            demand,
            ..Race::new(cx.claims(), &clients, Schedule::Held { at, wait })
        };
        let mut round = Rounds::after(cx, Site::Fast(Depth::Shallow), "")?;
        round.play("", race, "").map(|met| (met.was_struck, met.points.clone()))
    };
    // A process does some things only once.
    trial(None, Duration::ZERO)?;
    let started = Instant::now();
    let ((_, points), mut races) = (trial(None, Duration::ZERO)?, 0);
    let pace = started.elapsed();
    for (position, wait) in choose(cx, &points, 24, LONGEST_WAIT, &mut cx.run.rng()) {
        races += usize::from(trial(Some(position), wait.max(LONG_WAIT) + pace)?.0);
    }
    tally(cx, races, "")
}

fn tally(cx: &Context, races: usize, of: &str) -> Verdict {
    if races == 0 {
        return Err(Stop::unexercised("the first writer made no call at which it could be held"));
    }
    cx.run.remark(format!("{}{of}", counted(races, "forced race")));
    Ok(())
}

/// Up to `count` positions, each with its wait. A writer that has read and is yet to write has the
/// most to lose, so its last and its first write come before the rest.
fn choose(
    cx: &Context,
    points: &[Point],
    count: usize,
    first_wait: Duration,
    rng: &mut fastrand::Rng,
) -> Vec<(usize, Duration)> {
    let mut positions: Vec<_> = (0..points.len()).collect();
    rng.shuffle(&mut positions);
    let writes = |point: &Point| point.may_write;
    let (last, first) = (points.iter().rposition(writes), points.iter().position(writes));
    positions.sort_by_key(|at| (Some(*at) != last, Some(*at) != first));
    let wait = |at| match at {
        _ if cx.run.settings.thorough => LONGEST_WAIT,
        _ if Some(at) == last => first_wait,
        _ => SHORT_WAIT,
    };
    positions.into_iter().take(cx.run.budget(count, 400)).map(|at| (at, wait(at))).collect()
}
