//! Pages of sessions, in the order of some key.

use sessionproof_core::{Error, ErrorKind, Listing, Meta, Page, Result};

/// Starts each cursor, so that none is empty.
const MARK: &str = "after ";

/// The key that a page starts after, if it is not the first.
pub fn after(request: &Page) -> Result<Option<&str>> {
    let invalid = |why| Error::new(ErrorKind::Invalid, why);
    if request.limit == 0 {
        return Err(invalid("a page holds at least one session"));
    }
    let key = request.cursor.as_deref().map(|cursor| cursor.strip_prefix(MARK));
    key.map(|key| key.ok_or_else(|| invalid("the cursor is not one of this store's"))).transpose()
}

/// The first of these sessions, each given with its key.
pub fn page(request: &Page, rest: impl Iterator<Item = Result<(String, Meta)>>) -> Result<Listing> {
    let mut taken: Vec<_> = rest.take(request.limit.saturating_add(1)).collect::<Result<_>>()?;
    let more = taken.len() > request.limit;
    taken.truncate(request.limit);
    let next = taken.last().filter(|_| more).map(|(key, _)| format!("{MARK}{key}"));
    Ok(Listing::new(taken.into_iter().map(|(_, meta)| meta).collect(), next))
}
