//! Running several clients at once, with a clock, and having the checker judge what they were told.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Barrier, mpsc};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use super::state::{Executor, Met};
use crate::engine::breakpoint::{Breakpoint, is_held_before};
use crate::engine::plan::{Demand, Race, Schedule};
use crate::harness::{Link, Stop, Transport, Verdict};
use crate::history::{Event, FaultKind, Outcome, Request, Span, Step, Wrong};
use crate::layer::{Call, Reply};
use crate::model::linearize::{self, TimedCall, Violation};
use crate::model::{Mismatch, Tolerance};
use crate::spec::{Action, word};
use crate::{ErrorKind, Result};

/// Of a longer race, a failure shows only the calls that it concerns.
const MOST_SHOWN: usize = 12;

type Calls = Vec<(String, Call)>;

/// A request of a race, and its answer.
struct Raced {
    step: Step,
    result: Result<Reply>,
}

#[derive(Default)]
struct Clock(AtomicU64);

impl Clock {
    fn time(
        &self,
        client: usize,
        text: &str,
        request: Request,
        ask: impl FnOnce() -> Result<Reply>,
    ) -> Raced {
        let began = self.0.fetch_add(1, Ordering::SeqCst);
        let result = ask();
        Raced::new(
            text,
            request,
            Span { client, began, ended: self.0.fetch_add(1, Ordering::SeqCst) },
            result,
        )
    }

    /// Connects if need be, and makes the calls. Not being let in loses nothing.
    fn run(&self, client: usize, link: &mut Link, calls: &Calls) -> Vec<Raced> {
        let mut raced = Vec::new();
        if !link.is_connected() {
            raced.push(self.time(client, "connect", Request::Connect, || {
                link.try_connect().map(|()| Reply::Done)
            }));
        }
        for (text, call) in calls {
            if link.is_connected() && !raced.last().is_some_and(Raced::has_broken_down) {
                raced.push(
                    self.time(client, text, Request::of(call), || {
                        link.try_acknowledged(text, call)
                    }),
                );
            }
        }
        raced
    }
}

impl Raced {
    fn new(text: &str, request: Request, span: Span, result: Result<Reply>) -> Self {
        let (text, outcome) = (text.to_owned(), Outcome::of(&result));
        Self { step: Step { text, request, outcome, span: Some(span) }, result }
    }

    fn has_broken_down(&self) -> bool {
        self.result.as_ref().is_err_and(|error| error.breakdown().is_some())
    }

    fn span(&self) -> Span {
        // The closing reads follow everything.
        self.step.span.unwrap_or(Span { client: 0, began: u64::MAX, ended: u64::MAX })
    }

