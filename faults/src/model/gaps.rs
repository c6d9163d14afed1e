//! The places in a recording where a program goes on with a change that is not yet synced.

use std::collections::BTreeMap;

use super::{Binding, Change, DataChange, Disk, DiskModel, NodeId};
use crate::{Event, Recording};

/// What a program did while a change was still at risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Exposure {
    /// It gave the file a new name.
    Renamed,
    /// It acknowledged a request.
    Acknowledged,
    /// It made another change, which may reach the disk first.
    Overtaken,
}

/// A change that one more sync would have made safe in time. Most gaps do no harm.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SyncGap {
    /// The change, as an index into [`Recording::events`].
    pub change: usize,
    /// The change is to a name, so it is a folder that lacks the sync.
    pub is_name: bool,
    /// What came too early.
    pub exposure: Exposure,
    /// The sync belongs just before this event.
    pub before: usize,
    /// The program's own sync that covers the change in the end, if there is one.
    pub covered_by: Option<usize>,
    pub(crate) node: NodeId,
}

pub(crate) fn find(
    recording: &Recording,
    model: DiskModel,
    acknowledges: &dyn Fn(u64) -> bool,
) -> Vec<SyncGap> {
    let events = recording.events();
    let is_ack = |at: &usize| matches!(events[*at], Event::Mark(mark) if acknowledges(mark));
    let mut gaps = Vec::new();
    for ((change, node), covered_by) in syncs(recording, model) {
        let at_risk = change + 1..covered_by.unwrap_or(events.len());
        let own = effect(&events[change]);
        let later = |at: usize| effect(&events[at]);
        // A sync that failed is not a missing one.
        if at_risk.clone().any(|at| matches!(later(at), Change::FailedSync(it) if *it == node)) {
            continue;
        }
        let ack = at_risk.clone().find(is_ack);
        let mut before_ack = at_risk.start..ack.unwrap_or(at_risk.end);
        let is_name = matches!(own, Change::Names(_));
        if is_name && is_transient(events, change, is_ack) {
            continue;
        }
        let goes_on = |at: &usize| {
            !is_name
                && (data_nodes(later(*at)).contains(&node)
                    || matches!(later(*at), Change::Attributes(it, _) if *it == node))
        };
        let after_run = (change + 1..events.len()).find(|at| !goes_on(at)).unwrap_or(events.len());
        let renames = |at: &usize| bindings(later(*at)).iter().any(|it| it.node == Some(node));
        let changes_more =
            |at: usize| !(bindings(later(at)).is_empty() && data_nodes(later(at)).is_empty());
        let (exposure, before) = match before_ack.find(renames).filter(|_| !is_name) {
            Some(rename) => (Exposure::Renamed, rename),
            None if ack.is_some() => (Exposure::Acknowledged, after_run),
            None if (after_run..at_risk.end).any(changes_more) => (Exposure::Overtaken, after_run),
            None => continue,
        };
        gaps.push(SyncGap { change, is_name, exposure, before, covered_by, node });
    }
    gaps
}

/// Each change with the file or folder whose sync would cover it, and the event that does cover it.
fn syncs(recording: &Recording, model: DiskModel) -> BTreeMap<(usize, NodeId), Option<usize>> {
    let mut disk = Disk::at(recording.clone(), model, 0);
    let (mut all, mut open) = (BTreeMap::new(), Vec::new());
    for (at, event) in recording.events().iter().enumerate() {
        disk.advance();
        let change = effect(event);
        if matches!(change, Change::Sync(..) | Change::SyncRange(..) | Change::SyncAll) {
            let covered = open.extract_if(.., |(change, node)| !disk.is_at_risk(*change, *node));
            all.extend(covered.map(|change| (change, Some(at))));
        }
        let folder = bindings(change).iter().rfind(|it| it.node.is_some());
        let folder = folder.or(bindings(change).first()).map(|it| it.folder);
        let is_synchronous =
            matches!(change, Change::Data(_, DataChange::Write { synced: true, .. }));
        let nodes = data_nodes(change).into_iter().chain(folder).filter(|node| {
            !is_synchronous && !recording.0.omitted.contains(node) && disk.is_at_risk(at, *node)
        });
        open.extend(nodes.map(|node| (at, node)));
    }
    all.extend(open.into_iter().map(|change| (change, None)));
    all
}

/// Whether the change makes or removes a name that comes and goes between two acknowledgements, as
/// those of drafts and lock files do. One that was synced meanwhile, as a journal's is, does not count.
fn is_transient(events: &[Event], change: usize, is_ack: impl Fn(&usize) -> bool) -> bool {
    let [own] = bindings(effect(&events[change])) else { return false };
    let undoes = |at: usize| {
        bindings(effect(&events[at])).iter().any(|it| {
            (it.folder, &it.name) == (own.folder, &own.name)
                && it.node.is_some() != own.node.is_some()
        })
    };
    let syncs_it =
        |at: usize| matches!(effect(&events[at]), Change::Sync(node, ..) if *node == own.folder);
    match own.node {
        Some(_) => (change + 1..events.len()).take_while(|at| !is_ack(at)).any(undoes),
        None => (0..change).rev().take_while(|at| !is_ack(at) && !syncs_it(*at)).any(undoes),
    }
}

fn effect(event: &Event) -> &Change {
    match event {
        Event::Call(call) => &call.change,
        Event::Mark(_) => &Change::None,
    }
}

fn bindings(change: &Change) -> &[Binding] {
    if let Change::Names(bindings) = change { bindings } else { &[] }
}

fn data_nodes(change: &Change) -> Vec<NodeId> {
    let mut nodes = match change {
        Change::Data(node, _) => vec![*node],
        Change::Batch(changes) => changes.iter().map(|(node, _)| *node).collect(),
        _ => Vec::new(),
    };
    nodes.dedup();
    nodes
}
