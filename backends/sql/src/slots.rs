//! Row keys. A slot is a session's number and a sequence number in one integer, so that SQLite
//! keeps a session's rows together and in order with no index beside the table.

use sessionproof_core::{Error, ErrorKind, Order, Result, Window};

use crate::{Param, Row};

const SEQ_BITS: u32 = 32;

/// The highest sequence number that fits a slot.
pub(crate) const MAX_SEQ: u64 = (1 << SEQ_BITS) - 1;

/// The slots of one session.
#[derive(Clone, Copy)]
pub(crate) struct Slots {
    number: i64,
}

impl Slots {
    pub fn of(number: i64) -> Result<Self> {
        if (0..=i64::MAX >> SEQ_BITS).contains(&number) {
            Ok(Self { number })
        } else {
            Err(Error::new(ErrorKind::Invalid, "the store has used up its session numbers"))
        }
    }

    /// The session's number.
    pub fn session(self) -> Param<'static> {
        self.number.into()
    }

    /// The slot of a sequence number that is at most [`MAX_SEQ`].
    pub fn at(self, seq: u64) -> Param<'static> {
        (self.number << SEQ_BITS | seq.cast_signed()).into()
    }

    /// The first and last slot.
    pub fn all(self) -> [Param<'static>; 2] {
        [self.at(0), self.at(MAX_SEQ)]
    }

    /// The first and last slot of a window; the first is the higher if it is empty.
    pub fn within(self, window: &Window) -> [Param<'static>; 2] {
        let mut low = window.from.unwrap_or(0);
        let mut high = window.to.unwrap_or(MAX_SEQ).min(MAX_SEQ);
        match (window.cursor, window.order) {
            (None, _) => {}
            (Some(cursor), Order::Asc) => low = low.max(cursor.saturating_add(1)),
            // No write has the number 0.
            (Some(cursor), Order::Desc) => high = high.min(cursor.saturating_sub(1)),
        }
        if low > high { [self.at(1), self.at(0)] } else { [self.at(low), self.at(high)] }
    }
}

/// The sequence number of a row whose first column is its slot.
pub(crate) fn seq_of(row: &dyn Row) -> Result<u64> {
    Ok(row.unsigned(0)? & MAX_SEQ)
}

/// A limit as SQL takes it.
pub(crate) fn limit(limit: Option<usize>) -> Param<'static> {
    limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(i64::MAX).into()
}

/// Completes a `SELECT` with a window's bounds (`?1`, `?2`), direction and limit (`?3`).
/// Given a bare parameter as its limit, SQLite would compile the statement again for each run.
macro_rules! windowed {
    ($window:expr, $select:literal) => {
        match $window.order {
            sessionproof_core::Order::Asc => {
                concat!($select, " AND slot BETWEEN ?1 AND ?2 ORDER BY slot LIMIT (?3 + 0)")
            }
            sessionproof_core::Order::Desc => {
                concat!($select, " AND slot BETWEEN ?1 AND ?2 ORDER BY slot DESC LIMIT (?3 + 0)")
            }
        }
    };
}
pub(crate) use windowed;
