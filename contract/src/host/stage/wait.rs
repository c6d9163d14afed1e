//! Waiting for what the host does, in bounded time.

use std::time::Duration;

use super::Stage;
use super::mailbox::{Arrival, Event};
use super::outline::outline;
use crate::Error;
use crate::cleanup::halt_if_interrupted;
use crate::harness::Verdict;
use crate::history::{Outcome, Request};
use crate::machine::Stopwatch;
use crate::store::Breakdown;

const TICK: Duration = Duration::from_millis(25);
/// Ends the wait for a host that never rests.
const MOST_TICKS: u32 = 400;

/// How many ticks in a row a host may be idle before a rule stops waiting. A rule gives a correct
/// host the same verdict either way.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// For what a correct host does not do.
    Brief = 10,
    /// For what most hosts do at once, and a correct one need not do.
    Long = 80,
}

impl Stage<'_> {
    /// Waits for what a correct host must do. `awaited` completes "the harness waited for …".
    pub fn wait(&mut self, awaited: &str, done: impl Fn(&Self) -> bool) -> Verdict {
        let (started, limit) = (Stopwatch::start(), self.cx.run.settings.timeout);
        while !done(self) {
            if !self.take_event(limit.saturating_sub(started.elapsed()))
                || started.elapsed() > limit * 2
            {
                let cause = format!("the host hangs: the harness waited {limit:?} for {awaited}");
                let adapter =
                    self.instance.as_ref().and_then(|instance| instance.lease.adapter.as_ref());
                let cause =
                    adapter.map_or(cause.clone(), |it| it.give_up(&cause).message().to_owned());
                return Err(self.history.broke_down(
                    "wait",
                    Request::Other,
                    &Error::broken(Breakdown::TimedOut, cause),
                ));
            }
        }
        Ok(())
    }

    /// Waits for what may never happen, and tells whether it did.
    pub fn wait_a_while(&mut self, patience: Patience, done: impl Fn(&Self) -> bool) -> bool {
        let mut idle = 0;
        for _ in 0..MOST_TICKS {
            let tick = Stopwatch::start();
            while !done(self) && tick.elapsed() < TICK {
                self.take_event(TICK.saturating_sub(tick.elapsed()));
            }
            idle = if self.is_busy() { 0 } else { idle + 1 };
            if done(self) || idle == patience as u32 {
                break;
            }
        }
        done(self)
    }

    /// Tells whether an event came within the limit.
    fn take_event(&mut self, limit: Duration) -> bool {
        let event = Stopwatch::start().receive(&self.events, limit);
        halt_if_interrupted();
        match event {
            Some(Event::Arrived(arrival)) => {
                let text = match &arrival {
                    Arrival::Model(call) => {
                        let last =
                            call.asked.messages.last().map_or("no message".to_owned(), outline);
                        format!("model, after {last}")
                    }
                    Arrival::Tool(run) => format!("tool {}", run.asked.id),
                };
                self.history.step(&text, Outcome::Received);
                self.arrivals.push_back(arrival);
            }
            Some(Event::Ended(number)) => drop(self.running.remove(&number)),
            Some(Event::Caught) if self.has_caught || self.traps.is_empty() => {}
            Some(Event::Caught) => {
                self.history.note("a write is caught");
                self.has_caught = true;
            }
            None => return false,
        }
        true
    }

    fn is_busy(&self) -> bool {
        let recorder = self
            .instance
            .as_ref()
            .and_then(|instance| instance.lease.adapter.as_ref()?.recorder.as_ref());
        recorder.is_some_and(|recorder| crate::machine::is_busy(recorder.pid()))
    }
}
