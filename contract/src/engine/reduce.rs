//! What a failure needs in order to happen. Its history is repeated with no fault, and if it still
//! fails, made as short and as plain as it can be. Whatever could not be taken out is the signature.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::execute::execute_once;
use super::payloads;
use super::plan::{Act, Origin, Plan, Site, Step};
use super::shrink::{Simplification, shrink, size};
use crate::harness::{Context, Depth, Failure, Stop};
use crate::history::{Circumstance, Event, FaultKind, Outcome, Request, Signature, Wrong};
use crate::layer::Call;
use crate::spec::Action;
use crate::{Data, Entry, ErrorKind, Payload, Write};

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

fn unusual_payloads(plan: &Plan) -> Vec<Payload> {
    let mut found = Vec::new();
    changing(plan, |call| {
        found.extend(payloads_of(call).into_iter().filter(|it| is_unusual(it)).map(|it| it.clone()))
    });
    found
}

fn kind_of_payload(plan: &Plan) -> Circumstance {
    match &unusual_payloads(plan)[..] {
        [only] => payloads::kind(only).map_or(Circumstance::UnusualPayload, Circumstance::Payload),
        _ => Circumstance::UnusualPayload,
    }
}

fn method(call: &Call) -> &'static str {
    call.operation().method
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

fn ending_in_an_audit(plan: &Plan, length: usize) -> Plan {
    let steps = plan.steps[..length].iter().cloned().chain([Act::Audit.into()]);
    Plan::new(plan.origin.clone(), steps.collect())
}

/// The plan with each action replaced by others. None if that changes nothing.
fn replacing(plan: &Plan, mut replace: impl FnMut(Action) -> Vec<Action>) -> Option<Plan> {
    let (mut steps, mut is_changed) = (Vec::new(), false);
    for step in &plan.steps {
        let Act::Repeat { action, was_refused } = &step.act else {
            steps.push(step.clone());
            continue;
        };
        let actions = replace(action.clone());
        is_changed |= actions != std::slice::from_ref(action);
        steps.extend(
            actions
                .into_iter()
                .map(|action| Act::Repeat { action, was_refused: *was_refused }.into()),
        );
    }
    is_changed.then(|| Plan::new(plan.origin.clone(), steps))
}

fn changing(plan: &Plan, mut change: impl FnMut(&mut Call)) -> Option<Plan> {
    replacing(plan, |mut action| {
        if let Action::Call(call) = &mut action {
            change(call);
        }
        vec![action]
    })
}

/// Edits that leave their mark in the history, if they do not work.
fn plainer_steps() -> Vec<Simplification<'static>> {
    let commit =
        |session, writes| Action::Call(Call::Commit { session, writes, expected_seq: None });
    let mut all: Vec<Simplification> = vec![
        Box::new(|plan| {
            replacing(plan, |it| vec![if it == Action::Restart { Action::Reconnect } else { it }])
        }),
        Box::new(move |plan| {
            replacing(plan, |action| match action {
                Action::Call(Call::Import { session, entries }) => vec![
                    Action::Call(Call::Create { session: session.clone() }),
                    commit(session, entries.into_iter().map(Write::Entry).collect()),
                ],
                Action::Call(Call::Commit { session, writes, .. }) => vec![commit(session, writes)],
                other => vec![other],
            })
        }),
        Box::new(|plan| {
            changing(plan, |call| {
                if let Call::Fork { point, .. } = call {
                    *point = None;
                }
            })
        }),
        Box::new(without_the_last_fork),
    ];
    for edit in payloads::EDITS {
        all.push(Box::new(move |plan| {
            let [only] = &unusual_payloads(plan)[..] else { return None };
            let smaller = edit(only)?;
            changing(plan, |call| {
                payloads_of(call)
                    .into_iter()
                    .filter(|it| *it == only)
                    .for_each(|it| it.clone_from(&smaller))
            })
        }));
    }
    all
}

