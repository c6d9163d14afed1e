//! The calls of a history as a plan with no fault.

use super::plan::{Act, Origin, Plan, Site, Step};
use crate::harness::{Context, Depth};
use crate::history::{Entry, Event, FaultKind, Outcome, Request};
use crate::spec::Action;
use crate::{ErrorKind, Writers};

/// Racing calls are made one after another, and a reconnect stands for each crash or damage.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retelling {
    /// On one connection, in the order that the calls began.
    Whole,
    /// A call that a fault struck may have had no effect.
    WithoutStruckCalls,
    /// All the calls of one racing client, and then those of the next.
    ClientByClient,
    /// Each racing client keeps a connection of its own.
    OnOwnConnections,
}

impl Retelling {
    pub const ALL: [Self; 4] =
        [Self::Whole, Self::WithoutStruckCalls, Self::ClientByClient, Self::OnOwnConnections];

    /// None if the last step cannot be repeated, or if this is no other plan than the whole.
    pub fn of(self, cx: &Context, history: &[Entry]) -> Option<Plan> {
        let last = history.iter().rposition(|it| it.event.step().is_some())?;
        let mut events = Vec::from_iter(history[..=last].iter().map(|it| &*it.event).enumerate());
        act(cx, &history[last].event, last, last)?;
        let has_a_race = events.iter().any(|(_, it)| client(it).is_some());
        match self {
            Self::Whole => {}
            Self::WithoutStruckCalls => {
                events.retain(|(at, it)| *at == last || !was_struck(it));
                (events.len() <= last).then_some(())?;
            }
            Self::ClientByClient if has_a_race => events
                .chunk_by_mut(|(_, one), (_, next)| client(one).and(client(next)).is_some())
                .for_each(|race| race.sort_by_key(|(_, it)| client(it))),
            Self::OnOwnConnections if has_a_race && cx.claims().writers == Writers::Many => {}
            _ => return None,
        }
        let (mut acts, mut current) = (vec![Act::Connect], None);
        for (at, event) in events {
            let next = client(event);
            // What a race is blamed for may have been wrong before it.
            acts.extend((current.is_none() && next.is_some()).then_some(Act::Audit));
            if next != current && self == Self::OnOwnConnections {
                acts.push(repeat(Action::Switch(next.map_or("a".to_owned(), |it| it.to_string()))));
            }
            // A new connection reads what a race has left.
            if current.is_some() && next.is_none() && cx.is_durable() {
                acts.push(repeat(Action::Reconnect));
            }
            current = next;
            acts.extend(act(cx, event, at, last));
        }
        let steps = acts.into_iter().map(Step::from).collect();
        Some(Plan::new(Origin::Empty(Site::Fast(Depth::Deep)), steps))
    }
}

fn client(event: &Event) -> Option<usize> {
    Some(event.step()?.span?.client)
}

fn was_struck(event: &Event) -> bool {
    let outcome = event.step().map(|it| it.outcome);
    matches!(outcome, Some(Outcome::CutShort | Outcome::Error(ErrorKind::Io | ErrorKind::Busy)))
}

fn repeat(action: Action) -> Act {
    Act::Repeat { action, was_refused: false }
}

fn act(cx: &Context, event: &Event, at: usize, last: usize) -> Option<Act> {
    Some(match event {
        Event::Step(step) => match &step.request {
            Request::Call(call) if !step.request.is_disconnect() => Act::Repeat {
                action: Action::Call((**call).clone()),
                was_refused: at != last && matches!(step.outcome, Outcome::Error(_)),
            },
            Request::Connect if at > 0 && cx.is_durable() => repeat(Action::Reconnect),
            Request::Audit => Act::Audit,
            _ => return None,
        },
        Event::Reconnection(Action::Kill)
        | Event::Fault(FaultKind::TornTail | FaultKind::Damage, _) => repeat(Action::Reconnect),
        Event::Reconnection(action) => repeat(action.clone()),
        Event::Fault(..) | Event::Note(_) => return None,
    })
}
