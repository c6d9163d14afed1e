//! Judging a small race, by looking for an order of its writes that the model accepts.

use super::race::{Operation, show};
use crate::Result;
use crate::harness::{Driver, Verdict};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Model, Tolerance};

type Read = (String, Call, Result<Reply>);

/// Reads the sessions, and leaves the driver's model in a state that explains them.
pub(super) fn judge(driver: &mut Driver, operations: &[Operation], sessions: &[String]) -> Verdict {
    show(&driver.link.history, operations.iter().filter(|it| it.call.is_write()));
    find_an_order(driver, operations, sessions)
}

/// As [`judge`], for a race that the history already shows.
pub(super) fn find_an_order(
    driver: &mut Driver,
    operations: &[Operation],
    sessions: &[String],
) -> Verdict {
    let mut reads = Vec::new();
    for (text, call) in sessions.iter().flat_map(|id| driver.reads_of(id)).collect::<Vec<_>>() {
        let result = driver.link.call(&text, &call)?;
        reads.push((text, call, result));
    }
    let writes: Vec<_> = operations.iter().filter(|it| it.call.is_write()).collect();
    let mut search = Search { reads: &reads, closest: None };
    if let Some(model) = search.from(&driver.known.model, &writes) {
        driver.known.model = model;
        return Ok(());
    }
    Err(match search.closest {
        Some((at, mismatch)) => (driver.mismatched(&reads[at].0, &reads[at].2, mismatch))
            .explained("No order of the racing steps explains what was read; this is the closest."),
        None => driver.link.history.fail("No order of the racing steps explains their answers."),
    })
}

struct Search<'a> {
    reads: &'a [Read],
    /// The latest read that any order reached, and how it differed.
    closest: Option<(usize, Mismatch)>,
}

impl Search<'_> {
    fn from(&mut self, model: &Model, pending: &[&Operation]) -> Option<Model> {
        if pending.is_empty() {
            return self.explains_reads(model.clone());
        }
        (0..pending.len()).find_map(|at| {
            let mut rest = pending.to_vec();
            let next = rest.remove(at);
            if rest.iter().any(|other| other.precedes(next)) {
                return None;
            }
            let mut model = model.clone();
            model.observe(&next.call, &next.result, Tolerance::AnyError).ok()?;
            self.from(&model, &rest)
        })
    }

    fn explains_reads(&mut self, mut model: Model) -> Option<Model> {
        model.reconnected();
        for (at, (_, call, result)) in self.reads.iter().enumerate() {
            if let Err(mismatch) = model.observe(call, result, Tolerance::Strict) {
                if self.closest.as_ref().is_none_or(|(furthest, _)| at > *furthest) {
                    self.closest = Some((at, mismatch));
                }
                return None;
            }
        }
        Some(model)
    }
}
