//! Small correct stores to plant defects in. They are simple rather than fast.

mod db;
pub(super) mod documents;
mod framing;
mod journal;
mod log_file;
mod reads;
pub(super) mod table;

pub(super) use db::{Db, Origin, Row, Session, refusal};
pub(super) use framing::Framing;
pub(super) use journal::{Connection, Journal};
pub(super) use log_file::{Flaw, LogFiles};