/// The store may have been wrong long before a read showed it.
fn earlier_audits() -> [Simplification<'static>; 7] {
    [2, 3, 4, 5, 6, 8, 12].map(|length| -> Simplification {
        Box::new(move |plan| {
            (length + 1 < plan.steps.len()).then(|| ending_in_an_audit(plan, length))
        })
    })
}

/// The calls that built the fork's source build the fork itself.
fn without_the_last_fork(plan: &Plan) -> Option<Plan> {
    let mut steps = plan.steps.iter().enumerate().rev().skip(1);
    let (at, from, to) = steps.find_map(|(at, step)| match &step.act {
        Act::Repeat { action: Action::Call(Call::Fork { source, session, .. }), .. } => {
            Some((at, source, session))
        }
        _ => None,
    })?;
    let before = Plan::new(plan.origin.clone(), plan.steps[..at].to_vec());
    let mut plainer = changing(&before, |call| {
        edit_params(call, |params| {
            if params["session"] == **from {
                params["session"] = to.as_str().into();
            }
        })
    })?;
    plainer.steps.extend_from_slice(&plan.steps[at + 1..]);
    Some(plainer)
}

/// Each edit with what the failure needs, if the edit does not work.
fn plainer_inputs(culprit: Option<&Call>) -> Vec<(Circumstance, Simplification<'static>)> {
    let mut all: Vec<(Circumstance, Simplification)> = vec![
        (Circumstance::UnusualPayload, Box::new(with_plain_payloads)),
        (Circumstance::RepeatedPayload, Box::new(with_distinct_payloads)),
        (Circumstance::UnusualId, Box::new(with_plain_ids)),
        (
            Circumstance::EntryType,
            Box::new(|plan| {
                changing(plan, |call| entries(call).for_each(|it| it.kind = "message".into()))
            }),
        ),
        (Circumstance::Branch, Box::new(in_one_chain)),
        (Circumstance::Batch, Box::new(one_write_each)),
    ];
    let Some(culprit) = culprit.filter(|it| !it.is_write()) else { return all };
    let arguments = culprit.params().ok().and_then(|it| Some(it.as_object()?.clone()));
    for name in arguments.into_iter().flat_map(|it| it.into_iter().map(|(name, _)| name)) {
        let (own, circumstance) = (method(culprit), Circumstance::Argument(name.clone()));
        let without =
            move |params: &mut Json| drop(params.as_object_mut().and_then(|it| it.remove(&name)));
        let edit = move |plan: &Plan| {
            changing(plan, |call| {
                if method(call) == own {
                    edit_params(call, &without)
                }
            })
        };
        all.push((circumstance, Box::new(edit)));
    }
    all
}

/// Leaves the call alone if the result is no call of the same operation.
fn edit_params(call: &mut Call, mut edit: impl FnMut(&mut Json)) {
    let Ok(mut params) = call.params() else { return };
    edit(&mut params);
    let edited = Call::decode(call.operation().wire, params).and_then(Result::ok);
    if let Some(edited) = edited.filter(|it| method(it) == method(call)) {
        *call = edited;
    }
}

fn entries(call: &mut Call) -> impl Iterator<Item = &mut Entry> {
    let (writes, entries): (&mut [Write], &mut [Entry]) = match call {
        Call::Commit { writes, .. } => (writes, &mut []),
        Call::Import { entries, .. } | Call::Compact { entries, .. } => (&mut [], entries),
        _ => (&mut [], &mut []),
    };
    writes
        .iter_mut()
        .filter_map(|it| if let Write::Entry(entry) = it { Some(entry) } else { None })
        .chain(entries)
}

