//! Many races at one place, each on sessions of its own.

use crate::engine::{Act, Executor, Met, Plan, Race, Site, Step, investigate};
use crate::harness::{Context, Stop, Verdict};

pub(super) struct Rounds<'c> {
    pub executor: Executor<'c>,
    /// With a round's steps, a plan that stands alone.
    start: Plan,
    /// Some round had a write of so many clients accepted.
    most_writers: usize,
}

impl<'c> Rounds<'c> {
    pub fn after(cx: &'c Context, site: Site, steps: &str) -> Verdict<Self> {
        let start = Plan::at(site, cx.claims(), steps);
        Ok(Self { executor: Executor::after(cx, &start)?, start, most_writers: 0 })
    }

    pub fn play(&mut self, before: &str, race: Race, after: &str) -> Verdict<&Met> {
        self.play_when_ready(before, || race, after)
    }

    /// `race` is called once the steps `before` it are done.
    pub fn play_when_ready(
        &mut self,
        before: &str,
        race: impl FnOnce() -> Race,
        after: &str,
    ) -> Verdict<&Met> {
        let cx = self.executor.cx();
        self.executor.forget_the_history();
        let mut steps = Step::all(cx.claims(), before);
        let played = self.executor.play(&steps).and_then(|()| {
            let prepared = steps.len();
            steps.push(Act::Race(race()).into());
            steps.extend(Step::all(cx.claims(), after));
            self.executor.play(&steps[prepared..])
        });
        if let Err(stop) = played {
            self.start.steps.extend(steps);
            return Err(investigate(cx, stop, std::slice::from_ref(&self.start)));
        }
        self.most_writers = self.most_writers.max(self.executor.met.writers.len());
        Ok(&self.executor.met)
    }

    /// Reads everything back. The rule had nothing to lose unless so many clients wrote in one round.
    pub fn conclude(mut self, writers: usize) -> Verdict {
        self.executor.play(&Step::closing(self.executor.cx().claims()))?;
        contested(self.most_writers >= writers)
    }
}

pub(super) fn contested(was_contested: bool) -> Verdict {
    if was_contested { Ok(()) } else { Err(Stop::unexercised("no racing commit was accepted")) }
}
