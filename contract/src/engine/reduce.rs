//! What a failure needs in order to happen. Its history is repeated with no fault, and if it still
//! fails, made as short and as plain as it can be. Whatever could not be taken out is the signature.

use super::execute::execute_once;
use super::plainer::{earlier_audits, ending_in_an_audit, method, plainer_inputs, plainer_steps};
use super::plan::{Act, Plan};
use super::retell::Retelling;
use super::shrink::{Simplification, shrink, size};
use super::unusual;
use crate::ErrorKind;
use crate::harness::{Context, Failure, Stop};
use crate::history::{Circumstance, Signature, Wrong};
use crate::layer::Call;

const CALLS_TO_SPEND: usize = 1_200;
/// A history that is still larger when the budget is spent is taken to need its length.
const LONG: usize = 16;

/// A plan with no fault, and how it fails.
struct Reduction<'c> {
    cx: &'c Context<'c>,
    plan: Plan,
    stop: Stop,
}

/// None if the calls alone do not go wrong.
pub(super) fn reduce(cx: &Context, failure: &Failure) -> Option<Signature> {
    let mut reduction =
        Retelling::ALL.into_iter().find_map(|it| Reduction::retold(cx, failure, it))?;
    reduction.look_beneath();
    let (inputs, mut simplifications): (Vec<_>, Vec<_>) =
        plainer_inputs(last_call(&reduction.stop)).into_iter().unzip();
    simplifications.extend(plainer_steps());
    let without_audits = simplifications.len();
    simplifications.extend(earlier_audits());
    for pass in 0..2 {
        // The steps that are gone may have made another read fail first.
        if pass > 0 && !reduction.look_beneath() {
            break;
        }
        reduction.shrink(&simplifications);
        if let Some(spelt_out) = reduction.without_audits() {
            reduction = spelt_out;
            reduction.shrink(&simplifications[..without_audits]);
        }
    }
    let Reduction { plan, stop, .. } = reduction;
    let needed =
        inputs.into_iter().zip(&simplifications).filter(|(_, plainer)| plainer(&plan).is_some());
    let needed: Vec<_> = match size(&plan) > LONG {
        true => vec![Circumstance::LongHistory],
        false => needed.map(|(it, _)| unusual::described(it, &plan)).collect(),
    };
    stop.failure().map(|it| Signature::of_the_shortest(&it.history, it.wrong, needed))
}

impl<'c> Reduction<'c> {
    fn of(cx: &'c Context, plan: Plan) -> Option<Self> {
        let stop = execute_once(cx, &plan).err().filter(|it| !it.is_costly())?;
        Some(Self { cx, plan, stop })
    }

    fn retold(cx: &'c Context, failure: &Failure, retelling: Retelling) -> Option<Self> {
        let mut plan = retelling.of(cx, &failure.history)?;
        // Which step of a race is blamed is up to the scheduler.
        let is_any_step = failure.wrong == Wrong::NoOrder;
        plan.steps.extend(is_any_step.then(|| Act::Audit.into()));
        let retold = Self::of(cx, plan)?;
        let culprit = failure.last_step()?.request.call();
        let is_alike = match retelling {
            Retelling::Whole => true,
            Retelling::WithoutStruckCalls => wrong(&retold.stop) == Some(failure.wrong),
            // A store may refuse a call in a schedule that the race never had.
            _ => !retold.stop.ends_in_an_error() || wrong(&retold.stop) == Some(failure.wrong),
        };
        let is_same_call = last_call(&retold.stop).map(method) == culprit.map(method);
        (is_alike && (is_any_step || is_same_call)).then_some(retold)
    }

    /// A call may go wrong only because what it works on is wrong already. Says whether it did.
    fn look_beneath(&mut self) -> bool {
        let ends_in_an_audit =
            self.plan.steps.last().is_some_and(|it| matches!(it.act, Act::Audit));
        let audited = ending_in_an_audit(&self.plan, self.plan.steps.len() - 1);
        let earlier = (!ends_in_an_audit).then(|| Self::of(self.cx, audited)).flatten();
        earlier.filter(|it| underlies(&it.stop, &self.stop)).map(|it| *self = it).is_some()
    }

    fn shrink(&mut self, simplifications: &[Simplification]) {
        let Self { cx, plan, stop } = self;
        *plan = shrink(plan.clone(), CALLS_TO_SPEND, simplifications, |shorter| {
            let alike = |it: &Self| it.stop.shows_like(stop) || has_wrong_rows_too(&it.stop, stop);
            Self::of(cx, shorter.clone()).filter(alike).map(|it| *stop = it.stop).is_some()
        });
    }

    /// An audit reads only what earlier steps have named, so it keeps steps that its one failing read
    /// does not need.
    fn without_audits(&self) -> Option<Self> {
        self.plan.steps.iter().find(|it| matches!(it.act, Act::Audit))?;
        let plan = Retelling::Whole.of(self.cx, &self.stop.failure()?.history)?;
        Self::of(self.cx, plan).filter(|it| it.stop.shows_like(&self.stop))
    }
}

fn wrong(stop: &Stop) -> Option<Wrong> {
    stop.failure().map(|it| it.wrong)
}

fn last_call(stop: &Stop) -> Option<&Call> {
    stop.failure()?.last_step()?.request.call()
}

/// With fewer steps, the same mistake may show as a row too few in place of one too many.
fn has_wrong_rows_too(one: &Stop, other: &Stop) -> bool {
    let has_wrong_rows =
        |stop| matches!(wrong(stop), Some(Wrong::Missing | Wrong::Extra | Wrong::OtherRows));
    has_wrong_rows(one)
        && has_wrong_rows(other)
        && last_call(one).map(method) == last_call(other).map(method)
}

/// Whether the first failure is of a read that shows all that the second one's call works on.
fn underlies(earlier: &Stop, later: &Stop) -> bool {
    let Some((read, call)) = last_call(earlier).zip(last_call(later)) else { return false };
    let is_same_error = earlier.error().is_some() && earlier.error() == later.error();
    let is_covered = match (read, call) {
        (Call::Entries { session }, Call::List {} | Call::ListPage { .. }) => {
            let is_unlisted = later.failure().is_some_and(|it| it.rows.missing.contains(session));
            return is_unlisted && earlier.error() == Some(ErrorKind::NotFound);
        }
        (Call::Values { .. }, Call::Value { .. }) | (Call::List {}, Call::ListPage { .. }) => true,
        (Call::Usage { .. } | Call::Entries { .. }, Call::Totals { .. }) => true,
        (Call::Entries { .. }, Call::Export { .. } | Call::Recent { .. } | Call::Entry { .. }) => {
            true
        }
        (Call::Entries { .. }, Call::Scan { .. } | Call::Branch { .. }) => true,
        (Call::Entries { .. }, Call::Entries { .. }) => false,
        (Call::Entries { .. }, call) => call.is_write() || is_same_error,
        _ => false,
    };
    is_covered && read.session() == call.sessions().next()
}
