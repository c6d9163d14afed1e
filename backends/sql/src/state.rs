//! The table `state`: values, list elements, projections and metadata.

use sessionproof_core::{
    Data, Element, Error, ErrorKind, Payload, Projection, Result, Value, Window,
};

use crate::slots::{Slots, limit, seq_of, windowed};
use crate::transaction::Transaction;
use crate::{Param, Row};

/// Where a value, a list, a projection or a field of the metadata lives within its session.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    slots: Slots,
    kind: i64,
    namespace: &'a str,
    key: &'a str,
}

impl<'a> Address<'a> {
    pub fn of_value(slots: Slots, namespace: &'a str, key: &'a str) -> Self {
        Self { slots, kind: 1, namespace, key }
    }

    pub fn of_list(slots: Slots, namespace: &'a str, key: &'a str) -> Self {
        Self { slots, kind: 2, namespace, key }
    }

    pub fn of_projection(slots: Slots, name: &'a str) -> Self {
        Self { slots, kind: 3, namespace: "", key: name }
    }

    pub fn of_field(slots: Slots, name: &'a str) -> Self {
        Self { slots, kind: 4, namespace: "", key: name }
    }

    pub fn delete(self, tx: &mut Transaction<'_>) -> Result<()> {
        tx.execute(
            "DELETE FROM main.state WHERE session = ?1 AND kind = ?2
             AND /*key*/(namespace) = /*key*/(?3) AND /*key*/(key) = /*key*/(?4)",
            &self.params(),
        )?;
        Ok(())
    }

    pub fn set_value(self, tx: &mut Transaction<'_>, seq: u64, data: &Data) -> Result<()> {
        self.delete(tx)?;
        match data {
            Data::Json(payload) => self.insert(tx, seq, payload.as_str().into(), None),
            Data::Bytes(bytes) => self.insert(tx, seq, Param::Bytes(bytes), None),
            _ => Err(Error::new(ErrorKind::Unsupported, "this kind of value cannot be stored")),
        }
    }

    pub fn append(self, tx: &mut Transaction<'_>, seq: u64, payload: &Payload) -> Result<()> {
        self.insert(tx, seq, payload.as_str().into(), None)
    }

    /// Stores a projection, unless the stored one has a higher order.
    pub fn project(self, tx: &mut Transaction<'_>, seq: u64, new: &Projection) -> Result<()> {
        if self.projection(tx)?.is_some_and(|stored| new.order < stored.order) {
            return Ok(());
        }
        self.delete(tx)?;
        self.insert(tx, seq, new.payload.as_str().into(), Some(new))
    }

    pub fn value(self, tx: &mut Transaction<'_>) -> Result<Option<Value>> {
        self.only_row(tx, decode_value)
    }

    pub fn projection(self, tx: &mut Transaction<'_>) -> Result<Option<Projection>> {
        self.only_row(tx, |row| {
            Ok(Projection::new(self.key, row.text(4)?, row.unsigned(5)?, row.text(3)?))
        })
    }

    /// The values whose key starts with this address's key.
    pub fn values_below(self, tx: &mut Transaction<'_>) -> Result<Vec<Value>> {
        let [session, kind, namespace, prefix] = self.params();
        let end = end_of_prefix(self.key);
        // The byte 0xFF sorts after all UTF-8.
        let end = end.as_deref().map_or(Param::Bytes(&[0xFF]), Param::from);
        tx.all(
            "SELECT slot, key, is_bytes, content FROM main.state WHERE session = ?1 AND kind = ?2
             AND /*key*/(namespace) = /*key*/(?3) AND key >= ?4 AND key < ?5 ORDER BY key",
            &[session, kind, namespace, prefix, end],
            decode_value,
        )
    }

    pub fn elements(self, tx: &mut Transaction<'_>, window: &Window) -> Result<Vec<Element>> {
        let sql = windowed!(
            window,
            "SELECT slot, content FROM main.state WHERE session = ?4 AND kind = ?5
             AND /*key*/(namespace) = /*key*/(?6) AND /*key*/(key) = /*key*/(?7)"
        );
        let [low, high] = self.slots.within(window);
        let [session, kind, namespace, key] = self.params();
        tx.all(sql, &[low, high, limit(window.limit), session, kind, namespace, key], |row| {
            Ok(Element::new(row.text(1)?, seq_of(row)?))
        })
    }

    fn only_row<T>(
        self,
        tx: &mut Transaction<'_>,
        decode: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Option<T>> {
        tx.one(
            "SELECT slot, key, is_bytes, content, source, rank FROM main.state
             WHERE session = ?1 AND kind = ?2
             AND /*key*/(namespace) = /*key*/(?3) AND /*key*/(key) = /*key*/(?4)",
            &self.params(),
            decode,
        )
    }

    fn insert(
        self,
        tx: &mut Transaction<'_>,
        seq: u64,
        content: Param<'_>,
        projection: Option<&Projection>,
    ) -> Result<()> {
        let [session, kind, namespace, key] = self.params();
        let source = Param::Text(projection.map(|row| row.source.as_str()));
        let rank = Param::Int(projection.map(|row| row.order.cast_signed()));
        let is_bytes = i64::from(matches!(content, Param::Bytes(_))).into();
        tx.execute(
            "INSERT INTO main.state
             (slot, session, kind, namespace, key, source, rank, is_bytes, content)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            &[self.slots.at(seq), session, kind, namespace, key, source, rank, is_bytes, content],
        )?;
        Ok(())
    }

    fn params(self) -> [Param<'a>; 4] {
        [self.slots.session(), self.kind.into(), self.namespace.into(), self.key.into()]
    }
}

fn decode_value(row: &dyn Row) -> Result<Value> {
    let data = match row.int(2)? {
        0 => Data::Json(row.text(3)?.into()),
        _ => Data::Bytes(row.bytes(3)?.to_vec()),
    };
    Ok(Value::new(row.text(1)?, data, Some(seq_of(row)?)))
}

/// The first string after all that start with `prefix`, if there is one.
fn end_of_prefix(prefix: &str) -> Option<String> {
    let mut end = prefix.trim_end_matches(char::MAX).to_owned();
    let last = end.pop()?;
    end.push((last..=char::MAX).nth(1)?);
    Some(end)
}
