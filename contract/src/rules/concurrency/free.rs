//! Races whose order is left to the scheduler.

use super::rounds::{Rounds, contested};
use crate::Capability;
use crate::engine::{Demand, Race, Schedule, Site};
use crate::harness::{Context, Stop, Verdict};
use crate::rules::chat;
use crate::rules::table::Table;

pub(in crate::rules) const RULES: Table = &[
    ("concurrency.threads", |cx| one_session(cx, 4, Schedule::Threads)),
    ("concurrency.processes", |cx| one_session(cx, 8, Schedule::Processes)),
    ("concurrency.own-sessions", |cx| own_sessions(cx, Demand::Linearizable)),
    ("concurrency.own-sessions-succeed", |cx| own_sessions(cx, Demand::EveryCallSucceeds)),
    ("concurrency.create", create),
    ("concurrency.conditional", conditional),
    ("concurrency.delete", delete),
    ("concurrency.fork", fork),
    ("concurrency.fork-target", fork_target),
];

/// A race of so many clients, which count from 1.
fn race(cx: &Context, clients: usize, schedule: Schedule, steps: impl Fn(usize) -> String) -> Race {
    Race::new(cx.claims(), &Vec::from_iter((1..=clients).map(steps)), schedule)
}

/// Commits of two entries each, under a parent that is certain to be there.
fn commits(session: &str, parent: &str, writer: usize, count: usize, after_each: &str) -> String {
    let commit = |n| {
        format!("commit {session} w{writer}-{n}a(parent={parent}) w{writer}-{n}b; {after_each};")
    };
    (1..=count).map(commit).collect()
}

fn one_session(cx: &Context, clients: usize, schedule: Schedule) -> Verdict {
    let mut has_written = false;
    // Every other writer also reads, so that reads fall among the others' commits.
    let steps =
        |writer| commits("s1", "e0", writer, 12, if writer % 2 == 1 { "entries s1" } else { "" });
    for _ in 0..cx.run.samples(2, 20) {
        let mut round = Rounds::after(cx, Site::Disk, "connect")?;
        has_written |= !round
            .play("create s1; commit s1 e0", race(cx, clients, schedule, steps), "")?
            .writers
            .is_empty();
    }
    contested(has_written)
}

fn own_sessions(cx: &Context, demand: Demand) -> Verdict {
    let mut has_written = false;
    for round in 0..cx.run.samples(3, 30) {
        let is_chat = round % 3 == 2 && chat::is_worth_sending(cx);
        let steps = |writer| {
            let session = format!("s{writer}");
            let work = match is_chat {
                true => chat::conversation(&session, &format!("w{writer}-")),
                false => commits(&session, "null", writer, 5, ""),
            };
            format!("create {session}; {work}")
        };
        let race = Race { connects: true, demand, ..race(cx, 8, Schedule::Processes, steps) };
        has_written |= !Rounds::after(cx, Site::Disk, "")?.play("", race, "")?.writers.is_empty();
    }
    contested(has_written)
}

fn create(cx: &Context) -> Verdict {
    let mut rounds = Rounds::after(cx, Site::Disk, "connect; create s0; commit s0 e0")?;
    for round in 1..=cx.run.samples(12, 120) {
        let steps = |writer| format!("create s{round}; commit s{round} w{writer}(parent=null)");
        rounds.play("", race(cx, 4, Schedule::Parallel, steps), "")?;
    }
    rounds.conclude(1)
}

fn conditional(cx: &Context) -> Verdict {
    let mut rounds = Rounds::after(cx, Site::Disk, "connect")?;
    for round in 1..=cx.run.samples(12, 120) {
        let steps = |writer| format!("commit s{round} if-unchanged w{writer}");
        let before = format!("create s{round}; commit s{round} e0; commit s{round}");
        rounds.play(&before, race(cx, 4, Schedule::Parallel, steps), "")?;
    }
    rounds.conclude(1)
}

fn delete(cx: &Context) -> Verdict {
    let (mut rounds, mut has_raced) = (Rounds::after(cx, Site::Disk, "connect")?, false);
    for round in 1..=cx.run.samples(16, 160) {
        let session = format!("s{round}");
        let commits: String =
            (1..=4).map(|n| format!("commit {session} e{n}(parent=null);")).collect();
        // Reads of another session shift the delete along the commits.
        let deletes = format!("{} delete {session}", "entries s0;".repeat(round % 4));
        let race = Race::new(cx.claims(), &[commits, deletes], Schedule::Parallel);
        let again = format!("create {session}; commit {session} again; entries {session}");
        let met = rounds.play(&format!("create {session}; commit {session} e0"), race, &again)?;
        // A commit that came too late for the session has raced the delete all the same.
        has_raced |= met.writers.contains(&1) || met.has_missed_a_session;
    }
    rounds.conclude(0).and_then(|()| contested(has_raced))
}

fn fork(cx: &Context) -> Verdict {
    let (mut rounds, mut has_forked) = (Rounds::after(cx, Site::Disk, "connect")?, false);
    let atomic = cx.can(Capability::AtomicCommit);
    let value = |n| {
        if atomic && cx.can(Capability::Values) { format!("set(ui k {n})") } else { String::new() }
    };
    let second = |n| if atomic { format!("e{n}b") } else { String::new() };
    for round in 1..=cx.run.samples(10, 100) {
        let commits =
            (1..=6).map(|n| format!("commit s{round} e{n}(parent=e0) {} {};", value(n), second(n)));
        let forks = (1..=3).map(|n| format!("fork s{round} s{round}-f{n};"));
        let race = Race::new(
            cx.claims(),
            &[String::from_iter(commits), String::from_iter(forks)],
            Schedule::Parallel,
        );
        let met =
            rounds.play(&format!("create s{round}; commit s{round} e0 {}", value(0)), race, "")?;
        has_forked |= met.writers.contains(&2);
    }
    let concluded = rounds.conclude(2 * usize::from(has_forked));
    concluded.and_then(|()| {
        has_forked.then_some(()).ok_or_else(|| Stop::unexercised("no racing fork was accepted"))
    })
}

fn fork_target(cx: &Context) -> Verdict {
    let mut rounds =
        Rounds::after(cx, Site::Disk, "connect; create a; commit a a1 a2; create b; commit b b1")?;
    for round in 1..=cx.run.samples(12, 120) {
        let starts = ["fork a", if round % 2 == 0 { "create" } else { "fork b" }];
        let steps = |writer: usize| {
            format!("{} s{round}; commit s{round} w{writer}(parent=null)", starts[writer - 1])
        };
        rounds.play("", race(cx, 2, Schedule::Parallel, steps), "")?;
    }
    rounds.conclude(1)
}
