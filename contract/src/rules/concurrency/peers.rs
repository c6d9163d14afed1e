//! A writer that stays connected while another process works, waits or dies.

use std::time::Duration;

use sessionproof_faults::CallKind;

use super::rounds::Rounds;
use crate::Capability;
use crate::engine::{
    Executor, Fault, Line, Plan, Race, Reach, Schedule, Site, Step, check, investigate,
    recording_of, spread,
};
use crate::harness::{Context, Depth, Stop, Verdict};
use crate::report::SkipReason;
use crate::rules::crash::Crash;
use crate::rules::operations::{self, Sessions};
use crate::rules::table::Table;
use crate::text::counted;

pub(in crate::rules) const RULES: Table = &[
    ("concurrency.peer-edits", peer_edits),
    ("concurrency.peer-killed", peer_killed),
    ("concurrency.power", power),
];

/// Enough to make a store compact, rotate or take a snapshot.
const MANY_COMMITS: usize = 260;

/// What the writer that stayed does next. A store may refuse a write while another has the session.
fn going_on(reads_first: bool) -> String {
    format!(
        "{}; commit s1 stayed(parent=null) -> any; flush; audit",
        if reads_first { "audit" } else { "" }
    )
}

fn peer_edits(cx: &Context) -> Verdict {
    let sessions = Sessions::of_trial(1);
    let writes = operations::claimed(cx).into_iter().filter(|it| it.is_write && it.stands_alone());
    let mut edits: Vec<_> = writes.map(|it| it.text(&sessions, "w") + " -> any").collect();
    // What takes the session's place is just as large.
    edits.extend(cx.can(Capability::Delete).then(|| {
        "delete s1 -> any; create s1 -> any; commit s1 f1(parent=null) f2 f3 -> any".to_owned()
    }));
    edits.extend(cx.can(Capability::Pop).then(|| "pop s1 -> any; commit s1 f3 -> any".to_owned()));
    edits.push(
        (1..=cx.run.samples(MANY_COMMITS, 1_100))
            .map(|n| format!("commit s1 n{n} -> any;"))
            .collect(),
    );
    for (edit, reads_first) in edits.iter().flat_map(|edit| [(edit, true), (edit, false)]) {
        let (before, after) = (sessions.preparation(cx, false), going_on(reads_first));
        let steps = format!(
            "connect; {before}; audit; peer; {edit}; own; {after}; peer; audit; reconnect; audit"
        );
        check(cx, &Plan::at(Site::Fast(Depth::Shallow), cx.claims(), &steps))?;
    }
    cx.run.remark(counted(edits.len(), "edit"));
    Ok(())
}

fn peer_killed(cx: &Context) -> Verdict {
    let before = "connect; create s1; commit s1 e1 e2 *300; disconnect; record; connect; commit s1 e3; flush; \
                  peer; audit; commit s1 e4 -> any; own";
    let commit = "commit s1 e5 e6 -> any *700";
    let doomed = if cx.can(Capability::Flush) {
        format!("{commit}; record; flush")
    } else {
        format!("record; {commit}")
    };
    let plan = Plan::at(Site::Recorded, cx.claims(), &format!("{before}; {doomed}"));
    let recorded = recording_of(cx, &plan)?;
    let calls: Vec<_> = recorded.recording.calls().collect();
    let writes = (0..calls.len())
        .filter(|at| calls[*at].kind() == CallKind::Write && calls[*at].bytes().len() > 1);
    // Each kill costs the start of a process.
    let torn = spread(writes.collect(), cx.run.budget(2, 20))
        .flat_map(|at| [(at, true, false), (at, true, true)]);
    let whole =
        spread((1..calls.len()).collect(), cx.run.budget(2, 40)).map(|at| (at, false, at % 2 == 0));
    let mut kills = 0;
    for (spared, torn, reads_first) in torn.chain(whole).take(cx.run.samples(6, 200)) {
        let mut plan = plan.with_fault(plan.steps.len() - 1, Fault::KillAtCall { spared, torn });
        let after = format!("peer; {}; reconnect; commit s1 next; audit", going_on(reads_first));
        plan.steps.extend(Step::all(cx.claims(), &after));
        let executor = Executor::after(cx, &plan).map_err(|stop| investigate(cx, stop, &[plan]))?;
        kills += usize::from(executor.met.was_struck);
    }
    if kills == 0 {
        return Err(Stop::unexercised(
            "a commit makes no two file calls between which it could be killed",
        ));
    }
    cx.run.remark(counted(kills, "kill"));
    Ok(())
}

fn power(cx: &Context) -> Verdict {
    let is_apart = cx.can(Capability::SingleWriterSessions) || cx.can(Capability::Flush);
    let rival = format!("commit {} w1(parent=null)", if is_apart { "s0" } else { "s1" });
    let setup = "create s0; commit s0 b1; create s1; commit s1 e1";
    let mut dry_run = Rounds::after(
        cx,
        Site::Fast(Depth::Shallow),
        &format!("connect; {setup}; reconnect; commit s1 e2"),
    )?;
    let alone =
        Race::new(cx.claims(), &[&rival], Schedule::Held { at: None, wait: Duration::ZERO });
    let points = &dry_run.play("", alone, "")?.points;
    let at = points.iter().rposition(|it| it.may_write || it.is_sync).map_or(0, |last| last + 1);
    let Some(rival) = Line::claimed(cx.claims(), &rival).filter(|_| at < points.len()) else {
        let reason =
            "a commit makes no call after its last change, so it cannot be held with its lock";
        return Err(Stop::NotMeasured(SkipReason::OutOfReach.because(reason)));
    };
    drop(dry_run);
    let mut plan =
        Plan::recorded(cx.claims(), setup, "commit s1 e2; commit s1 e3(parent=null) *700");
    plan.steps.pop();
    let mut plan = plan.with_fault(plan.steps.len() - 1, Fault::Contention { rival, at });
    plan.steps.extend(Step::all(cx.claims(), "commit s1 e4; flush"));
    plan.sampling = Crash::Power.sampling(cx, Crash::Power.share(cx), Reach::Every);
    check(cx, &plan)?;
    Crash::Power.passed(cx, "");
    Ok(())
}
