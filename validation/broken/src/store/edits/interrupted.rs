//! A store that keeps all of its writes in one file, and replaces that file safely for each.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Capability, Claims, Durability, Place, Result, SessionRepo};

use super::super::base::Db;
use super::super::plant::defect;
use super::base::{CAPABILITIES, answer};
use crate::Defect;

pub(super) fn defects() -> Vec<Defect> {
    let plant = |name, rules: &'static [&str], description, flaw| {
        defect(name, rules, description).in_store(("replaced-file", Flaw::None), flaw)
    };
    vec![
        plant(
            "pop-in-place",
            &["crash.pop", "power.pop", "fault.pop"],
            "pop rewrites the file in place",
            Flaw::InPlace(|it| matches!(it, Call::Pop { .. })),
        ),
        plant(
            "rewind-in-place",
            &["crash.rewind", "power.rewind", "fault.rewind"],
            "rewind rewrites the file in place",
            Flaw::InPlace(|it| matches!(it, Call::Rewind { .. })),
        ),
        plant(
            "update-in-place",
            &["crash.update", "power.update", "fault.update"],
            "update rewrites the file in place",
            Flaw::InPlace(|it| matches!(it, Call::Update { .. })),
        ),
        plant(
            "compact-in-place",
            &["crash.compact", "power.compact", "fault.compact"],
            "compact rewrites the file in place",
            Flaw::InPlace(|it| matches!(it, Call::Compact { .. })),
        ),
        plant(
            "annotate-in-place",
            &["crash.metadata", "power.metadata", "fault.metadata"],
            "annotate rewrites the file in place",
            Flaw::InPlace(|it| matches!(it, Call::Annotate { .. })),
        ),
        plant(
            "tail-index-lags",
            &["crash.recent", "power.recent", "fault.recent"],
            "the last entries come from an index that is saved after the log",
            Flaw::Indexed(|it| matches!(it, Call::Recent { .. })),
        ),
        plant(
            "page-index-lags",
            &["crash.paged-listing", "power.paged-listing", "fault.paged-listing"],
            "pages come from an index that is saved after the sessions",
            Flaw::Indexed(|it| matches!(it, Call::ListPage { .. })),
        ),
        plant(
            "owner-saved-later",
            &["crash.owners", "power.owners", "fault.owners"],
            "a new session is saved first, and given its owner afterwards",
            Flaw::OwnerLater,
        ),
    ]
}

#[derive(Clone, Copy)]
enum Flaw {
    None,
    InPlace(fn(&Call) -> bool),
    /// These reads see only as many writes as a second file has counted.
    Indexed(fn(&Call) -> bool),
    OwnerLater,
}

impl Backend for Flaw {
    fn name(&self) -> String {
        "replaced-file".into()
    }

    fn claims(&self) -> Claims {
        use Capability::{AtomicCommit, Delete, Fork, Lifecycle, Listing, Owners};
        Claims::new(Durability::Power)
            .with([AtomicCommit, Delete, Fork, Lifecycle, Listing, Owners])
            .with(CAPABILITIES.iter().copied())
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let owner = place.owner.clone().unwrap_or_default();
        Ok(Box::new(Layered(Connection { flaw: *self, owner, dir: place.dir.clone() })))
    }
}

struct Connection {
    flaw: Flaw,
    owner: String,
    dir: PathBuf,
}

impl Connection {
    fn load<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        match fs::read(self.dir.join(name)) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(T::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    fn overwrite(&self, name: &str, content: &impl serde::Serialize) -> Result<()> {
        let mut file = File::create(self.dir.join(name))?;
        file.write_all(&serde_json::to_vec(content)?)?;
        Ok(file.sync_all()?)
    }

    fn replace(&self, name: &str, content: &impl serde::Serialize) -> Result<()> {
        self.overwrite("draft", content)?;
        fs::rename(self.dir.join("draft"), self.dir.join(name))?;
        Ok(File::open(&self.dir)?.sync_all()?)
    }
}

impl Layer for Connection {
    fn call(&mut self, call: Call) -> Result<Reply> {
        if call == (Call::Disconnect {}) {
            return Ok(Reply::Done);
        }
        let mut writes: Vec<(String, Call)> = self.load("writes")?;
        if matches!(self.flaw, Flaw::Indexed(reads) if reads(&call)) {
            writes.truncate(self.load("index")?);
        }
        let mut db = Db::default();
        for (_, write) in writes.iter().filter(|(owner, _)| *owner == self.owner) {
            answer(&mut db, write.clone())?;
        }
        let reply = answer(&mut db, call.clone())?;
        if !call.is_write() {
            return Ok(reply);
        }
        if matches!((self.flaw, &call), (Flaw::OwnerLater, Call::Create { .. })) {
            let unowned = (Place::DEFAULT_OWNER.to_owned(), call.clone());
            self.replace("writes", &[&writes[..], &[unowned]].concat())?;
        }
        writes.push((self.owner.clone(), call.clone()));
        match self.flaw {
            Flaw::InPlace(flawed) if flawed(&call) => self.overwrite("writes", &writes)?,
            _ => self.replace("writes", &writes)?,
        }
        if let Flaw::Indexed(_) = self.flaw {
            // The write itself is safe, so this is not worth an error.
            let _ = self.replace("index", &writes.len());
        }
        Ok(reply)
    }
}
