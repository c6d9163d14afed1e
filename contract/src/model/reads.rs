//! What each read must return from a given state.

use std::collections::HashSet;
use std::sync::Arc;

use super::kinds::{sessionless, writes};
use super::rows::{self, Row, compare, entry_rows, rows_of};
use super::session::{Session, World, after, numbered};
use super::{Mismatch, has_strict_lifecycle};
use crate::layer::table::Op;
use crate::layer::{Call, Reply};
use crate::notation::word;
use crate::{Branch, Capability, Claims, Entry, ErrorKind, Meta, Metadata, Order, Window};

/// Checks a read's answer, and gives the state with whatever numbers the answer revealed.
pub(super) fn judge(
    world: &World,
    call: &Call,
    answer: Result<&Reply, ErrorKind>,
    claims: &Claims,
) -> Result<World, Mismatch> {
    let explicit = has_strict_lifecycle(claims);
    let blank = Session::default();
    let session = match (world.session(), answer) {
        (Some(session), _) => session,
        (None, _) if matches!(call, Call::Locate { .. }) => return Ok(world.clone()),
        (None, Err(ErrorKind::NotFound)) => return Ok(world.clone()),
        // Whether the other reads take a missing session for an empty one is a convention.
        (None, Ok(_)) if !matches!(call, Call::Open { .. }) => &blank,
        (None, Err(ErrorKind::Invalid)) if matches!(call, Call::Branch { .. }) => &blank,
        (None, _) if explicit => return Err(Mismatch::expected("not_found")),
        (None, _) => &blank,
    };
    match (call, answer) {
        _ if session.unnamed == 0 => {}
        (Call::Entries { .. } | Call::Export { .. }, Ok(Reply::Entries(read))) => {
            return judge(&session.with_ids_of(read)?.into(), call, answer, claims);
        }
        (Call::Recent { .. }, Ok(_)) => return Ok(world.clone()),
        _ => {}
    }
    if let Call::Branch { branch, .. } = call
        && session.entry(&branch.leaf).is_none()
    {
        return match answer {
            Err(ErrorKind::Invalid | ErrorKind::NotFound) => Ok(world.clone()),
            _ => Err(Mismatch::expected("invalid or not_found, since there is no such leaf")),
        };
    }
    if matches!(call, Call::Branch { branch, .. } if session.is_adrift(&branch.leaf)) {
        return Ok(world.clone());
    }
    if let Ok(Reply::Metadata(found)) = answer
        && !session.beside.perhaps_dropped.is_empty()
    {
        return judge(&with_fields_settled(session, found).into(), call, answer, claims);
    }
    let expected = expected_rows(session, call);
    let vacant = session.entries.is_empty() && expected.as_ref().is_none_or(Vec::is_empty);
    let reply = match answer {
        Ok(reply) => reply,
        Err(ErrorKind::NotFound) if !explicit && (vacant || session.holds_nothing()) => {
            return Ok(world.clone());
        }
        Err(_) => {
            return Err(match expected {
                Some(expected) if !expected.is_empty() => {
                    Mismatch::Rows { expected, actual: Vec::new() }
                }
                _ => Mismatch::expected("ok"),
            });
        }
    };
    if let Some(expected) = expected {
        compare(expected, rows_of(reply), claims)?;
    }
    match (call, reply) {
        (Call::Entries { .. } | Call::Export { .. }, Reply::Entries(read))
            if claims.has(Capability::Seq) && session.entries.iter().any(|it| it.seq.is_none()) =>
        {
            // Only a scan depends on the order of the numbers that an edit gave.
            if session.renumbered && !claims.has(Capability::Scans) {
                return Ok(world.clone());
            }
            learn_numbers(session, read).map(World::from)
        }
        (_, Reply::Value(found)) => Ok(issued(world, found.iter().filter_map(|it| it.seq))),
        (_, Reply::Values(found)) => Ok(issued(world, found.iter().filter_map(|it| it.seq))),
        (_, Reply::Elements(found)) => Ok(issued(world, found.iter().map(|it| it.seq))),
        _ => Ok(world.clone()),
    }
}

/// The session without the fields that it was free to drop, and did.
fn with_fields_settled(session: &Session, found: &Metadata) -> Session {
    let mut settled = session.clone();
    let optional = std::mem::take(&mut settled.beside.perhaps_dropped);
    settled.beside.metadata.retain(|name, _| found.contains_key(name) || !optional.contains(name));
    settled
}

/// Notes that these numbers are taken. The model may not have known them, as after a fork.
fn issued(world: &World, numbers: impl Iterator<Item = u64>) -> World {
    match (world.session(), numbers.max().map(after)) {
        (Some(session), Some(next_seq)) if next_seq > session.next_seq => {
            Session { next_seq, next_seq_is_exact: false, ..session.clone() }.into()
        }
        _ => world.clone(),
    }
}

pub(super) fn check_meta(expected: &Meta, reply: &Reply) -> Result<(), Mismatch> {
    match reply {
        Reply::Meta(meta) if meta == expected => Ok(()),
        _ => {
            Err(Mismatch::Rows { expected: vec![rows::meta_row(expected)], actual: rows_of(reply) })
        }
    }
}

