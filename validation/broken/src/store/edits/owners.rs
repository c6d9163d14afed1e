//! A store with one space of ids, which refuses an id that another owner has.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Capability, Claims, ErrorKind, Listing, Place, Result, SessionRepo};

use super::super::base::refusal;
use super::super::plant::defect;
use super::base::editable;
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let plant = |name, rules, description, broken| {
        defect(name, rules, description).in_store(("guarded", SOUND), broken)
    };
    let unchecked = |name, rules, description, unchecked| {
        plant(name, rules, description, Guarded { unchecked, ..SOUND })
    };
    let every = &["owners.every-operation"];
    vec![
        unchecked(
            "read-ignores-owner",
            &["owners.unseen"][..],
            "`entries` does not look at the owner",
            |it| matches!(it, Call::Entries { .. }),
        ),
        unchecked(
            "recent-ignores-owner",
            every,
            "a read of the last entries does not look at the owner",
            |it| matches!(it, Call::Recent { .. }),
        ),
        unchecked("value-ignores-owner", every, "`value` does not look at the owner", |it| {
            matches!(it, Call::Value { .. })
        }),
        unchecked("update-ignores-owner", every, "`update` does not look at the owner", |it| {
            matches!(it, Call::Update { .. })
        }),
        unchecked("fork-ignores-owner", every, "`fork` does not look at the owner", |it| {
            matches!(it, Call::Fork { .. })
        }),
        unchecked("delete-ignores-owner", every, "`delete` does not look at the owner", |it| {
            matches!(it, Call::Delete { .. })
        }),
        unchecked(
            "page-ignores-owner",
            every,
            "a paged listing does not look at the owner",
            |it| matches!(it, Call::ListPage { .. }),
        ),
        unchecked("pop-ignores-owner", every, "`pop` does not look at the owner", |it| {
            matches!(it, Call::Pop { .. })
        }),
        plant(
            "owner-folds-case",
            &["owners.names"],
            "owners are compared without regard to case",
            Guarded { same: str::eq_ignore_ascii_case, ..SOUND },
        ),
        plant(
            "owner-is-global",
            &["owners.side-by-side"],
            "every connection acts for the owner who connected last",
            Guarded { shares_owner: true, ..SOUND },
        ),
    ]
}

#[derive(Clone, Copy)]
struct Guarded {
    unchecked: fn(&Call) -> bool,
    same: fn(&str, &str) -> bool,
    shares_owner: bool,
}

const SOUND: Guarded = Guarded { unchecked: |_| false, same: |a, b| a == b, shares_owner: false };

impl Backend for Guarded {
    fn name(&self) -> String {
        "guarded".into()
    }

    fn claims(&self) -> Claims {
        editable().claims.with([Capability::Owners])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let (inner, owner) = (editable().connect(place)?, place.owner.clone().unwrap_or_default());
        if self.shares_owner {
            fs::write(place.dir.join("owner"), &owner)?;
        }
        Ok(Box::new(Layered(Guard { store: *self, inner, owner, dir: place.dir.clone() })))
    }
}

struct Guard {
    store: Guarded,
    inner: Box<dyn SessionRepo>,
    owner: String,
    dir: PathBuf,
}

impl Layer for Guard {
    fn call(&mut self, call: Call) -> Result<Reply> {
        if self.store.shares_owner {
            self.owner = fs::read_to_string(self.dir.join("owner"))?;
        }
        let file = self.dir.join("owners");
        let mut owners: BTreeMap<String, String> =
            serde_json::from_slice(&fs::read(&file).unwrap_or_default()).unwrap_or_default();
        let is_foreign = |id: &str| {
            !(self.store.unchecked)(&call)
                && owners.get(id).is_some_and(|owner| !(self.store.same)(owner, &self.owner))
        };
        let source = if let Call::Fork { source, .. } = &call { Some(&**source) } else { None };
        if call.session().into_iter().chain(source).any(is_foreign) {
            return refusal(ErrorKind::Invalid, "the session is another owner's");
        }
        let mut reply = call.apply(&mut *self.inner)?;
        if let Reply::Sessions(sessions) | Reply::Listing(Listing { sessions, .. }) = &mut reply {
            sessions.retain(|it| !is_foreign(&it.id));
        }
        match call {
            Call::Delete { session } => _ = owners.remove(&session),
            Call::Create { session }
            | Call::Fork { session, .. }
            | Call::Import { session, .. } => {
                owners.entry(session).or_insert_with(|| self.owner.clone());
            }
            _ => return Ok(reply),
        }
        fs::write(file, serde_json::to_vec(&owners)?)?;
        Ok(reply)
    }
}
