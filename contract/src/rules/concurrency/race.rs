//! Running scripts at once, and recording when each call began and ended.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use crate::harness::{Driver, History, Link, Reach, Verdict, outcome};
use crate::layer::{Call, Reply};
use crate::{Capability, Error, ErrorKind, Result};

/// A call, with its place in real time.
pub(super) struct Operation {
    /// From 1; 0 is the connection that prepared the race.
    pub racer: usize,
    pub text: String,
    pub call: Call,
    pub result: Result<Reply>,
    pub began: u64,
    pub ended: u64,
}

impl Operation {
    pub fn before_the_race(text: &str, call: Call, result: Result<Reply>) -> Self {
        Self { racer: 0, text: text.to_owned(), call, result, began: 0, ended: 0 }
    }

    pub fn precedes(&self, other: &Self) -> bool {
        self.ended < other.began
    }

    pub fn is_acknowledged_commit(&self) -> bool {
        matches!(self.result, Ok(Reply::Committed(_)))
    }

    pub fn failed_as(&self, kind: ErrorKind) -> bool {
        self.result.as_ref().is_err_and(|error| error.kind() == kind)
    }

    pub fn shown(&self) -> String {
        format!("[{}] {}", self.racer, self.text)
    }
}

/// Adds raced operations to a history, in the order that they began.
pub(super) fn show<'a>(history: &History, operations: impl IntoIterator<Item = &'a Operation>) {
    let mut raced: Vec<_> = operations.into_iter().filter(|it| it.racer > 0).collect();
    raced.sort_by_key(|it| it.began);
    history.note("racing; [N] is the connection");
    raced.into_iter().for_each(|it| history.step(&it.shown(), outcome(&it.result)));
    history.note("race over");
}

pub(super) fn in_parallel<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Verdict<T> + Sync,
) -> Verdict<Vec<T>> {
    thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(|| work(input))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// One link to the driver's place for each reach.
pub(super) struct Racers<'c>(Vec<Link<'c>>);

impl<'c> Racers<'c> {
    /// Connecting is part of the race.
    pub fn unconnected(driver: &Driver<'c>, reaches: &[Reach]) -> Self {
        let Link { cx, scratch, history, .. } = &driver.link;
        Self(
            reaches
                .iter()
                .map(|it| Link::new(cx, it.clone(), scratch.clone(), history.branched()))
                .collect(),
        )
    }

    pub fn connected(driver: &Driver<'c>, reaches: &[Reach]) -> Verdict<Self> {
        let mut racers = Self::unconnected(driver, reaches);
        racers.0.iter_mut().try_for_each(Link::connect)?;
        Ok(racers)
    }

    /// Runs one script on each link, and then connects the driver anew. The model learns nothing.
    pub fn race(self, driver: &mut Driver, scripts: &[Vec<String>]) -> Verdict<Vec<Operation>> {
        let mut planned = Vec::new();
        for script in scripts {
            let mut calls = Vec::new();
            for step in script {
                let call = driver.plan(step)?;
                driver.known.touched.note(&call);
                if driver.can(Capability::Lifecycle) || !matches!(call, Call::Create { .. }) {
                    calls.push((step.as_str(), call));
                }
            }
            planned.push(calls);
        }
        let track = Track {
            start: Barrier::new(self.0.len().min(planned.len())),
            clock: AtomicU64::new(1),
        };
        let entrants = (1..).zip(self.0.into_iter().zip(planned));
        let recorded =
            in_parallel(entrants, |(racer, (link, calls))| track.run(racer, link, calls))?;
        driver.link.connect()?;
        Ok(recorded.into_iter().flatten().collect())
    }
}

struct Track {
    start: Barrier,
    clock: AtomicU64,
}

impl Track {
    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::SeqCst)
    }

    fn run(
        &self,
        racer: usize,
        mut link: Link,
        calls: Vec<(&str, Call)>,
    ) -> Verdict<Vec<Operation>> {
        self.start.wait();
        link.history.note(format!("on connection {racer}, racing the others"));
        if !link.is_connected() {
            match link.try_connect() {
                Ok(()) => {}
                Err(error) if error.breakdown().is_some() => {
                    return Err(link.failed("connect", &error));
                }
                // Not being let in loses nothing.
                Err(error) => {
                    let refused =
                        Operation::before_the_race("connect", Call::Disconnect {}, Err(error));
                    return Ok(vec![Operation { racer, ..refused }]);
                }
            }
        }
        let mut operations = Vec::new();
        for (text, call) in calls {
            let began = self.tick();
            let mut result = link.call(text, &call)?;
            if result.is_ok() && call.is_write() && link.cx.can(Capability::Flush) {
                result = link.call("flush", &Call::Flush {})?.map_err(Error::io).and(result);
            }
            let ended = self.tick();
            link.history.step(text, outcome(&result));
            operations.push(Operation { racer, text: text.to_owned(), call, result, began, ended });
        }
        let disconnected = link.call("disconnect", &Call::Disconnect {})?;
        // After a write whose outcome is unknown, a store may be unable to close cleanly.
        let troubled =
            operations.iter().any(|it| it.result.as_ref().is_err_and(|it| !it.kind().is_refusal()));
        match disconnected {
            Err(error) if !troubled => Err(link.failed("disconnect", &error)),
            _ => Ok(operations),
        }
    }
}
