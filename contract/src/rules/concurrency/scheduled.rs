//! Races whose order is forced: one writer is held at a point while another runs.

use std::time::{Duration, Instant};

use super::brake::{Brake, Point};
use super::forced::{Race, Script};
use crate::Capability;
use crate::harness::{Context, Depth, History, Stop, Verdict};
use crate::rules::Table;
use crate::rules::operations::{self, Sessions};
use crate::text::{counted, shortened};

pub(in crate::rules) const RULES: Table = &[
    ("concurrency.scheduled", |cx| pairs(cx, false)),
    ("concurrency.scheduled-apart", |cx| pairs(cx, true)),
    ("concurrency.scheduled-connect", |cx| first_connections(cx, false)),
    ("concurrency.scheduled-connect-succeeds", |cx| first_connections(cx, true)),
];

// A second writer that has not finished after its wait is taken to be blocked by the first.
// Releasing the first too early can only miss a fault, and never accuses.
/// Every wait also has so many times what it has just taken to write a session.
const PACES: u32 = 2;
const SHORT_WAIT: Duration = Duration::from_millis(3);
/// For a commit, at the point where the first writer has the most to lose.
const LONG_WAIT: Duration = Duration::from_millis(100);
/// The same if both are commits or connections, and at every point of a thorough run.
const LONGEST_WAIT: Duration = Duration::from_millis(400);

fn pairs(cx: &Context, on_other_sessions: bool) -> Verdict {
    let (brake, mut rng, mut races) = (Brake::new(cx)?, cx.run.rng(), 0);
    let mut writes = operations::claimed(cx);
    // Without `atomic-commit` an import may be a loop, and a commit may then land inside it.
    writes.retain(|it| it.is_write && (cx.can(Capability::AtomicCommit) || !it.is_import()));
    for (row, held) in writes.iter().enumerate() {
        let mut driver = cx.driver_at(cx.reach()?, cx.fast_scratch(Depth::Shallow)?)?;
        let mut first = brake.link(&driver.link)?;
        first.connect().or_else(|stop| brake.excuse(cx).and(Err(stop)))?;
        let mut trials = 0;
        let mut trial = |rival: Option<&operations::Operation>, position, wait: Duration| {
            driver.link.history = History::default();
            let started = Instant::now();
            let mut sessions = Vec::new();
            for _ in 0..=usize::from(on_other_sessions) {
                trials += 1;
                sessions.push(Sessions::prepare(&mut driver, trials, false)?);
            }
            let patience = wait + started.elapsed() * PACES;
            let own = held.plan(&mut driver, &sessions[0], "a")?;
            let rivals = &sessions[sessions.len() - 1];
            let other = rival.map(|it| it.plan(&mut driver, rivals, "b")).transpose()?;
            driver.settle()?;
            let scripts = [own, other.unwrap_or_default()];
            let race =
                Race::run(&brake, [&mut first, &mut driver.link], scripts, position, patience)?;
            race.judge(&mut driver, &Vec::from_iter(sessions.iter().flat_map(Sessions::both)))?;
            sessions.into_iter().for_each(|it| it.retire(&mut driver));
            Verdict::Ok(race)
        };
        // A connection's first call may take more steps than later ones.
        trial(None, None, Duration::ZERO)?;
        let points = trial(None, None, Duration::ZERO)?.points;
        for (column, rival) in writes.iter().enumerate() {
            let (count, first_wait) = match (row, column) {
                (0, 0) => (24, LONGEST_WAIT),
                (_, 0) => (4, LONG_WAIT),
                _ if points.len() <= 4 => (4, SHORT_WAIT),
                _ => (1, SHORT_WAIT),
            };
            for (position, wait) in choose(cx, &points, count, first_wait, &mut rng) {
                races += usize::from(trial(Some(rival), Some(position), wait)?.held_at.is_some());
            }
        }
    }
    tally(cx, races, &format!(" of {}", counted(writes.len().pow(2), "pair")))
}

fn first_connections(cx: &Context, must_succeed: bool) -> Verdict {
    let brake = Brake::new(cx)?;
    let trial = |position, patience| {
        let mut driver = cx.unconnected_driver(cx.reach()?, cx.fast_scratch(Depth::Shallow)?);
        let mut first = brake.link(&driver.link)?;
        let sessions = ["s1".to_owned(), "s2".to_owned()];
        let mut script = |session: &str| -> Verdict<Script> {
            let create = cx.can(Capability::Lifecycle).then(|| format!("create {session}"));
            let flush = cx.can(Capability::Flush).then(|| "flush".to_owned());
            let steps = create.into_iter().chain([format!("commit {session} e1")]).chain(flush);
            steps.map(|text| Ok((text.clone(), driver.plan(&text)?))).collect()
        };
        let scripts = [script(&sessions[0])?, script(&sessions[1])?];
        let links = [&mut first, &mut driver.link];
        let race = Race::run(&brake, links, scripts, position, patience)?;
        first.close();
        race.judge(&mut driver, &sessions)?;
        match race.failed_connect().filter(|_| must_succeed) {
            Some(error) => Err(driver.link.history.fail(format!(
                "Expected both to connect. The store said: {}",
                shortened(&error.to_string(), 400)
            ))),
            None => Ok(race),
        }
    };
    // A process does some things only once.
    trial(None, Duration::ZERO)?;
    let started = Instant::now();
    let (points, mut races) = (trial(None, Duration::ZERO)?.points, 0);
    let pace = started.elapsed();
    for (position, wait) in choose(cx, &points, 24, LONGEST_WAIT, &mut cx.run.rng()) {
        let patience = wait.max(LONG_WAIT) + pace;
        races += usize::from(trial(Some(position), patience)?.held_at.is_some());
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