    /// A racing write may be refused or fail, but a conditional commit's `conflict` must be true.
    fn timed_call(&self) -> Option<TimedCall> {
        let (call, Span { began, ended, .. }) = (self.step.request.call()?.clone(), self.span());
        let is_conditional = matches!(call, Call::Commit { expected_seq: Some(_), .. });
        let is_a_verdict =
            is_conditional && self.step.outcome == Outcome::Error(ErrorKind::Conflict);
        let may_fail = call.is_write() && !is_a_verdict;
        let tolerance = if may_fail { Tolerance::AnyError } else { Tolerance::Strict };
        Some(TimedCall { call, result: self.result.clone(), tolerance, began, ended })
    }
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl<'c> Executor<'c> {
    pub(super) fn race(&mut self, race: &Race) -> Verdict {
        let mut clients: Vec<Calls> = Vec::new();
        for lines in &race.clients {
            let mut calls = Vec::new();
            for line in lines {
                if let Some(Action::Call(call)) = line.resolve(&mut self.driver)? {
                    self.driver.known.touched.note(&call);
                    calls.push((line.text(), call));
                }
            }
            clients.push(calls);
        }
        self.met = Met::default();
        let mut raced = match race.schedule {
            Schedule::Held { at, wait } => self.held(&clients, race.connects, at, wait)?,
            Schedule::Pipelined => self.pipelined(&clients.concat())?,
            free => self.free(&clients, race.connects, free)?,
        };
        raced.sort_by_key(|it| it.span().began);
        let stores = |call: &Call| call.is_write() && !matches!(call, Call::Create { .. });
        let wrote = |it: &&Raced| it.result.is_ok() && it.step.request.call().is_some_and(stores);
        self.met.writers = raced.iter().filter(wrote).map(|it| it.span().client).collect();
        let is_write = |it: &&Raced| it.step.request.call().is_some_and(Call::is_write);
        let mut writes = raced.iter().filter(is_write);
        self.met.has_missed_a_session =
            writes.any(|it| it.step.outcome == Outcome::Error(ErrorKind::NotFound));
        let must_succeed = |it: &Raced| match race.demand {
            Demand::Linearizable => it.has_broken_down(),
            Demand::EveryConnectSucceeds => {
                it.has_broken_down() || it.step.request.call().is_none()
            }
            Demand::EveryCallSucceeds => true,
        };
        if let Some(at) = raced.iter().position(|it| it.result.is_err() && must_succeed(it)) {
            let Raced { step, result } = raced.remove(at);
            self.show(race, &raced, |_| false);
            return result
                .map(drop)
                .map_err(|it| self.driver.link.history.failed(&step.text, step.request, &it));
        }
        let sessions: BTreeSet<_> =
            clients.iter().flatten().flat_map(|(_, call)| call.sessions()).collect();
        if race.demand != Demand::Linearizable {
            sessions.iter().for_each(|it| self.driver.known.model.forget(it));
            return Ok(());
        }
        self.judge(race, raced, &sessions)
    }

    fn free(
        &mut self,
        clients: &[Calls],
        connects: bool,
        schedule: Schedule,
    ) -> Verdict<Vec<Raced>> {
        let cx = self.cx();
        let transports = match (schedule, cx.transport()?) {
            (Schedule::Threads, transport)
            | (Schedule::Parallel, transport @ Transport::InProcess(_)) => {
                vec![transport; clients.len()]
            }
            _ => cx.several_processes(clients.len())?.into_iter().map(Transport::Process).collect(),
        };
        // A store may keep a session for one connection.
        if self.driver.link.is_connected() {
            self.driver.disconnect()?;
        }
        let Link { scratch, history, .. } = &self.driver.link;
        let link = |transport| Link::new(cx, transport, scratch.clone(), history.branched());
        let mut links: Vec<_> = transports.into_iter().map(link).collect();
        links.iter_mut().filter(|_| !connects).try_for_each(Link::connect)?;
        let (start, clock) = (&Barrier::new(links.len()), &Clock::default());
        let run = |((client, mut link), calls): ((usize, Link), &Calls)| {
            start.wait();
            let raced = clock.run(client, &mut link, calls);
            // After a write whose outcome is unknown, a store may be unable to close cleanly.
            let is_troubled =
                raced.iter().any(|it| it.step.outcome == Outcome::Error(ErrorKind::Io));
            let close = Call::Disconnect {};
            match link.is_connected().then(|| link.try_call("disconnect", &close)) {
                Some(Err(error)) if !is_troubled => Err(link.failed("disconnect", &close, &error)),
                _ => Ok(raced),
            }
        };
        // The last at the barrier leads, and on a busy machine it may end before another wakes.
        let mut racers: Vec<_> = (1..).zip(links).zip(clients).collect();
        let turn = cx.run.free_races.fetch_add(1, Ordering::Relaxed) as usize;
        racers.rotate_left(turn.checked_rem(clients.len()).unwrap_or(0));
        let raced: Verdict<Vec<_>> = thread::scope(|scope| {
            let threads: Vec<_> =
                racers.into_iter().map(|it| scope.spawn(move || run(it))).collect();
            threads.into_iter().map(joined).collect()
        });
        Ok(raced?.into_iter().flatten().collect())
    }

    fn pipelined(&mut self, calls: &Calls) -> Verdict<Vec<Raced>> {
        let plain: Vec<_> = calls.iter().map(|(_, call)| call.clone()).collect();
        let results = self.driver.link.pipeline("requests sent without waiting", &plain)?;
        let raced = |(((text, call), result), client): ((&(String, Call), _), usize)| {
            Raced::new(text, Request::of(call), Span { client, began: 0, ended: 1 }, result)
        };
        Ok(calls.iter().zip(results).zip(1..).map(raced).collect())
    }

    /// The client that can be held. It stays connected from one race to the next.
    pub(super) fn take_the_holdable(&mut self, connected: bool) -> Verdict<(Breakpoint, Link<'c>)> {
        if let Some(holdable) = self.holdable.take() {
            return Ok(holdable);
        }
        let breakpoint = Breakpoint::new(self.cx())?;
        let mut link = breakpoint.link(&self.driver.link)?;
        if connected {
            link.connect().or_else(|stop| breakpoint.excuse(self.cx()).and(Err(stop)))?;
        }
        Ok((breakpoint, link))
    }

    fn held(
        &mut self,
        clients: &[Calls],
        connects: bool,
        at: Option<usize>,
        wait: Duration,
    ) -> Verdict<Vec<Raced>> {
        if !connects {
            self.driver.settle()?;
        }
        let (breakpoint, mut held) = self.take_the_holdable(!connects)?;
        held.history = self.driver.link.history.clone();
        let (applied, clock, none) = (breakpoint.apply(&held, at), &Clock::default(), Calls::new());
        let [own, other] = [0, 1].map(|client| clients.get(client).unwrap_or(&none));
        let ((first_runs, first_ended), (second_runs, second_ended)) =
            (mpsc::channel::<()>(), mpsc::channel::<()>());
        let (link, met) = (&mut self.driver.link, &mut self.met);
        let [first, second] = thread::scope(|scope| {
            let first = scope.spawn(|| (clock.run(1, &mut held, own), drop(first_runs)).0);
            met.was_struck = is_held_before(&first_ended, |limit| applied.holds(limit));
            let second = scope.spawn(|| (clock.run(2, link, other), drop(second_runs)).0);
            met.was_blocked = met.was_struck
                && second_ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            met.points = applied.points();
            drop(applied);
            [first, second].map(joined)
        });
        if at.is_none() && first.iter().any(|it| it.step.outcome == Outcome::Error(ErrorKind::Io)) {
            breakpoint.excuse(self.cx())?;
        }
        self.holdable = (!connects).then_some((breakpoint, held));
        self.driver.link.close();
        Ok(first.into_iter().chain(second).collect())
    }

    fn judge(&mut self, race: &Race, mut raced: Vec<Raced>, sessions: &BTreeSet<&str>) -> Verdict {
        if !self.driver.link.is_connected()
            && let Err(error) = self.driver.link.try_connect()
        {
            self.show(race, &raced, |_| false);
            return Err(self.driver.link.cannot_connect(&error));
        }
        let mut reads: Calls = sessions.iter().flat_map(|id| self.driver.reads_of(id)).collect();
        if self.driver.can(crate::Capability::Listing)
            && !matches!(race.schedule, Schedule::Held { .. })
        {
            reads.push(("list".to_owned(), Call::List {}));
        }
        let count = raced.len();
        for (text, call) in reads {
            let (result, request) = (self.driver.link.call(&text, &call)?, Request::of(&call));
            raced.push(Raced {
                step: Step { text, request, outcome: Outcome::of(&result), span: None },
                result,
            });
        }
        let (positions, operations): (Vec<_>, Vec<_>) =
            raced.iter().enumerate().filter_map(|(at, it)| Some((at, it.timed_call()?))).unzip();
        let (at, mismatch, wrong) =
            match linearize::check(&self.driver.known.model, &operations, raced.len() - count) {
                Ok(model) => {
                    self.driver.known.model = model;
                    self.show(race, &raced[..count], |_| false);
                    return Ok(());
                }
                Err(Violation::Undecided) => {
                    return Err(Stop::unexercised("the race has too many orders to try"));
                }
                Err(Violation::PartOfACommit(at, mismatch)) => {
                    (at, mismatch, Some(Wrong::PartOfACommit))
                }
                Err(Violation::At(at, mismatch)) => {
                    let is_reader = positions[at] < count && !operations[at].call.is_write();
                    (at, mismatch, (!is_reader).then_some(Wrong::NoOrder))
                }
            };
        let Raced { mut step, result } = raced.remove(positions[at]);
        raced.retain(|it| it.step.span.is_some());
        let concerned = rows_at_odds(&mismatch);
        self.show(race, &raced, |call| entry_ids(call).iter().any(|id| concerned.contains(id)));
        if result.is_ok() && matches!(mismatch, Mismatch::Rows { .. }) {
            step.outcome = Outcome::Differs;
        }
        let history = &self.driver.link.history;
        if step.span.is_none() {
            history.note("race over, reconnected");
        }
        history.add(Event::Step(step), true);
        let stop = self.driver.wrong_answer(&result, mismatch);
        Err(match wrong {
            Some(Wrong::PartOfACommit) => {
                stop.because(Wrong::PartOfACommit).explained("A reader saw half a commit.")
            }
            Some(wrong) => stop
                .because(wrong)
                .explained("No order of the racing steps explains this; the closest is shown."),
            None => stop.explained(
                "That read was made during the race, which left the sessions as it should.",
            ),
        })
    }

    /// Adds the requests to the history, in the order that they began.
    fn show(&self, race: &Race, raced: &[Raced], is_concerned: impl Fn(&Call) -> bool) {
        let history = &self.driver.link.history;
        history.fault(
            FaultKind::Race,
            match race.schedule {
                Schedule::Pipelined => "sent without waiting; [N] is the request",
                _ => "racing; [N] is the connection",
            },
        );
        if let Some(point) = self.met.points.last().filter(|_| self.met.was_struck) {
            let second = if self.met.was_blocked { "waits" } else { "runs" };
            history.note(format!("[1] is held before `{}`, while [2] {second}", point.label));
        }
        let is_long = raced.len() > MOST_SHOWN;
        if is_long {
            history.note(format!("of {} calls, only those concerned are shown", raced.len()));
        }
        for Raced { step, .. } in raced {
            history.add(
                Event::Step(step.clone()),
                !is_long || step.request.call().is_some_and(&is_concerned),
            );
        }
    }
}

fn entry_ids(call: &Call) -> Vec<String> {
    let Call::Commit { writes, .. } = call else { return Vec::new() };
    let id = |write: &crate::Write| {
        if let crate::Write::Entry(it) = write { Some(word(&it.id)) } else { None }
    };
    writes.iter().filter_map(id).collect()
}

/// The labels of the first rows that are not where they are due.
fn rows_at_odds(mismatch: &Mismatch) -> Vec<String> {
    let Mismatch::Rows { expected, actual } = mismatch else { return Vec::new() };
    let common =
        expected.iter().zip(actual).take_while(|(due, got)| due.label == got.label).count();
    [expected, actual]
        .into_iter()
        .flat_map(|rows| rows.iter().skip(common).take(4))
        .map(|it| it.label.clone())
        .collect()
}