fn payloads_of(call: &mut Call) -> Vec<&mut Payload> {
    fn of_write(write: &mut Write) -> Option<&mut Payload> {
        match write {
            Write::Entry(entry) => Some(&mut entry.payload),
            Write::SetValue { data: Data::Json(payload), .. }
            | Write::AppendElement { payload, .. } => Some(payload),
            Write::Projection(row) => Some(&mut row.payload),
            _ => None,
        }
    }
    match call {
        Call::Commit { writes, .. } => writes.iter_mut().filter_map(of_write).collect(),
        Call::Update { payload, .. } => vec![payload],
        Call::Annotate { fields, .. } => fields.values_mut().flatten().collect(),
        call => entries(call).map(|it| &mut it.payload).collect(),
    }
}

const PLAIN_PAYLOAD: &str = r#"{"text":"payload "#;

fn is_unusual(payload: &Payload) -> bool {
    !payload.as_str().starts_with(PLAIN_PAYLOAD)
}

fn plain_payload(number: usize) -> Payload {
    format!(r#"{PLAIN_PAYLOAD}{number}"}}"#).into()
}

/// Payloads that were equal stay equal.
fn with_plain_payloads(plan: &Plan) -> Option<Plan> {
    let mut seen = HashMap::new();
    changing(plan, |call| {
        for payload in payloads_of(call).into_iter().filter(|it| is_unusual(it)) {
            let next = 100_000 + seen.len();
            *payload = plain_payload(*seen.entry(payload.clone()).or_insert(next));
        }
    })
}

fn with_distinct_payloads(plan: &Plan) -> Option<Plan> {
    let (mut seen, mut numbers) = (std::collections::HashSet::new(), 200_000..);
    changing(plan, |call| {
        for payload in payloads_of(call).into_iter().filter(|it| !seen.insert((*it).clone())) {
            *payload = plain_payload(numbers.next().unwrap_or_default());
        }
    })
}

fn with_plain_ids(plan: &Plan) -> Option<Plan> {
    fn rename(params: &mut Json, seen: &mut HashMap<String, usize>) {
        let is_plain = |id: &str| {
            let is_word = |word: &str| {
                !word.is_empty() && word.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'))
            };
            id.len() <= 24 && id.split('-').all(is_word)
        };
        match params {
            Json::String(id) if !is_plain(id) => {
                let next = seen.len();
                *id = format!("id{}", seen.entry(id.clone()).or_insert(next));
            }
            Json::Array(items) => items.iter_mut().for_each(|it| rename(it, seen)),
            Json::Object(fields) => (fields.iter_mut())
                .filter(|(name, _)| {
                    !["payload", "bytes", "fields", "kind", "type", "prefix"]
                        .contains(&name.as_str())
                })
                .for_each(|(_, it)| rename(it, seen)),
            _ => {}
        }
    }
    let mut seen = HashMap::new();
    changing(plan, |call| edit_params(call, |params| rename(params, &mut seen)))
}

/// Each entry's parent is the one that was written before it.
fn in_one_chain(plan: &Plan) -> Option<Plan> {
    let mut latest = HashMap::<String, Option<String>>::new();
    changing(plan, |call| {
        let session = call.session().unwrap_or_default().to_owned();
        let mut parent = match call {
            Call::Fork { source, .. } => latest.get(source).cloned().flatten(),
            Call::Import { .. } | Call::Compact { .. } | Call::Delete { .. } => None,
            _ => latest.get(&session).cloned().flatten(),
        };
        entries(call).for_each(|entry| entry.parent = parent.replace(entry.id.clone()));
        latest.insert(session, parent);
    })
}

fn one_write_each(plan: &Plan) -> Option<Plan> {
    replacing(plan, |action| match action {
        Action::Call(Call::Commit { session, writes, expected_seq: None })
            if (2..LONG * 4).contains(&writes.len()) =>
        {
            let single = |write| Call::Commit {
                session: session.clone(),
                writes: vec![write],
                expected_seq: None,
            };
            writes.into_iter().map(single).map(Action::Call).collect()
        }
        other => vec![other],
    })
}
