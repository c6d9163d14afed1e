//! Walks the crash points, and decides which states to try at each.

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
};

use fastrand::Rng;

use super::{
    CrashState, Disk, DiskModel, NodeId,
    data::{DataPlan, SECTOR},
    names::NamePlan,
};
use crate::{Event, Recording};

/// The power losses that are tried at every crash point, whatever the budget.
const EXTREMES: [(NamePlan, DataPlan); 6] = [
    (NamePlan::Lost, DataPlan::Lost),
    (NamePlan::Kept, DataPlan::Lost),
    (NamePlan::Lost, DataPlan::Kept),
    (NamePlan::Kept, DataPlan::Zeros),
    (NamePlan::Lost, DataPlan::Zeros),
    (NamePlan::Kept, DataPlan::OldSize),
];

/// After this many duplicates in a row, a crash point has little more to give.
const DRY_SPELL: usize = 1000;

/// Which crashes to enumerate, and how many.
#[derive(Clone, Copy, Debug)]
pub struct Crashes {
    power: Option<DiskModel>,
    seed: u64,
    samples: usize,
    first_point: usize,
}

impl Crashes {
    /// The process dies: after each event, and in the middle of each write.
    pub fn process() -> Self {
        Self { power: None, seed: 0, samples: 8, first_point: 0 }
    }

    /// Power fails: the states of [`process`](Self::process), and those in which unsynced changes
    /// are lost or torn.
    pub fn power(model: DiskModel) -> Self {
        Self { power: Some(model), ..Self::process() }
    }

    /// The disk that loses power, if one does.
    pub fn disk_model(self) -> Option<DiskModel> {
        self.power
    }

    /// The same recording, settings and seed give the same states in the same order. Default: 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The budget: at each crash point, try this many random cuts of the next write and this many
    /// random power losses, beyond the extreme cases that are always tried. Many tries repeat an
    /// earlier state, and are dropped. Default: 8.
    #[must_use]
    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    /// Skips the crash points before `point`, such as those before an injected fault.
    #[must_use]
    pub fn starting_at(self, point: usize) -> Self {
        Self { first_point: point, ..self }
    }
}

/// The iterator of [`Recording::states`]. It drops a state if an earlier one had the same contents
/// *and* came after the same marks: past another mark, more may be expected of the same bytes.
pub struct States {
    disk: Disk,
    crashes: Crashes,
    stage: Stage,
    rng: Rng,
    files_at_risk: Vec<NodeId>,
    /// The contents given since the last mark.
    seen: HashSet<u128>,
    duplicates: usize,
}

enum Stage {
    Whole,
    Extreme(usize),
    Sample(usize),
    Cuts(std::collections::btree_set::IntoIter<usize>),
    Done,
}

impl States {
    pub(crate) fn new(recording: Recording, crashes: Crashes) -> Self {
        Self {
            disk: Disk::at(recording, crashes.power.unwrap_or_default(), crashes.first_point),
            crashes,
            stage: Stage::Whole,
            rng: Rng::with_seed(0),
            files_at_risk: Vec::new(),
            seen: HashSet::new(),
            duplicates: 0,
        }
    }

    /// Goes on at a later crash point, as if it had [started there](Crashes::starting_at), but
    /// without replaying the events so far.
    pub fn skip_to(&mut self, point: usize) {
        if point > self.disk.point() {
            while self.disk.point() < point && self.disk.advance() {}
            self.stage = Stage::Whole;
            self.seen.clear();
        }
    }

    fn candidate(&mut self) -> Option<CrashState> {
        loop {
            match &mut self.stage {
                Stage::Whole => {
                    self.enter_point();
                    return Some(self.disk.process_crash());
                }
                Stage::Extreme(index) => match EXTREMES.get(*index) {
                    Some(&(names, data)) => {
                        *index += 1;
                        return Some(self.disk.power_loss(&self.files_at_risk, names, || data));
                    }
                    None => {
                        self.duplicates = 0;
                        self.stage = Stage::Sample(0);
                    }
                },
                Stage::Sample(taken)
                    if *taken < self.crashes.samples && self.duplicates < DRY_SPELL =>
                {
                    *taken += 1;
                    return Some(self.disk.sampled_power_loss(&self.files_at_risk, &mut self.rng));
                }
                Stage::Sample(_) => self.stage = self.cuts(),
                Stage::Cuts(cuts) => match cuts.next() {
                    Some(kept) => return self.disk.cut_write(kept),
                    None => {
                        if let Some(Event::Mark(_)) = self.disk.next_event() {
                            self.seen.clear();
                        }
                        self.stage = if self.disk.advance() { Stage::Whole } else { Stage::Done };
                    }
                },
                Stage::Done => return None,
            }
        }
    }

    fn enter_point(&mut self) {
        self.rng =
            Rng::with_seed(Rng::with_seed(self.crashes.seed).u64(..) ^ self.disk.point() as u64)
                .fork();
        if self.crashes.power.is_some() {
            self.files_at_risk = self.disk.files_at_risk();
            if self.disk.names_at_risk() || !self.files_at_risk.is_empty() {
                self.stage = Stage::Extreme(0);
                return;
            }
        }
        self.stage = self.cuts();
    }

    /// The lengths at which to cut the next write.
    fn cuts(&mut self) -> Stage {
        let mut cuts = BTreeSet::new();
        if let Some((_, offset, bytes @ [inner @ .., _])) = self.disk.next_write() {
            let len = bytes.len();
            if self.crashes.samples >= inner.len() {
                cuts.extend(1..len);
            } else {
                cuts.extend([1, len / 2, len - 1, (SECTOR - offset % SECTOR) as usize]);
                // A cut between lines leaves text that looks whole, and chance would seldom hit it.
                let is_newline = |byte: &u8| *byte == b'\n';
                let line_ends =
                    [inner.iter().position(is_newline), inner.iter().rposition(is_newline)];
                cuts.extend(line_ends.into_iter().flatten().map(|at| at + 1));
                cuts.extend((0..self.crashes.samples).map(|_| self.rng.usize(1..len)));
                cuts.retain(|cut| *cut < len);
            }
        }
        Stage::Cuts(cuts.into_iter())
    }
}

impl Iterator for States {
    type Item = CrashState;

    fn next(&mut self) -> Option<CrashState> {
        loop {
            let state = self.candidate()?;
            if self.seen.insert(state.content_hash()) {
                self.duplicates = 0;
                return Some(state);
            }
            self.duplicates += 1;
        }
    }
}

impl fmt::Debug for States {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("States")
            .field("crashes", &self.crashes)
            .field("point", &self.disk.point())
            .finish_non_exhaustive()
    }
}
