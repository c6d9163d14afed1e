//! What a power loss can make of one file's unsynced writes and truncates.
//!
//! The kernel writes back whole sectors from its cache, and the size apart from them. So each
//! sector is as it was at some moment since the last sync, and so is the size. A later write to a
//! sector never survives without the earlier ones.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Content, DataChange, Fate};

pub(super) const SECTOR: u64 = 512;

struct Step {
    event: usize,
    change: DataChange,
    len_before: u64,
    len_after: u64,
}

/// A file's changes since its last sync. A *moment* is a number of these steps.
#[derive(Default)]
pub(super) struct UnsyncedData {
    steps: Vec<Step>,
    /// The earliest moment that synchronous writes leave possible, for the size and for sectors.
    size_floor: usize,
    sector_floors: BTreeMap<u64, usize>,
}

#[derive(Clone, Copy)]
pub(super) enum DataPlan {
    Lost,
    Kept,
    /// The size is new, and no data is.
    Zeros,
    Sampled(u64),
}

enum Sectors {
    AllAt(usize),
    /// Each sector is new with this chance, and otherwise as it was at `otherwise`, or at any moment.
    Scattered {
        seed: u64,
        chance: f32,
        otherwise: Option<usize>,
    },
    /// All are new but this run, which is as it was at `moment`.
    Gap {
        first: u64,
        last: u64,
        moment: usize,
    },
}

impl UnsyncedData {
    pub fn push(&mut self, event: usize, change: DataChange, len_before: u64, len_after: u64) {
        if let DataChange::Write { offset, bytes, synced: true } = &change {
            self.size_floor = self.steps.len() + 1;
            for sector in sectors(*offset, bytes) {
                self.sector_floors.insert(sector, self.size_floor);
            }
        }
        self.steps.push(Step { event, change, len_before, len_after });
    }

    /// Turns the synced `content` into what is found after the power loss.
    pub fn apply(
        &self,
        plan: DataPlan,
        content: &mut Content,
        mut report: impl FnMut(usize, Fate),
    ) {
        let (size_moment, len, chosen) = self.choose(plan);
        let shrinks = |&index: &usize| self.steps[index].len_after < self.steps[index].len_before;
        // Data written after a lost truncate went to blocks that the old file does not point to.
        let reachable = (size_moment..self.steps.len()).find(shrinks).unwrap_or(self.steps.len());
        let last_kept_cut = (0..size_moment).rfind(shrinks);
        for (index, step) in self.steps.iter().enumerate() {
            let (offset, bytes, synced) = match &step.change {
                DataChange::Resize(to) if index < size_moment => {
                    content.resize(*to);
                    report(step.event, Fate::Kept);
                    continue;
                }
                DataChange::Write { offset, bytes, synced } if index < reachable => {
                    (*offset, bytes, *synced)
                }
                _ => {
                    report(step.event, Fate::Lost);
                    continue;
                }
            };
            // A kept truncate that follows decides for itself how much of this write is left.
            let cut_later = last_kept_cut.is_some_and(|cut| index < cut);
            let end = (offset + bytes.len() as u64).min(if cut_later { u64::MAX } else { len });
            let mut kept = 0;
            for sector in sectors(offset, bytes) {
                let (from, to) = (offset.max(sector * SECTOR), end.min((sector + 1) * SECTOR));
                let floor = self.sector_floors.get(&sector).copied().unwrap_or(0);
                if from < to && index < chosen.moment(sector, self.steps.len()).max(floor) {
                    content.write(from, &bytes[(from - offset) as usize..(to - offset) as usize]);
                    kept += (to - from) as usize;
                }
            }
            let fate = match kept {
                _ if synced => continue,
                0 if step.len_before <= offset && offset < len && !cut_later => Fate::Zeroed,
                0 => Fate::Lost,
                _ if kept == bytes.len() => Fate::Kept,
                _ => Fate::Torn { kept },
            };
            report(step.event, fate);
        }
        content.resize(len);
    }

    /// Picks the moment of the size, the size itself, and the moment of each sector.
    fn choose(&self, plan: DataPlan) -> (usize, u64, Sectors) {
        let now = self.steps.len();
        let whole = |moment: usize, sectors| {
            let moment = moment.max(self.size_floor);
            let len = self
                .steps
                .get(moment)
                .map_or(self.steps[now - 1].len_after, |step| step.len_before);
            (moment, len, sectors)
        };
        let mut rng = match plan {
            DataPlan::Lost => return whole(0, Sectors::AllAt(0)),
            DataPlan::Kept => return whole(now, Sectors::AllAt(now)),
            DataPlan::Zeros => return whole(now, Sectors::AllAt(0)),
            DataPlan::Sampled(seed) => Rng::with_seed(seed),
        };
        let moment = rng.usize(0..=now);
        let sectors = match (rng.u8(0..8), &self.steps[rng.usize(0..now)].change) {
            (0, _) => Sectors::AllAt(moment),
            (1 | 2, DataChange::Write { offset, bytes, .. }) => {
                let mut run = sectors(*offset, bytes);
                if rng.bool() {
                    let one = rng.u64(run);
                    run = one..one + 1;
                }
                Sectors::Gap { first: run.start, last: run.end - 1, moment: rng.usize(0..now) }
            }
            _ => Sectors::Scattered {
                seed: rng.u64(..),
                chance: [0.1, 0.5, 0.5, 0.9][rng.usize(0..4)],
                otherwise: [None, Some(0), Some(moment)][rng.usize(0..3)],
            },
        };
        let (moment, mut len, sectors) = whole(if rng.bool() { now } else { moment }, sectors);
        // A long append grows the file in stages.
        if moment > self.size_floor && rng.u8(0..4) == 0 {
            let step = &self.steps[moment - 1];
            let stages = step.len_before / SECTOR + 1..len.div_ceil(SECTOR);
            if matches!(step.change, DataChange::Write { .. }) && !stages.is_empty() {
                len = rng.u64(stages) * SECTOR;
            }
        }
        (moment, len, sectors)
    }
}

impl Sectors {
    fn moment(&self, sector: u64, now: usize) -> usize {
        match *self {
            Self::AllAt(moment) => moment,
            Self::Gap { first, last, moment } if (first..=last).contains(&sector) => moment,
            Self::Gap { .. } => now,
            Self::Scattered { seed, chance, otherwise } => {
                let mut rng = Rng::with_seed(seed ^ sector.wrapping_mul(0x9e37_79b9_7f4a_7c15));
                if rng.f32() < chance {
                    now
                } else {
                    otherwise.unwrap_or_else(|| rng.usize(0..now))
                }
            }
        }
    }
}

fn sectors(offset: u64, bytes: &[u8]) -> std::ops::Range<u64> {
    offset / SECTOR..(offset + bytes.len() as u64).div_ceil(SECTOR)
}
