//! What a rule did and what came of it, as typed events. Only `render` makes text of them.

mod event;
mod record;
mod render;
mod signature;
mod transcript;
mod wrong;

pub(crate) use event::{Event, FaultKind, Outcome, Request, Span, Step};
pub(crate) use record::{Entry, History};
pub(crate) use render::happenings;
pub(crate) use signature::{Circumstance, Signature};
pub(crate) use transcript::Exchange;
pub(crate) use wrong::{Difference, Wrong};
