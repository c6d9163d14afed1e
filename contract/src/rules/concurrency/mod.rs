//! Several connections at once: recorded first, and judged afterwards.

mod brake;
pub(super) mod edits;
mod forced;
mod linearize;
pub(super) mod overlap;
mod race;
pub(super) mod scheduled;
mod shared_log;

use race::{Operation, Racers};

use super::Table;
use crate::harness::{Context, Driver, Reach, Stop, Verdict};
use crate::layer::Reply;
use crate::sync::Locked;
use crate::{Capability, ErrorKind};

pub(super) const RULES: Table = &[
    ("concurrency.threads", |cx| one_session(cx, &threads(cx, 4)?)),
    ("concurrency.processes", |cx| one_session(cx, &processes(cx)?)),
    ("concurrency.own-sessions", |cx| own_sessions(cx, false)),
    ("concurrency.own-sessions-succeed", |cx| own_sessions(cx, true)),
    ("concurrency.create", create),
    ("concurrency.conditional", conditional),
    ("concurrency.delete", delete),
    ("concurrency.fork", fork),
    ("concurrency.fork-target", fork_target),
];

fn threads(cx: &Context, count: usize) -> Verdict<Vec<Reach>> {
    Ok(vec![cx.reach()?; count])
}

fn processes(cx: &Context) -> Verdict<Vec<Reach>> {
    gather(cx, 8)
}

/// One rule gathers at a time, two processes at once. An adapter that takes seconds to start then
/// does so within the limit, and the next rule finds this one's processes idle.
fn gather(cx: &Context, count: usize) -> Verdict<Vec<Reach>> {
    let _turn = cx.store.gathering.locked();
    let mut gathered = Vec::new();
    while gathered.len() < count {
        let next = gathered.len()..count.min(gathered.len() + 2);
        gathered.extend(race::in_parallel(next, |_| cx.another_process().map(Reach::Process))?);
    }
    Ok(gathered)
}

/// As truly parallel as the store allows: an adapter may serve its connections one by one.
fn rivals(cx: &Context, count: usize) -> Verdict<Vec<Reach>> {
    match cx.reach()? {
        Reach::InProcess(_) => threads(cx, count),
        Reach::Process(_) => gather(cx, count),
    }
}

/// Commits of two entries each, under a parent that is certain to be there.
fn commits(session: &str, parent: &str, writer: usize, count: usize) -> Vec<String> {
    let commit = |n| format!("commit {session} w{writer}-{n}a(parent={parent}) w{writer}-{n}b");
    (1..=count).map(commit).collect()
}

/// Runs the steps and disconnects, so that a store that keeps a session for one connection lets go.
fn prepare(driver: &mut Driver, steps: &str) -> Verdict<Vec<Operation>> {
    driver.link.history = Default::default();
    if !driver.link.is_connected() {
        driver.link.connect()?;
    }
    let mut operations = Vec::new();
    for step in steps
        .lines()
        .filter(|step| driver.link.cx.can(Capability::Lifecycle) || !step.starts_with("create"))
    {
        let call = driver.plan(step)?;
        let result = driver.call(step, &call, crate::model::Tolerance::Strict)?;
        operations.push(Operation::before_the_race(step, call, result));
    }
    driver.disconnect()?;
    Ok(operations)
}

/// Whether any round of a rule had a racing commit that could have been lost.
#[derive(Default)]
struct Stakes(bool);

impl Stakes {
    fn note(&mut self, operations: &[Operation]) {
        self.0 |= operations.iter().any(|it| it.racer > 0 && it.is_acknowledged_commit());
    }

    fn verdict(self) -> Verdict {
        if self.0 { Ok(()) } else { Err(Stop::unexercised("no racing commit was accepted")) }
    }
}

fn one_session(cx: &Context, reaches: &[Reach]) -> Verdict {
    let mut stakes = Stakes::default();
    for _ in 0..cx.run.samples(2, 20) {
        let mut driver = cx.driver()?;
        let mut operations = prepare(&mut driver, "create s1\ncommit s1 e0")?;
        let mut scripts: Vec<_> =
            (1..=reaches.len()).map(|writer| commits("s1", "e0", writer, 12)).collect();
        // Every other writer also reads, so that reads fall among the others' commits.
        for script in scripts.iter_mut().step_by(2) {
            *script =
                script.drain(..).flat_map(|commit| [commit, "entries s1".to_owned()]).collect();
        }
        operations.extend(Racers::connected(&driver, reaches)?.race(&mut driver, &scripts)?);
        shared_log::judge(&mut driver, "s1", &operations)?;
        stakes.note(&operations);
    }
    stakes.verdict()
}

fn own_sessions(cx: &Context, must_succeed: bool) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = processes(cx)?;
    for _ in 0..cx.run.samples(3, 30) {
        let mut driver = cx.unconnected_driver(cx.reach()?, cx.scratch()?);
        let script = |writer| {
            let session = format!("s{writer}");
            [vec![format!("create {session}")], commits(&session, "null", writer, 5)].concat()
        };
        let scripts: Vec<_> = (1..=reaches.len()).map(script).collect();
        let operations = Racers::unconnected(&driver, &reaches).race(&mut driver, &scripts)?;
        let failed = operations.iter().find_map(|it| Some((it, it.result.as_ref().err()?)));
        if let Some((operation, error)) = failed.filter(|_| must_succeed) {
            driver
                .link
                .history
                .note(format!("{} processes at once, each with its own session", reaches.len()));
            return Err(driver.link.failed(&operation.shown(), error));
        }
        if !must_succeed {
            (1..=reaches.len()).try_for_each(|it| {
                shared_log::judge(&mut driver, &format!("s{it}"), &operations)
            })?;
        }
        stakes.note(&operations);
    }
    stakes.verdict()
}

