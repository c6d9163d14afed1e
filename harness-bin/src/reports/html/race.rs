//! Where the calls of a race go in its picture: a lane for each client, with time running rightwards.

use std::collections::{BTreeMap, BTreeSet};

use sessionproof::report::Happening;

/// A call, from its request to its answer. Its place and width are percentages of the lane.
pub struct Bar<'a> {
    pub step: &'a Happening,
    pub x: f64,
    pub width: f64,
}

/// Each client's calls; none if the history has no race.
pub fn lanes(history: &[Happening]) -> BTreeMap<usize, Vec<Bar<'_>>> {
    let raced = || history.iter().filter_map(|step| Some((step, step.race?)));
    // A history may leave calls out, so only the order of the ticks counts.
    let ticks: BTreeSet<_> = raced().flat_map(|(_, it)| [it.began, it.ended]).collect();
    let x = |tick| ticks.range(..tick).count() as f64 * 100.0 / (ticks.len().max(2) - 1) as f64;
    let mut lanes = BTreeMap::<_, Vec<_>>::new();
    for (step, race) in raced() {
        let bar = Bar { step, x: x(race.began), width: x(race.ended) - x(race.began) };
        lanes.entry(race.client).or_default().push(bar);
    }
    lanes
}
