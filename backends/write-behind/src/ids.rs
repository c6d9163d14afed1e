//! Refusing a commit now that the inner store would refuse at the flush.

use std::collections::HashSet;

use sessionproof_core::{Capability, Claims, Data, Error, ErrorKind, Result, Write};

/// The ids that a session has used, in the inner store or in the buffer.
pub(crate) struct Ids {
    pub(crate) entries: HashSet<String>,
    /// The layer writes no usage row, but the store may hold some from before.
    pub(crate) usage: HashSet<String>,
}

impl Ids {
    /// Takes the ids of a commit, or refuses it and takes none.
    pub(crate) fn admit(&mut self, writes: &[Write], claims: &Claims) -> Result<()> {
        let mut new = HashSet::new();
        for write in writes {
            check_kind(write, claims)?;
            let (id, reference) = match write {
                Write::Entry(entry) => (Some(&entry.id), entry.parent.as_ref()),
                Write::Projection(row) => (None, Some(&row.source)),
                _ => continue,
            };
            let is_entry = |id: &&String| self.entries.contains(*id) || new.contains(*id);
            if let Some(id) = reference.filter(|id| !is_entry(id)) {
                return Err(Error::new(ErrorKind::Invalid, format!("there is no entry {id:?}")));
            }
            if let Some(id) = id.filter(|id| is_entry(id) || self.usage.contains(*id)) {
                return Err(Error::new(ErrorKind::Invalid, format!("the id {id:?} is taken")));
            }
            new.extend(id.cloned());
        }
        self.entries.extend(new);
        Ok(())
    }
}

/// Every kind let through, but for an entry, can be applied twice to the same effect. Retrying a
/// flush relies on that.
fn check_kind(write: &Write, claims: &Claims) -> Result<()> {
    let has = |capability| claims.has(capability);
    match write {
        Write::Entry(entry) => entry.payload.validate(),
        Write::SetValue { data: Data::Json(payload), .. } if has(Capability::Values) => {
            payload.validate()
        }
        Write::SetValue { data: Data::Bytes(_), .. } if has(Capability::BinaryValues) => Ok(()),
        Write::DeleteValue { .. } if has(Capability::Values) => Ok(()),
        Write::Projection(row) if has(Capability::Projections) => row.payload.validate(),
        Write::Alarm { .. } if has(Capability::Alarms) => Ok(()),
        _ => Err(Error::new(ErrorKind::Unsupported, "the claims do not cover this kind of write")),
    }
}
