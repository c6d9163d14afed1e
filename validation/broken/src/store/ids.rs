//! Ids that are changed on their way to the disk.

use sessionproof::layer::{Call, Reply};
use sessionproof::{ErrorKind, Write};

use super::base::refusal;
use super::plant::{Draft, defect, id};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "numeric-session-ids",
            &["ids.ordinary"],
            "a session id that looks like a number is stored as one",
        )
        .ids_collide(as_number),
        defect(
            "numeric-entry-ids",
            &["ids.ordinary"],
            "an entry id that looks like a number is read as one",
        )
        .on_log(|log| log.iter_mut().for_each(|it| it.id = as_number(&it.id))),
        defect(
            "sanitised-ids",
            &["ids.distinct"],
            "characters that a file name cannot have become _",
        )
        .ids_collide(sanitised),
        defect("case-blind-ids", &["ids.distinct"], "session ids are compared without case")
            .ids_collide(str::to_lowercase),
        defect(
            "truncated-ids",
            &["ids.distinct"],
            "only the first 255 characters of a session id count",
        )
        .ids_collide(|id| id.chars().take(255).collect()),
        defect("escape-not-escaped", &["ids.distinct"], "/ is stored as %2F, and % as itself")
            .ids_collide(|id| id.replace('/', "%2F")),
        defect("delete-by-pattern", &["ids.distinct"], "delete puts the id into LIKE").before(
            |db, call| {
                if let Call::Delete { session } = call {
                    db.sessions.retain(|id, _| !is_like(id.as_bytes(), session.as_bytes()));
                }
            },
        ),
        defect(
            "counter-under-a-suffix",
            &["ids.derived"],
            "each commit replaces the record under the session's id and :counter",
        )
        .before(|db, call| {
            if let Call::Commit { session, .. } = call {
                db.sessions.remove(&format!("{session}:counter"));
            }
        }),
        defect(
            "ids-block-each-other",
            &["ids.independent"],
            "an id is refused if another has its file name",
        )
        .answers(|db, call| {
            let (id, name) = (id(&call), sanitised(&id(&call)));
            let is_new = matches!(call, Call::Create { .. });
            if is_new && db.sessions.keys().any(|it| *it != id && sanitised(it) == name) {
                return refusal(ErrorKind::AlreadyExists, "the file exists");
            }
            db.answer(call)
        }),
        defect(
            "lineage-is-a-file-name",
            &["ids.forks"],
            "a fork stores its source's file name as its lineage",
        )
        .after_fork(|fork, _| fork.forked_from = fork.forked_from.as_deref().map(sanitised)),
        defect(
            "empty-parent-is-none",
            &["ids.entries"],
            "a parent whose id is empty is stored as none",
        )
        .on_entry(|entry| _ = entry.parent.take_if(|it| it.is_empty())),
        defect(
            "keys-joined-by-colon",
            &["ids.keys"],
            "a value is found by its namespace and key, joined by a colon",
        )
        .keys_joined_by(":"),
    ]
}

fn as_number(id: &str) -> String {
    id.parse::<u64>().map_or_else(|_| id.to_owned(), |number| number.to_string())
}

fn sanitised(id: &str) -> String {
    id.replace(['/', '\\', ':', '*', '?', '"'], "_")
}

/// SQL's `LIKE`.
pub(super) fn is_like(text: &[u8], pattern: &[u8]) -> bool {
    match (pattern, text) {
        ([b'%', rest @ ..], _) => (0..=text.len()).any(|at| is_like(&text[at..], rest)),
        ([wanted, rest @ ..], [first, text @ ..]) => {
            (*wanted == b'_' || wanted == first) && is_like(text, rest)
        }
        _ => pattern.is_empty() && text.is_empty(),
    }
}

impl Draft {
    /// Ids with one stored form reach one session. Replies still name the id that was asked for.
    fn ids_collide(self, stored: fn(&str) -> String) -> Defect {
        self.answers(move |db, mut call| {
            let asked = id(&call);
            if let Call::Create { session }
            | Call::Open { session }
            | Call::Commit { session, .. }
            | Call::Entries { session }
            | Call::Delete { session } = &mut call
                && let Some(twin) = db.sessions.keys().find(|it| stored(it) == stored(&asked))
            {
                session.clone_from(twin);
            }
            let mut reply = db.answer(call)?;
            if let Reply::Meta(meta) = &mut reply {
                meta.id = asked;
            }
            Ok(reply)
        })
    }

    /// Setting a value also sets those whose address is spelt the same once it is joined.
    pub(super) fn keys_joined_by(self, separator: &'static str) -> Defect {
        let joined = move |write: &Write| match write {
            Write::SetValue { namespace, key, data } => {
                Some((format!("{namespace}{separator}{key}"), data.clone()))
            }
            _ => None,
        };
        self.after(move |db, call, _| {
            let Call::Commit { session, writes, .. } = call else { return };
            for (address, new) in writes.iter().filter_map(joined) {
                for row in &mut db.create(session).rows {
                    if joined(&row.write).is_some_and(|(other, _)| other == address)
                        && let Write::SetValue { data, .. } = &mut row.write
                    {
                        data.clone_from(&new);
                    }
                }
            }
        })
    }
}