/// None if the model cannot tell, because the state or its numbering is unspecified.
fn expected_rows(session: &Session, call: &Call) -> Option<Vec<Row>> {
    let entries = || session.entries.iter().map(|entry| &**entry);
    let beside = &session.beside;
    let values = |namespace: &str, wanted: &dyn Fn(&str) -> bool| {
        let all = beside.values.as_ref()?.iter();
        let matching = all.filter(|((space, key), _)| space == namespace && wanted(key));
        Some(matching.map(|((_, key), (data, seq))| rows::value_row(key, data, *seq)).collect())
    };
    let mut rows = match call.op() {
        Op::Open { session: id } => {
            vec![rows::meta_row(&Meta::new(id, session.forked_from.clone()))]
        }
        Op::Entries { .. } | Op::Export { .. } => entry_rows(entries()),
        Op::Recent { last, .. } => {
            entry_rows(entries().skip(session.entries.len().saturating_sub(*last)))
        }
        Op::Metadata { .. } => beside.metadata.iter().map(rows::field_row).collect(),
        Op::Entry { id, .. } => entry_rows(session.entry(id)),
        Op::Scan { scan, .. } => {
            let typed =
                entries().filter(|entry| scan.kind.as_ref().is_none_or(|it| *it == entry.kind));
            entry_rows(within(&scan.window, typed.map(|entry| (entry, entry.seq)))?)
        }
        Op::Branch { branch, .. } => entry_rows(walk(session, branch)?),
        Op::Value { namespace, key, .. } => values(namespace, &|it| it == key)?,
        Op::Values { namespace, prefix, .. } => values(namespace, &|it| it.starts_with(prefix))?,
        Op::Elements { namespace, key, window, .. } => {
            let list = beside.lists.as_ref()?.get(&(namespace.clone(), key.clone()));
            let elements = list.into_iter().flatten();
            within(window, elements.map(|(payload, seq)| (rows::element_row(payload, *seq), *seq)))?
        }
        Op::Usage { window, .. } => {
            within(window, session.usage.iter().map(|row| (rows::usage_row(row), row.seq)))?
        }
        Op::Totals { .. } => vec![rows::totals_row(&session.totals())],
        Op::Projection { name, .. } => {
            beside.projections.as_ref()?.get(name).map(rows::projection_row).into_iter().collect()
        }
        Op::Alarm { .. } => rows_of(&Reply::Alarm(beside.alarm)),
        Op::Locate { .. } => return None,
        writes!() | sessionless!() => unreachable!("it is no read of a session"),
    };
    if !session.orphans.is_empty() {
        let labels: HashSet<_> = session.orphans.iter().map(|id| word(id)).collect();
        rows.iter_mut().filter(|row| labels.contains(&row.label)).for_each(Row::orphan);
    }
    Some(rows)
}

/// The items inside a window, given oldest first with their numbers.
fn within<T>(window: &Window, items: impl Iterator<Item = (T, Option<u64>)>) -> Option<Vec<T>> {
    let descending = window.order == Order::Desc;
    let mut kept = Vec::new();
    for (item, seq) in items {
        let outside = [
            window.from.map(|from| Some(seq? < from)),
            window.to.map(|to| Some(seq? > to)),
            window
                .cursor
                .map(|cursor| Some(if descending { seq? >= cursor } else { seq? <= cursor })),
        ];
        if !outside.into_iter().flatten().collect::<Option<Vec<_>>>()?.contains(&true) {
            kept.push(item);
        }
    }
    if descending {
        kept.reverse();
    }
    kept.truncate(window.limit.unwrap_or(usize::MAX));
    Some(kept)
}

fn walk<'a>(session: &'a Session, branch: &Branch) -> Option<Vec<&'a Entry>> {
    let mut path = session.ancestry(&branch.leaf);
    let stops = |entry: &&Arc<Entry>| {
        branch.stop_at_id.as_ref() == Some(&entry.id)
            || branch.stop_at_type.as_ref() == Some(&entry.kind)
    };
    if let Some(stop) = path.iter().position(stops) {
        path.truncate(stop + 1);
    }
    path.retain(|entry| branch.kind.as_ref().is_none_or(|kind| *kind == entry.kind));
    let mut window = Window::default();
    (window.cursor, window.limit, window.order) = (branch.cursor, branch.limit, Order::Desc);
    within(&window, path.into_iter().rev().map(|entry| (&**entry, entry.seq)))
}

fn learn_numbers(session: &Session, read: &[Entry]) -> Result<Session, Mismatch> {
    if let Some(pair) = read.windows(2).find(|pair| pair[0].seq >= pair[1].seq) {
        let [earlier, later] =
            [0, 1].map(|at| format!("{} has {}", pair[at].id, pair[at].seq.unwrap_or(0)));
        return Err(Mismatch::Expected(format!(
            "numbers that rise along the log, but {earlier} and {later}"
        )));
    }
    let mut learnt = session.clone();
    for (entry, Entry { seq, timestamp, .. }) in learnt.entries.iter_mut().zip(read) {
        *entry = numbered(entry, *seq, *timestamp);
    }
    let next = read.last().and_then(|entry| entry.seq).map_or(0, after);
    if next > learnt.next_seq {
        (learnt.next_seq, learnt.next_seq_is_exact) = (next, false);
    }
    Ok(learnt)
}
