//! What an earlier release is made to store.

use std::sync::Arc;

use crate::engine::{Executor, Start};
use crate::harness::{Answered, Context, Depth, Driver, Scratch, Stop, Verdict};
use crate::layer::Call;
use crate::model::Tolerance;
use crate::rules::every_kind::side_writes;
use crate::rules::{ids, payloads};
use crate::spec::word;
use crate::{Capability, Entry};

/// More than a page of 100 or 256, which is how migrations read.
const MANY_SESSIONS: usize = 300;
/// Enough commits to make a store compact, rotate or take a snapshot.
const LONG_LOG: usize = 130;

#[derive(Clone, Copy)]
pub(super) enum History {
    /// Every operation that the release claims.
    EveryKind,
    /// Short enough to interrupt its migration at each step.
    Small,
    Ids,
    Payloads,
    ManySessions,
}

/// A session with one awkward thing in it, which a release may refuse or get wrong.
struct Awkward {
    session: String,
    payload: String,
}

impl History {
    pub const ALL: [Self; 5] =
        [Self::EveryKind, Self::Small, Self::Ids, Self::Payloads, Self::ManySessions];

    /// The name of its file in a frozen folder.
    pub fn name(self) -> &'static str {
        match self {
            Self::EveryKind => "every-kind",
            Self::Small => "small",
            Self::Ids => "ids",
            Self::Payloads => "payloads",
            Self::ManySessions => "many-sessions",
        }
    }

    /// Has the release write this at the place, and checks that it can read it back itself.
    pub fn write(self, cx: &Context, scratch: Arc<Scratch>) -> Verdict<(Start, Vec<Answered>)> {
        let awkward = kept_by(cx, self.awkward_sessions())?;
        let mut executor = Executor::from(cx.driver_at(cx.transport()?, scratch)?);
        executor.answered = Some(Vec::new());
        executor.run(self.steps(cx))?;
        let mut calls = executor.answered.take().unwrap_or_default();
        for it in &awkward {
            calls.extend(it.write(&mut executor.driver)?);
        }
        executor.run("reconnect; audit; disconnect")?;
        Ok((Start::left_by(executor.driver), calls))
    }

    fn steps(self, cx: &Context) -> String {
        let numbered = |count, step: fn(usize) -> String| (0..count).map(step).collect::<String>();
        let small = format!(
            "create s0; commit s0 b1; create s1; commit s1 e1 e2 {} *300; fork s1 s2; commit s2 f1",
            side_writes(cx, "e1", 1)
        );
        match self {
            Self::Small => small,
            Self::Ids | Self::Payloads => "create s1; commit s1 e1".to_owned(),
            Self::ManySessions => {
                numbered(MANY_SESSIONS, |n| format!("create m{n}; commit m{n} a{n} b{n};"))
            }
            Self::EveryKind => {
                let long = numbered(LONG_LOG, |n| format!("commit long n{n};"));
                let beside = side_writes(cx, "e3", 2);
                format!(
                    "{small}; commit s1 e3(type=tool-call) e4(type=tool-result) {beside}; \
                     commit s1 e5(parent=e2 type=compaction) e6(parent=null type=x-custom) e7(parent=e4); \
                     commit s1 usage(fix input=-1 output=-1 adjustment); commit s1 big *100000; \
                     annotate s1 set(title \"Grüße\") set(tags [1,null]) set(gone 1); annotate s1 unset(gone); \
                     fork s1 branch at=e3; create empty; import imported i1 i2; \
                     create gone; commit gone g1; fork gone orphan; delete gone; \
                     create reused; commit reused old; delete reused; create reused; commit reused new; \
                     create edited; commit edited d1 d2 d3 d4 d5 d6; pop edited; rewind edited d4; \
                     update edited d3; compact edited d2 summary(parent=null type=compaction); \
                     create long; {long} \
                     owner guest; create theirs; commit theirs t1; owner default"
                )
            }
        }
    }

    fn awkward_sessions(self) -> Vec<Awkward> {
        let with_id = |session| Awkward { session, payload: r#"{"text":"plain"}"#.to_owned() };
        let with_payload =
            |(payload, n): (String, usize)| Awkward { session: format!("p{n}"), payload };
        match self {
            Self::Ids => ids::all_alike().map(with_id).collect(),
            Self::Payloads => payloads::all_awkward().zip(0..).map(with_payload).collect(),
            Self::EveryKind | Self::Small | Self::ManySessions => Vec::new(),
        }
    }
}

/// Writes to the old sessions of [`History::EveryKind`], and to new ones. Each round's ids are different.
pub(super) fn more_work(cx: &Context, round: usize) -> String {
    let beside = side_writes(cx, &format!("w{round}"), round);
    format!(
        "commit s1 w{round} {beside}; commit s0 x{round} y{round}; fork long new-fork{round}; \
         create new{round}; commit new{round} z{round}; update long n1; annotate s1 set(round {round})"
    )
}

impl Awkward {
    fn write(&self, driver: &mut Driver) -> Verdict<Vec<Answered>> {
        let (session, shown) = (self.session.clone(), word(&self.session));
        let create = driver
            .can(Capability::Lifecycle)
            .then(|| (format!("create {shown}"), Call::Create { session: session.clone() }));
        // Entry ids differ, so that two sessions that are taken for one show it.
        let id = format!("a{}", driver.known.model.sessions().count());
        let text = format!("commit {shown} {id}(payload={})", self.payload);
        let writes = vec![Entry::new(id, None, "message", &*self.payload).into()];
        let mut calls = Vec::new();
        for (text, call) in
            create.into_iter().chain([(text, Call::Commit { session, writes, expected_seq: None })])
        {
            let reply = driver.call(&text, &call, Tolerance::Strict)?;
            let reply = reply.map_err(|error| driver.link.failed(&text, &call, &error))?;
            calls.push(Answered { owner: driver.link.owner.clone(), call, reply });
        }
        Ok(calls)
    }
}

/// Those that the release stores and reads back, each beside those before it. A half that fails is
/// split again, so a release that refuses few of them is tried only a few times.
fn kept_by(cx: &Context, sessions: Vec<Awkward>) -> Verdict<Vec<Awkward>> {
    let (total, mut kept, mut untried) = (sessions.len(), Vec::new(), vec![sessions]);
    while let Some(mut group) = untried.pop().filter(|group| !group.is_empty()) {
        let mut driver = cx.driver_at(cx.transport()?, cx.fast_scratch(Depth::Deep)?)?;
        let written =
            group.iter().chain(&kept).try_for_each(|it: &Awkward| it.write(&mut driver).map(drop));
        match written.and_then(|()| driver.conclude()) {
            Ok(()) => kept.append(&mut group),
            Err(Stop::Fail(_)) if group.len() > 1 => {
                untried.extend([group.split_off(group.len() / 2), group])
            }
            Err(Stop::Fail(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    if kept.is_empty() && total > 0 {
        Err(Stop::unexercised("the earlier release keeps none of them"))
    } else {
        Ok(kept)
    }
}
