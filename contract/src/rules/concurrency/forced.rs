//! One race in a forced order, and its history in two columns.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::brake::{Brake, Point};
use super::linearize;
use super::race::Operation as Raced;
use crate::harness::{Driver, History, Link, Verdict, outcome};
use crate::layer::{Call, Reply};
use crate::text::shortened;
use crate::{Error, Result};

const POLL: Duration = Duration::from_micros(500);
const COLUMN: usize = 36;
const MOST_POINTS_SHOWN: usize = 5;

/// What one writer does. With no connection yet, it connects first.
pub(super) type Script = Vec<(String, Call)>;

/// What a writer was told.
#[derive(Default)]
struct Writer {
    connected: Option<Result<Reply>>,
    answers: Vec<(String, Call, Result<Reply>)>,
}

impl Writer {
    /// Stops at the first error.
    fn run(link: &mut Link, script: Script) -> Verdict<Self> {
        let connected = (!link.is_connected()).then(|| link.try_connect().map(|()| Reply::Done));
        if let Some(Err(error)) = &connected
            && error.breakdown().is_some()
        {
            return Err(link.failed("connect", error));
        }
        let mut answers: Vec<(String, Call, Result<Reply>)> = Vec::new();
        for (text, call) in script {
            if !link.is_connected() || answers.iter().any(|(.., result)| result.is_err()) {
                break;
            }
            let result = link.call(&text, &call)?;
            if call.is_write() {
                answers.push((text, call, result));
            } else if let Err(error) = result {
                // The flush has failed, so each write before it is in doubt.
                answers.iter_mut().for_each(|(.., result)| *result = Err(Error::io(&error)));
            }
        }
        Ok(Self { connected, answers })
    }

    /// Each step with its outcome.
    fn steps(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let connect = self.connected.iter().map(|result| ("connect", outcome(result)));
        connect.chain(self.answers.iter().map(|(text, _, result)| (text.as_str(), outcome(result))))
    }
}

pub(super) struct Race {
    writers: [Writer; 2],
    /// The first writer's points: up to the one that it was held at, or else all.
    pub points: Vec<Point>,
    pub held_at: Option<usize>,
    second_was_blocked: bool,
}

impl Race {
    pub fn run(
        brake: &Brake,
        [first, second]: [&mut Link; 2],
        [own, other]: [Script; 2],
        position: Option<usize>,
        patience: Duration,
    ) -> Verdict<Self> {
        let (applied, cx) = (brake.apply(first, position), first.cx);
        thread::scope(|scope| {
            let ((first_runs, first_ended), (second_runs, second_ended)) =
                (mpsc::channel::<()>(), mpsc::channel::<()>());
            let first = scope.spawn(move || (Writer::run(first, own), drop(first_runs)).0);
            let mut is_held = false;
            while !is_held && first_ended.try_recv() == Err(mpsc::TryRecvError::Empty) {
                is_held = applied.holds(POLL);
            }
            let second = scope.spawn(move || (Writer::run(second, other), drop(second_runs)).0);
            let second_was_blocked = is_held
                && second_ended.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout);
            let points = applied.points();
            drop(applied);
            let [first, second] = [first, second]
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            let met_an_error = |it: &Writer| it.steps().any(|(_, outcome)| outcome == "io");
            if position.is_none() && first.as_ref().map_or(true, met_an_error) {
                brake.excuse(cx)?;
            }
            let held_at = position.filter(|_| is_held);
            Ok(Self { writers: [first?, second?], points, held_at, second_was_blocked })
        })
    }

    pub fn failed_connect(&self) -> Option<&Error> {
        self.writers.iter().find_map(|it| it.connected.as_ref()?.as_ref().err())
    }

    /// Some order of the two writers must explain what a new connection reads.
    pub fn judge(&self, driver: &mut Driver, sessions: &[String]) -> Verdict {
        self.show(&driver.link.history);
        let mut raced = Vec::new();
        for (writer, racer) in self.writers.iter().zip(1..) {
            let answers = writer.answers.iter().cloned();
            raced.extend(answers.map(|(text, call, result)| Raced {
                racer,
                text,
                call,
                result,
                began: 1,
                ended: 1,
            }));
        }
        driver.link.connect()?;
        linearize::find_an_order(driver, &raced, sessions)
    }

    /// A history in two columns, one for each writer.
    fn show(&self, history: &History) {
        let row =
            |left: &str, right: &str| format!("{:COLUMN$} | {right}", shortened(left, COLUMN - 1));
        let line = |left: &str, right: &str, outcome: &str| {
            history.step(row(left, right).trim_end(), outcome)
        };
        let [first, second] = &self.writers;
        history.note("racing: the first writer is on the left, and the second on the right");
        let Some(held_at) = self.held_at else {
            first.steps().for_each(|(text, outcome)| line(text, "", outcome));
            second.steps().for_each(|(text, outcome)| line("", text, outcome));
            return history.note("race over, reconnected");
        };
        first.steps().take(1).for_each(|(text, _)| line(text, "", "starts"));
        let reached = self.points.iter().enumerate().take(held_at + 1);
        for (position, point) in reached.skip(held_at.saturating_sub(MOST_POINTS_SHOWN)) {
            line(&format!("  {}", point.label), "", if position == held_at { "held" } else { "" });
        }
        if self.second_was_blocked {
            second.steps().take(1).for_each(|(text, _)| line("", text, "waits"));
        } else {
            second.steps().for_each(|(text, outcome)| line("", text, outcome));
        }
        line("  released", "", "");
        first.steps().for_each(|(text, outcome)| line(text, "", outcome));
        if self.second_was_blocked {
            second.steps().for_each(|(text, outcome)| line("", text, outcome));
        }
        history.note("race over, reconnected");
    }
}
