//! The journal store with edits, metadata, recent entries and pages.

use std::sync::Arc;

use sessionproof::layer::{Call, Reply};
use sessionproof::{Capability, Data, ErrorKind, Listing, Metadata, Result, Write};

use super::super::base::{Db, Journal, Row, Session, refusal};

/// The metadata is kept as values, in a namespace that no rule uses.
const METADATA: &str = "\0metadata";

pub const CAPABILITIES: &[Capability] = &[
    Capability::Pop,
    Capability::Rewind,
    Capability::Update,
    Capability::Compact,
    Capability::Recent,
    Capability::Metadata,
    Capability::PagedListing,
];

pub fn editable() -> Journal {
    let store = Journal::new().claiming(|it| it.with(CAPABILITIES.iter().copied()));
    Journal { answer: Arc::new(answer), ..store }
}

/// The correct answer.
pub fn answer(db: &mut Db, call: Call) -> Result<Reply> {
    let now = db.now;
    match call {
        Call::Pop { session } => {
            let last = db.session(&session)?.entries().next_back();
            let seq = last.as_ref().and_then(|it| it.seq);
            edit(db, &session, |session| {
                session.rows.retain(|row| Some(row.seq) != seq);
                Ok(())
            })?;
            Ok(Reply::Entry(last))
        }
        Call::Rewind { session, to } => edit(db, &session, |session| {
            let kept = session.rows[position(session, &to)?].seq;
            session.rows.retain(|row| row.seq <= kept || !is_entry(row));
            Ok(())
        }),
        Call::Update { session, id, payload } => edit(db, &session, |session| {
            let at = position(session, &id)?;
            if let Write::Entry(entry) = &mut session.rows[at].write {
                entry.payload = payload;
            }
            Ok(())
        }),
        Call::Compact { session, through, entries } => edit(db, &session, |session| {
            let replaced = session.rows[position(session, &through)?].seq;
            let later = session.entries().filter(|it| it.seq > Some(replaced));
            let log = entries.into_iter().chain(later).map(Write::Entry).collect();
            session.rows.retain(|row| !is_entry(row));
            session.append(log, now);
            Ok(())
        }),
        Call::Annotate { session, fields } => edit(db, &session, |session| {
            let write = |(key, value)| match (METADATA.to_owned(), value) {
                (namespace, Some(it)) => Write::SetValue { namespace, key, data: Data::Json(it) },
                (namespace, None) => Write::DeleteValue { namespace, key },
            };
            session.append(fields.into_iter().map(write).collect(), now);
            Ok(())
        }),
        Call::Metadata { session } => Ok(Reply::Metadata(metadata(db.session(&session)?))),
        Call::Recent { session, last } => {
            let mut log: Vec<_> = db.session(&session)?.entries().collect();
            Ok(Reply::Entries(log.split_off(log.len().saturating_sub(last))))
        }
        Call::ListPage { page } => {
            let mut rest = db.sessions.iter().filter(|(id, _)| Some(*id) >= page.cursor.as_ref());
            let sessions = rest.by_ref().take(page.limit).map(|(id, it)| it.meta(id)).collect();
            Ok(Reply::Listing(Listing::new(sessions, rest.next().map(|(id, _)| id.clone()))))
        }
        call => db.answer(call),
    }
}

fn edit(db: &mut Db, id: &str, change: impl FnOnce(&mut Session) -> Result<()>) -> Result<Reply> {
    let session = db.session(id)?;
    change(session)?;
    session.last_seq += 1;
    Ok(Reply::Done)
}

fn is_entry(row: &Row) -> bool {
    matches!(row.write, Write::Entry(_))
}

pub fn position(session: &Session, id: &str) -> Result<usize> {
    let is_it = |row: &Row| matches!(&row.write, Write::Entry(entry) if entry.id == id);
    session
        .rows
        .iter()
        .position(is_it)
        .map_or_else(|| refusal(ErrorKind::Invalid, "no such entry"), Ok)
}

pub fn is_metadata(write: &Write) -> bool {
    matches!(
        write,
        Write::SetValue { namespace, .. } | Write::DeleteValue { namespace, .. } if namespace == METADATA
    )
}

fn metadata(session: &Session) -> Metadata {
    let mut fields = Metadata::new();
    for write in session.rows.iter().map(|row| &row.write).filter(|it| is_metadata(it)) {
        match write {
            Write::SetValue { key, data: Data::Json(it), .. } => {
                fields.insert(key.clone(), it.clone())
            }
            Write::DeleteValue { key, .. } => fields.remove(key),
            _ => None,
        };
    }
    fields
}
