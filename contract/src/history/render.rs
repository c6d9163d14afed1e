//! A history as the lines of a report.

use std::fmt;

use super::event::{Event, Outcome};
use super::record::Entry;
use crate::report::{Happening, Overlap};
use crate::spec::{Action, word};
use crate::text::{STEP_WIDTH, shortened};

/// A longer history is shown by its start and its end.
const HEAD: usize = 6;
const TAIL: usize = 34;

pub(crate) fn happenings(entries: &[Entry]) -> Vec<Happening> {
    let mut numbers = 1..;
    let shown = entries.iter().filter(|it| it.is_shown);
    let mut events: Vec<_> =
        shown.map(|it| (&*it.event, it.event.step().and_then(|_| numbers.next()))).collect();
    let hidden = HEAD..events.len().saturating_sub(TAIL);
    let gap = Event::Note(format!("{} lines left out", hidden.len()));
    if hidden.len() > 1 {
        events.splice(hidden, [(&gap, None)]);
    }
    events.into_iter().map(|(event, number)| happening(event, number)).collect()
}

fn happening(event: &Event, number: Option<usize>) -> Happening {
    match event {
        Event::Step(step) => Happening {
            number,
            text: step.span.map(|it| format!("[{}] ", it.client)).unwrap_or_default()
                + &shortened(&step.text, STEP_WIDTH),
            outcome: step.outcome.to_string(),
            race: step.span.map(|it| Overlap {
                client: it.client,
                began: it.began,
                ended: it.ended,
            }),
        },
        Event::Fault(_, text) | Event::Note(text) => Happening::note(text.clone()),
        Event::Reconnection(action) => Happening::note(match action {
            Action::Restart => "disconnected, and connected from a new process".to_owned(),
            Action::Kill => "killed, and connected from a new process".to_owned(),
            Action::Switch(name) => format!("on connection {name}"),
            Action::Owner(owner) => format!("connected as the owner {}", word(owner)),
            Action::Reconnect | Action::Call(_) => "reconnected".to_owned(),
        }),
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ok => "ok",
            Self::Error(kind) => kind.name(),
            Self::Differs => "differs",
            Self::CutShort => "cut short",
            Self::NoAnswer => "no answer",
            Self::Started => "started",
            Self::Received => "called by the host",
            #[cfg(feature = "agent")]
            Self::Exited(status) => return write!(f, "exit {status}"),
        })
    }
}
