//! One rule's use of a site: it plays trials there, and gathers their flaws.

use std::sync::atomic::Ordering;

use super::base::Base;
use super::candidate::{Candidate, Site};
use super::flaw::{Flaw, Found};
use super::greeting::set_up;
use super::habits::Agent;
use super::sandbox::Sandbox;
use super::stage::{Scene, Stage};
use crate::harness::{Run, Stop, Verdict};
use crate::report::SkipReason;

pub(super) struct Trials<'a> {
    pub run: &'a Run,
    pub candidate: &'a Candidate,
    pub agent: &'a Agent,
    pub sandbox: &'a Sandbox,
    /// One for each cause.
    pub found: Vec<Found>,
    site: &'a Site,
    is_broken_by: fn(Flaw) -> bool,
}

impl<'a> Trials<'a> {
    pub fn new(
        run: &'a Run,
        candidate: &'a Candidate,
        site: &'a Site,
        is_broken_by: fn(Flaw) -> bool,
    ) -> Self {
        Self {
            run,
            candidate,
            agent: &candidate.agent,
            sandbox: &site.sandbox,
            found: Vec::new(),
            site,
            is_broken_by,
        }
    }

    /// It is written once for each site.
    pub fn base_as_it_is(&self) -> Verdict<&'a Base> {
        if let Some(base) = self.site.base.get() {
            return Ok(base);
        }
        let base = Base::write(self.agent, self.sandbox, &self.candidate.setting_up);
        self.run.space.look_at(self.sandbox.folder());
        base.map(|base| self.site.base.get_or_init(|| base))
    }

    /// The same, if there is a session to build on.
    pub fn base(&self) -> Verdict<&'a Base> {
        let base = self.base_as_it_is()?;
        let is_replaced = base.found.iter().any(|it| it.flaw == Flaw::SessionReplaced);
        if base.can_be_resumed && !is_replaced { Ok(base) } else { Err(fails_anyway()) }
    }

    /// The sandbox must hold the scene's files.
    pub fn stage(&self, scene: &Scene) -> Verdict<Stage<'a>> {
        Stage::new(self.agent, self.sandbox, scene, self.run)
    }

    /// A stage on a copy of the base.
    pub fn resumed(&self) -> Verdict<Stage<'a>> {
        let base = self.base()?;
        self.sandbox.restore(&base.snapshot)?;
        self.stage(&base.scene)
    }

    /// A stage with no session yet.
    pub fn empty(&self) -> Verdict<Stage<'a>> {
        self.stage(&set_up(&self.agent.program, self.sandbox, self.run.settings.seed)?)
    }

    /// Plays one trial on a copy of the base.
    pub fn play(&mut self, trial: impl FnOnce(&mut Stage<'a>) -> Verdict) -> Verdict {
        let mut stage = self.resumed()?;
        let played = trial(&mut stage);
        self.keep(stage.found);
        played
    }

    pub fn keep(&mut self, found: Vec<Found>) {
        self.run.space.look_at(self.sandbox.folder());
        for new in found {
            let breaks_the_rule = (self.is_broken_by)(new.flaw) && !self.is_there_anyway(&new);
            self.run.has_failed.fetch_or(breaks_the_rule, Ordering::SeqCst);
            if self.found.iter().all(|it| it.cause() != new.cause()) {
                self.found.push(new);
            }
        }
    }

    /// Each further trial might take the whole time limit.
    pub fn met_a_hang(&self) -> bool {
        self.found.iter().any(|it| it.flaw == Flaw::Hangs)
    }

    /// Whether plain turns have this flaw too, so that a trial says nothing new by it.
    pub fn is_there_anyway(&self, found: &Found) -> bool {
        let is_alike = |plain: &Found| {
            plain.flaw == found.flaw || (plain.flaw.is_a_loss() && found.flaw.is_a_loss())
        };
        self.site.base.get().is_some_and(|base| base.found.iter().any(is_alike))
    }
}

pub(super) fn fails_anyway() -> Stop {
    let text = "a plain resume already goes wrong, as host.turn-reply or host.turn-tool shows";
    Stop::NotMeasured(SkipReason::StoreFails.because(text))
}
