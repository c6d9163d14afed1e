//! Setting a stage up for a scene, and closing it afterwards.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, mpsc};

use super::{Context, Stage};
use crate::harness::Verdict;
use crate::history::History;

impl Context<'_> {
    /// Plays a scene with a new instance on an empty place.
    pub fn play(&self, scene: impl FnOnce(&mut Stage) -> Verdict) -> Verdict {
        self.play_capped(None, scene)
    }

    pub fn play_capped(
        &self,
        cap: Option<usize>,
        scene: impl FnOnce(&mut Stage) -> Verdict,
    ) -> Verdict {
        let (sender, events) = mpsc::channel();
        let mut stage = Stage {
            cx: self,
            history: History::default(),
            clock: Arc::default(),
            cap,
            instance: None,
            traps: Vec::new(),
            sender,
            events,
            arrivals: VecDeque::new(),
            running: BTreeSet::new(),
            operations: 0,
            has_caught: false,
            relies_on_recording: false,
            saw_activity: false,
            scratch: self.scratch()?,
        };
        let verdict = stage.start().and_then(|()| scene(&mut stage));
        stage.close(verdict)
    }
}
