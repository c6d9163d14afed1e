//! What a failure needs in order to happen. Its history is repeated with no fault, and if it still
//! fails, made as short and as plain as it can be. Whatever could not be taken out is the signature.

use super::execute::execute_once;
use super::plainer::{
    earlier_audits, ending_in_an_audit, kind_of_payload, method, plainer_inputs, plainer_steps,
};
use super::plan::{Act, Origin, Plan, Site, Step};
use super::shrink::{Simplification, shrink, size};
use crate::ErrorKind;
use crate::harness::{Context, Depth, Failure, Stop};
use crate::history::{Circumstance, Event, FaultKind, Outcome, Request, Signature, Wrong};
use crate::layer::Call;
use crate::spec::Action;

const CALLS_TO_SPEND: usize = 1_200;
/// A history that is still larger when the budget is spent is taken to need its length.
const LONG: usize = 16;

/// None if the calls alone do not go wrong.
pub(super) fn reduce(cx: &Context, failure: &Failure) -> Option<Signature> {
    let fails = |plan: &Plan| execute_once(cx, plan).err().filter(|it| !it.is_costly());
    let culprit = failure.last_step()?.request.call().cloned();
    // Which step of a race is blamed is up to the scheduler.
    let is_any_step = failure.wrong == Wrong::NoOrder;
    let failing = |mut plan: Plan| {
        plan.steps.extend(is_any_step.then(|| Act::Audit.into()));
        let stop = fails(&plan)?;
        (is_any_step || last_call(&stop).map(method) == culprit.as_ref().map(method))
            .then_some((plan, stop))
    };
    // A call that a fault struck may have taken effect, or not.
    let whole = repeated(cx, failure, |_| true)?;
    let unstruck = repeated(cx, failure, |it| !was_struck(it))?;
    let unstruck = (unstruck.steps.len() < whole.steps.len()).then_some(unstruck);
    let (mut plan, mut stop) = failing(whole).or_else(|| {
        failing(unstruck?).filter(|(_, it)| it.failure().map(|it| it.wrong) == Some(failure.wrong))
    })?;
    // A call may go wrong only because what it works on is wrong already.
    let audited = ending_in_an_audit(&plan, plan.steps.len() - 1);
    if let Some(earlier) =
        fails(&audited).filter(|it| last_call(it).zip(culprit.as_ref()).is_some_and(underlies))
    {
        (plan, stop) = (audited, earlier);
    }
    let (inputs, mut simplifications): (Vec<_>, Vec<_>) =
        plainer_inputs(last_call(&stop)).into_iter().unzip();
    simplifications.extend(plainer_steps());
    let shrunk = |plan, simplifications: &[Simplification], stop: &mut Stop| {
        shrink(plan, CALLS_TO_SPEND, simplifications, |shorter| {
            let alike = |it: &Stop| it.shows_like(stop) || has_wrong_rows_too(it, stop);
            fails(shorter).filter(alike).map(|it| *stop = it).is_some()
        })
    };
    let without_audits = simplifications.len();
    simplifications.extend(earlier_audits());
    let mut plan = shrunk(plan, &simplifications, &mut stop);
    // An audit reads only what earlier steps have named, so it keeps steps that its one failing
    // read does not need.
    if plan.steps.iter().any(|it| matches!(it.act, Act::Audit))
        && let Some(spelt_out) = stop.failure().and_then(|it| repeated(cx, it, |_| true))
        && let Some(alike) = fails(&spelt_out).filter(|it| it.shows_like(&stop))
    {
        stop = alike;
        plan = shrunk(spelt_out, &simplifications[..without_audits], &mut stop);
    }
    let needed =
        inputs.into_iter().zip(&simplifications).filter(|(_, plainer)| plainer(&plan).is_some());
    let needed: Vec<_> = match size(&plan) > LONG {
        true => vec![Circumstance::LongHistory],
        false => needed
            .map(
                |(it, _)| {
                    if it == Circumstance::UnusualPayload { kind_of_payload(&plan) } else { it }
                },
            )
            .collect(),
    };
    stop.failure().map(|it| Signature::of_the_shortest(&it.history, it.wrong, needed))
}

/// With fewer steps, the same mistake may show as a row too few in place of one too many.
fn has_wrong_rows_too(one: &Stop, other: &Stop) -> bool {
    let has_wrong_rows = |stop: &Stop| {
        matches!(
            stop.failure().map(|it| it.wrong),
            Some(Wrong::Missing | Wrong::Extra | Wrong::OtherRows)
        )
    };
    has_wrong_rows(one)
        && has_wrong_rows(other)
        && last_call(one).map(method) == last_call(other).map(method)
}

fn last_call(stop: &Stop) -> Option<&Call> {
    stop.failure()?.last_step()?.request.call()
}

/// Whether the first call reads all that the second works on.
fn underlies((read, call): (&Call, &Call)) -> bool {
    let source =
        if let Call::Fork { source, .. } = call { Some(&**source) } else { call.session() };
    read.session() == source
        && match (read, call) {
            (Call::Values { .. }, Call::Value { .. }) | (Call::List {}, Call::ListPage { .. }) => {
                true
            }
            (Call::Usage { .. } | Call::Entries { .. }, Call::Totals { .. }) => true,
            (
                Call::Entries { .. },
                Call::Export { .. } | Call::Recent { .. } | Call::Entry { .. },
            ) => true,
            (Call::Entries { .. }, Call::Scan { .. } | Call::Branch { .. }) => true,
            (Call::Entries { .. }, call) => call.is_write(),
            _ => false,
        }
}

fn was_struck(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::CutShort | Outcome::Error(ErrorKind::Io | ErrorKind::Busy))
}

/// The history's calls one after another, with a reconnect in place of each crash or damage.
fn repeated(cx: &Context, failure: &Failure, is_kept: impl Fn(Outcome) -> bool) -> Option<Plan> {
    let last = failure.history.iter().rposition(|it| it.event.step().is_some())?;
    let repeat = |action, was_refused| Some(Act::Repeat { action, was_refused });
    let act = |(at, event): (usize, &Event)| match event {
        Event::Step(step) if at != last && !is_kept(step.outcome) => None,
        Event::Step(step) => match &step.request {
            Request::Call(call) if !step.request.is_disconnect() => {
                let was_refused = at != last && matches!(step.outcome, Outcome::Error(_));
                repeat(Action::Call((**call).clone()), was_refused)
            }
            Request::Connect if at > 0 && cx.is_durable() => repeat(Action::Reconnect, false),
            Request::Audit => Some(Act::Audit),
            _ => None,
        },
        Event::Reconnection(Action::Kill)
        | Event::Fault(FaultKind::TornTail | FaultKind::Damage, _) => {
            repeat(Action::Reconnect, false)
        }
        Event::Reconnection(action) => repeat(action.clone(), false),
        Event::Fault(..) | Event::Note(_) => None,
    };
    let events = || failure.history[..=last].iter().map(|it| &*it.event).enumerate();
    events().next_back().and_then(act)?;
    let steps = [Act::Connect].into_iter().chain(events().filter_map(act)).map(Step::from);
    Some(Plan::new(Origin::Empty(Site::Fast(Depth::Deep)), steps.collect()))
}
