//! The latest-context row.

use sessionproof::host::LatestContext;
use sessionproof::{Projection, Result, Write};

use crate::record::{self, Attempt, Record};
use crate::storage::{Storage, or_missing};

const NAME: &str = "latest-context";

/// The row that a record gives rise to. The store keeps the one of the highest attempt.
pub(crate) fn row(entry: &str, record: &Record) -> Result<Option<Projection>> {
    let Some(Attempt { number, context: Some(context) }) = &record.attempt else { return Ok(None) };
    Ok(Some(Projection::new(NAME, entry, *number, record::encode(context)?)))
}

pub(crate) fn read(storage: &mut Storage, session: &str) -> Result<Option<LatestContext>> {
    let row = match or_missing(storage.repo.projection(session, NAME))? {
        Some(row) => Some(row),
        None => rebuild(storage, session)?,
    };
    row.map(|row| record::decode(&row.payload)).transpose()
}

fn rebuild(storage: &mut Storage, session: &str) -> Result<Option<Projection>> {
    let rows = storage.log(session)?.records.iter().map(|(entry, record)| row(entry, record));
    let rows: Vec<_> = rows.filter_map(Result::transpose).collect::<Result<_>>()?;
    let newest = rows.into_iter().max_by_key(|row| row.order);
    if let Some(row) = &newest {
        storage.commit(session, &[Write::Projection(row.clone())])?;
        storage.flush()?;
    }
    Ok(newest)
}
