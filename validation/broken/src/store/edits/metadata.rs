//! A session's named fields, and pages of sessions.

use sessionproof::layer::{Call, Layer, Reply};
use sessionproof::{Listing, Metadata, Result};

use super::super::base::{Connection, Db};
use super::base::{answer, is_metadata};
use super::{defect, sent_to, work_a_while};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "annotate-replaces-all",
            &["metadata.fields"],
            "the fields given replace all others",
        )
        .answers(|db, call| {
            if let Call::Annotate { session, .. } = &call {
                db.session(session)?.keep(|it| !is_metadata(it));
            }
            answer(db, call)
        }),
        defect(
            "metadata-is-shared",
            &["metadata.isolation", "metadata.forks"],
            "every session holds the same object for its metadata",
        )
        .answers(|db, call| {
            if matches!(call, Call::Annotate { .. }) {
                for other in Vec::from_iter(db.sessions.keys().cloned()) {
                    answer(db, sent_to(&call, &other))?;
                }
            }
            answer(db, call)
        }),
        defect("delete-leaves-metadata", &["metadata.after-delete"], "delete leaves the metadata")
            .answers(keeping_metadata),
        defect(
            "annotate-without-lock",
            &["concurrency.annotate"],
            "annotate reads all fields, and later writes all of them back",
        )
        .around(|store, (), call| {
            let Call::Annotate { session, fields } = call else { return store.call(call) };
            let read = metadata(store, &session)?.into_iter().map(|(name, it)| (name, Some(it)));
            work_a_while();
            let overwritten = metadata(store, &session)?.into_keys().map(|name| (name, None));
            let fields = overwritten.chain(read).chain(fields).collect();
            store.call(Call::Annotate { session, fields })
        }),
        defect(
            "page-skips-its-cursor",
            &["paging.complete"],
            "the cursor is the next page's first id, and that page starts after it",
        )
        .answers(|db, mut call| {
            if let Call::ListPage { page } = &mut call {
                page.cursor.iter_mut().for_each(|cursor| cursor.push('\0'));
            }
            answer(db, call)
        }),
        defect("pages-by-offset", &["paging.stable"], "the cursor is an offset").answers(
            |db, call| {
                let Call::ListPage { page } = call else { return answer(db, call) };
                let start = page.cursor.and_then(|it| it.parse().ok()).unwrap_or(0);
                let sessions = db.sessions.iter().skip(start).take(page.limit);
                let next = Some(start + page.limit).filter(|end| *end < db.sessions.len());
                let sessions = sessions.map(|(id, it)| it.meta(id)).collect();
                Ok(Reply::Listing(Listing::new(sessions, next.map(|it| it.to_string()))))
            },
        ),
    ]
}

fn keeping_metadata(db: &mut Db, call: Call) -> Result<Reply> {
    match &call {
        Call::Delete { session } => {
            let mut left = db.create(session).clone();
            left.keep(is_metadata);
            db.leftovers.insert(session.clone(), left);
        }
        Call::Create { session } => db.sessions.extend(db.leftovers.remove_entry(session)),
        _ => {}
    }
    answer(db, call)
}

fn metadata(store: &mut Connection, session: &str) -> Result<Metadata> {
    match store.call(Call::Metadata { session: session.to_owned() })? {
        Reply::Metadata(fields) => Ok(fields),
        _ => Ok(Metadata::new()),
    }
}
