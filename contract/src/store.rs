//! The traits and values of `sessionproof-core`, and the parts of it that only the suite uses.

pub use sessionproof_core::{
    Annotations, Backend, Branch, Capability, Claims, Clock, Data, Durability, Element, Entry,
    Error, ErrorKind, ForkPoint, Listing, Meta, Metadata, Order, Page, Payload, Place, Projection,
    Receipt, Result, Scan, SessionRepo, SystemClock, Totals, UnknownName, UsageRow, Value, Window,
    Write, Writers,
};
pub(crate) use sessionproof_core::{Breakdown, named};
