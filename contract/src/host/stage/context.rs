//! What the scenes of one host rule share.

use std::cell::RefCell;
use std::sync::Arc;

use crate::Place;
use crate::harness::{Depth, Run, Scratch, Verdict};
use crate::host::Candidate;

/// One run of one rule on a host.
pub(crate) struct Context<'r> {
    pub run: &'r Run,
    pub candidate: Arc<Candidate>,
    pub(super) rng: RefCell<fastrand::Rng>,
}

impl<'r> Context<'r> {
    pub fn new(run: &'r Run, candidate: Arc<Candidate>) -> Self {
        Self { run, candidate, rng: RefCell::new(run.rng()) }
    }

    pub(super) fn scratch(&self) -> Verdict<Scratch> {
        let (candidate, watch) = (Arc::clone(&self.candidate), Arc::clone(&self.run.watch));
        let destroy = move |place: &Place| candidate.destroy(place, &watch);
        self.candidate.holdings.scratch(self.run, &std::env::temp_dir(), Depth::Shallow, destroy)
    }
}