fn create(cx: &Context) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = rivals(cx, 4)?;
    let mut driver = cx.driver()?;
    prepare(&mut driver, "create s0\ncommit s0 e0")?;
    for round in 1..=cx.run.samples(12, 120) {
        let session = format!("s{round}");
        let script = |writer| {
            vec![format!("create {session}"), format!("commit {session} w{writer}(parent=null)")]
        };
        let scripts: Vec<_> = (1..=reaches.len()).map(script).collect();
        prepare(&mut driver, "")?;
        let operations = Racers::connected(&driver, &reaches)?.race(&mut driver, &scripts)?;
        shared_log::judge(&mut driver, &session, &operations)?;
        stakes.note(&operations);
    }
    stakes.verdict()
}

fn conditional(cx: &Context) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = rivals(cx, 4)?;
    let mut driver = cx.driver()?;
    for round in 1..=cx.run.samples(12, 120) {
        let session = format!("s{round}");
        let mut operations = prepare(
            &mut driver,
            &format!("create {session}\ncommit {session} e0\ncommit {session}"),
        )?;
        let script = |writer| vec![format!("commit {session} if-unchanged w{writer}")];
        let scripts: Vec<_> = (1..=reaches.len()).map(script).collect();
        let raced = Racers::connected(&driver, &reaches)?.race(&mut driver, &scripts)?;
        let winners = raced.iter().filter(|it| it.result.is_ok()).count();
        let unknown = raced.iter().any(|it| it.failed_as(ErrorKind::Io));
        if winners > 1 || (winners == 0 && !unknown) {
            race::show(&driver.link.history, &raced);
            return Err(driver
                .link
                .history
                .fail(format!("Expected exactly one to succeed, and {winners} did.")));
        }
        operations.extend(raced);
        shared_log::judge(&mut driver, &session, &operations)?;
        stakes.note(&operations);
    }
    stakes.verdict()
}

fn delete(cx: &Context) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = rivals(cx, 2)?;
    let mut driver = cx.driver()?;
    for round in 1..=cx.run.samples(16, 160) {
        let session = format!("s{round}");
        prepare(&mut driver, &format!("create {session}\ncommit {session} e0"))?;
        let commits = (1..=4).map(|n| format!("commit {session} e{n}(parent=null)")).collect();
        // Reads of another session shift the delete along the commits.
        let deletes = vec!["entries s0".to_owned(); round % 4]
            .into_iter()
            .chain([format!("delete {session}")]);
        let operations = Racers::connected(&driver, &reaches)?
            .race(&mut driver, &[commits, deletes.collect()])?;
        linearize::judge(&mut driver, &operations, std::slice::from_ref(&session))?;
        // A commit that came too late for the session has raced the delete all the same.
        stakes.0 |=
            operations.iter().any(|it| it.call.is_write() && it.failed_as(ErrorKind::NotFound));
        driver.steps(format!("create {session}\ncommit {session} again\nentries {session}"))?;
        stakes.note(&operations);
    }
    driver.conclude()?;
    stakes.verdict()
}

fn fork(cx: &Context) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = rivals(cx, 2)?;
    let mut driver = cx.driver()?;
    let atomic = cx.can(Capability::AtomicCommit);
    let mut forked = false;
    for round in 1..=cx.run.samples(10, 100) {
        let session = format!("s{round}");
        let value = |n| {
            if atomic && cx.can(Capability::Values) {
                format!("set(ui k {n})")
            } else {
                String::new()
            }
        };
        prepare(&mut driver, &format!("create {session}\ncommit {session} e0 {}", value(0)))?;
        let second = |n| if atomic { format!("e{n}b") } else { String::new() };
        let commit = |n| {
            format!("commit {session} e{n}(parent=e0) {} {}", value(n), second(n))
                .trim_end()
                .to_owned()
        };
        let mut sessions: Vec<_> = (1..=3).map(|n| format!("{session}-f{n}")).collect();
        let scripts = [
            (1..=6).map(commit).collect(),
            sessions.iter().map(|it| format!("fork {session} {it}")).collect(),
        ];
        let operations = Racers::connected(&driver, &reaches)?.race(&mut driver, &scripts)?;
        sessions.push(session);
        linearize::judge(&mut driver, &operations, &sessions)?;
        stakes.note(&operations);
        forked |= operations.iter().any(|it| matches!(it.result, Ok(Reply::Meta(_))));
    }
    driver.conclude()?;
    if !forked {
        return Err(Stop::unexercised("no racing fork was accepted"));
    }
    stakes.verdict()
}

fn fork_target(cx: &Context) -> Verdict {
    let mut stakes = Stakes::default();
    let reaches = rivals(cx, 2)?;
    let mut driver = cx.driver()?;
    prepare(&mut driver, "create a\ncommit a a1 a2\ncreate b\ncommit b b1")?;
    for round in 1..=cx.run.samples(12, 120) {
        let session = format!("s{round}");
        let rival = if round % 2 == 0 { "create" } else { "fork b" };
        let script = |start: &str, writer: usize| {
            vec![format!("{start} {session}"), format!("commit {session} w{writer}(parent=null)")]
        };
        let scripts = [script("fork a", 1), script(rival, 2)];
        prepare(&mut driver, "")?;
        let operations = Racers::connected(&driver, &reaches)?.race(&mut driver, &scripts)?;
        linearize::judge(&mut driver, &operations, &[session])?;
        stakes.note(&operations);
    }
    driver.conclude()?;
    stakes.verdict()
}
