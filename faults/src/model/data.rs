//! What a power loss can make of one file's unsynced writes and truncates.
//!
//! The kernel writes back whole sectors from its cache, and the size apart from them. So each
//! sector is as it was at some moment since the last sync, and so is the size. A later write to a
//! sector never survives without the earlier ones.

use std::{collections::BTreeMap, ops::Range};

use fastrand::Rng;

use super::{Content, DataChange, Fate, PAGE};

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
    /// The earliest moment that syncs of a range leave possible, for the size and for sectors.
    size_floor: usize,
    sector_floors: BTreeMap<u64, usize>,
    /// The least size at `size_floor`.
    least_len: u64,
}

#[derive(Clone, Copy)]
pub(super) enum DataPlan {
    Lost,
    Kept,
    /// The size is new, and no data is.
    Zeros,
    /// The data is new, and the size is not.
    OldSize,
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
        self.steps.push(Step { event, change, len_before, len_after });
    }

    pub fn holds(&self, event: usize) -> bool {
        self.steps.first().is_some_and(|oldest| oldest.event <= event)
    }

    /// The pages that wait to be written.
    pub fn dirty_pages(&self) -> impl Iterator<Item = u64> {
        self.steps.iter().flat_map(|step| units(step.change.range(), PAGE))
    }

    pub fn lies_within(&self, range: &Range<u64>) -> bool {
        let mut written = self.steps.iter().map(|step| step.change.range());
        written.all(|it| it.is_empty() || (range.start <= it.start && it.end <= range.end))
    }

    /// Makes a range durable, with the truncates so far and as much of the size as the range needs.
    pub fn sync_range(&mut self, range: &Range<u64>) {
        let now = self.steps.len();
        for written in self.steps.iter().map(|step| step.change.range()) {
            let overlap = written.start.max(range.start)..written.end.min(range.end);
            self.sector_floors.extend(units(overlap, SECTOR).map(|sector| (sector, now)));
        }
        let resized = self.steps.iter().rposition(|it| matches!(it.change, DataChange::Resize(_)));
        let since_resize = resized.map_or(0, |index| index + 1);
        let earlier_need = if self.size_floor > since_resize { self.least_len } else { 0 };
        self.least_len = earlier_need.max(range.end.min(self.len_at(now)));
        let is_long_enough = |moment: &usize| self.len_at(*moment) >= self.least_len;
        self.size_floor = (since_resize..now).find(is_long_enough).unwrap_or(now);
    }

    fn len_at(&self, moment: usize) -> u64 {
        let last = &self.steps[self.steps.len() - 1];
        self.steps.get(moment).map_or(last.len_after, |step| step.len_before)
    }

    /// Turns the synced `content` into what is found after the power loss.
    pub fn apply(
        &self,
        plan: DataPlan,
        content: &mut Content,
        mut report: impl FnMut(usize, Fate),
    ) {
        let (size_moment, len, chosen) = self.choose(plan);
        let floor = |sector: u64| self.sector_floors.get(&sector).copied().unwrap_or(0);
        // Writes the sectors that reached the disk after this step, and counts their bytes.
        let land = |content: &mut Content, index: usize, offset: u64, bytes: &[u8], limit: u64| {
            let end = limit.min(offset + bytes.len() as u64);
            let mut kept = 0;
            if matches!(chosen, Sectors::AllAt(moment) if index < moment) && offset < end {
                kept = (end - offset) as usize;
                content.write(offset, &bytes[..kept]);
                return kept;
            }
            for sector in units(offset..end, SECTOR) {
                if index < chosen.moment(sector, self.steps.len()).max(floor(sector)) {
                    let (from, to) = (offset.max(sector * SECTOR), end.min((sector + 1) * SECTOR));
                    content.write(from, &bytes[(from - offset) as usize..(to - offset) as usize]);
                    kept += (to - from) as usize;
                }
            }
            kept
        };
        let shrinks = |&index: &usize| self.steps[index].len_after < self.steps[index].len_before;
        let last_kept_cut = (0..size_moment).rfind(shrinks);
        // Past the block of a lost truncate, data goes to blocks that the old file does not have.
        let mut reachable = len;
        for (index, step) in self.steps.iter().enumerate() {
            let fate = match &step.change {
                DataChange::Resize(to) if index < size_moment => {
                    content.resize(*to);
                    Fate::Kept
                }
                // The kernel zeroes the rest of the last block, which can reach the disk first.
                DataChange::Resize(to) if shrinks(&index) => {
                    reachable = reachable.min(to.next_multiple_of(PAGE));
                    let zeros = vec![0; (to.next_multiple_of(PAGE) - to) as usize];
                    let zeroed = land(content, index, *to, &zeros, reachable);
                    if zeroed > 0 { Fate::HalfTruncated } else { Fate::Lost }
                }
                DataChange::Resize(_) => Fate::Lost,
                DataChange::Write { offset, bytes, .. } => {
                    // A kept truncate that follows decides how much of this write is left.
                    let cut_later = last_kept_cut.is_some_and(|cut| index < cut);
                    let limit = if cut_later { u64::MAX } else { reachable };
                    let extends = (step.len_before..reachable).contains(offset) && !cut_later;
                    match land(content, index, *offset, bytes, limit) {
                        _ if units(step.change.range(), SECTOR).all(|it| index < floor(it)) => {
                            continue;
                        }
                        0 if extends => Fate::Zeroed,
                        0 => Fate::Lost,
                        kept if kept == bytes.len() => Fate::Kept,
                        kept => Fate::Torn { kept },
                    }
                }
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
            (moment, self.len_at(moment), sectors)
        };
        let mut rng = match plan {
            DataPlan::Lost => return whole(0, Sectors::AllAt(0)),
            DataPlan::Kept => return whole(now, Sectors::AllAt(now)),
            DataPlan::Zeros => return whole(now, Sectors::AllAt(0)),
            DataPlan::OldSize => return whole(0, Sectors::AllAt(now)),
            DataPlan::Sampled(seed) => Rng::with_seed(seed),
        };
        let moment = rng.usize(0..=now);
        let sectors = match (rng.u8(0..8), &self.steps[rng.usize(0..now)].change) {
            (0, _) => Sectors::AllAt(moment),
            (1 | 2, write @ DataChange::Write { .. }) => {
                let mut run = units(write.range(), SECTOR);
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
        if moment > 0 && rng.u8(0..4) == 0 {
            let step = &self.steps[moment - 1];
            let least = if moment == self.size_floor { self.least_len } else { 0 };
            let stages = least.max(step.len_before + 1).div_ceil(SECTOR)..len.div_ceil(SECTOR);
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

/// The numbers of the sectors or pages that hold these bytes.
pub(super) fn units(bytes: Range<u64>, unit: u64) -> Range<u64> {
    if bytes.is_empty() { 0..0 } else { bytes.start / unit..bytes.end.div_ceil(unit) }
}
