//! The ways to make a repeated history plainer, each of which takes away one thing that a failure
//! may need.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::payloads;
use super::plan::{Act, Plan};
use super::shrink::Simplification;
use crate::history::Circumstance;
use crate::layer::Call;
use crate::spec::Action;
use crate::{Data, Entry, Payload, Write};

/// A longer batch is not split, since that would take too many calls.
const LONGEST_BATCH: usize = 64;
pub(super) const LONGEST_PLAIN_ID: usize = 24;

pub(super) fn ending_in_an_audit(plan: &Plan, length: usize) -> Plan {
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
pub(super) fn plainer_steps() -> Vec<Simplification<'static>> {
    let commit =
        |session, writes| Action::Call(Call::Commit { session, writes, expected_seq: None });
    let mut all: Vec<Simplification> = vec![
        Box::new(|plan| {
            replacing(plan, |it| vec![if it == Action::Restart { Action::Reconnect } else { it }])
        }),
        Box::new(|plan| {
            replacing(plan, |it| {
                vec![if let Action::Switch(_) = it { Action::Reconnect } else { it }]
            })
        }),
        Box::new(with_entries_alone),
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

/// An entry stands for each write of another kind.
fn with_entries_alone(plan: &Plan) -> Option<Plan> {
    let mut numbers = 300_000..;
    changing(plan, |call| {
        let Call::Commit { writes, .. } = call else { return };
        for (write, number) in
            writes.iter_mut().filter(|it| !matches!(it, Write::Entry(_))).zip(&mut numbers)
        {
            *write =
                Entry::new(format!("e{number}"), None, "message", plain_payload(number)).into();
        }
    })
}

/// The store may have been wrong long before a read showed it.
pub(super) fn earlier_audits() -> [Simplification<'static>; 7] {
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
pub(super) fn plainer_inputs(
    culprit: Option<&Call>,
) -> Vec<(Circumstance, Simplification<'static>)> {
    let mut all: Vec<(Circumstance, Simplification)> = vec![
        (Circumstance::UnusualPayload(String::new()), Box::new(with_plain_payloads)),
        (Circumstance::RepeatedPayload, Box::new(with_distinct_payloads)),
        (Circumstance::UnusualId(String::new()), Box::new(with_plain_ids)),
        (
            Circumstance::EntryType,
            Box::new(|plan| {
                changing(plan, |call| call.entries_mut().for_each(|it| it.kind = "message".into()))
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
        call => call.entries_mut().map(|it| &mut it.payload).collect(),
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
    let mut seen = HashMap::new();
    changing_unusual_ids(plan, |id| {
        let next = seen.len();
        *id = format!("id{}", seen.entry(id.clone()).or_insert(next));
    })
}

pub(super) fn changing_unusual_ids(
    plan: &Plan,
    mut change: impl FnMut(&mut String),
) -> Option<Plan> {
    fn visit(params: &mut Json, change: &mut dyn FnMut(&mut String)) {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'))
        };
        let holds_ids =
            |name: &str| !["payload", "bytes", "fields", "kind", "type", "prefix"].contains(&name);
        match params {
            Json::String(id) if id.len() > LONGEST_PLAIN_ID || !id.split('-').all(is_word) => {
                change(id)
            }
            Json::Array(items) => items.iter_mut().for_each(|it| visit(it, change)),
            Json::Object(fields) => (fields.iter_mut())
                .filter(|(name, _)| holds_ids(name))
                .for_each(|(_, it)| visit(it, change)),
            _ => {}
        }
    }
    changing(plan, |call| edit_params(call, |params| visit(params, &mut change)))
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
        call.entries_mut().for_each(|entry| entry.parent = parent.replace(entry.id.clone()));
        latest.insert(session, parent);
    })
}

fn one_write_each(plan: &Plan) -> Option<Plan> {
    replacing(plan, |action| match action {
        Action::Call(Call::Commit { session, writes, expected_seq: None })
            if (2..LONGEST_BATCH).contains(&writes.len()) =>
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

pub(super) fn unusual_payloads(plan: &Plan) -> Vec<Payload> {
    let mut found = Vec::new();
    changing(plan, |call| {
        found.extend(payloads_of(call).into_iter().filter(|it| is_unusual(it)).map(|it| it.clone()))
    });
    found
}

pub(super) fn method(call: &Call) -> &'static str {
    call.operation().method
}
