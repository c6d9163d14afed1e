//! A whole backend and its conformance test: a file for each session, replaced on every commit.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::PathBuf;

use sessionproof::{Backend, Capability, Claims, Durability, Entry, Error, ErrorKind, Place};
use sessionproof::{Receipt, Result, SessionRepo, Suite, Write};

struct Files;

impl Backend for Files {
    fn name(&self) -> String {
        "files".into()
    }

    fn claims(&self) -> Claims {
        // It never syncs, so it does not claim `Power`.
        Claims::new(Durability::Process).with([Capability::AtomicCommit])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Folder(place.dir.clone())))
    }
}

struct Folder(PathBuf);

impl Folder {
    fn file(&self, session: &str) -> Result<PathBuf> {
        if session.len() > 100 {
            return Err(Error::new(ErrorKind::Invalid, "the id is too long"));
        }
        let hex: String = session.bytes().map(|byte| format!("{byte:02x}")).collect();
        Ok(self.0.join(format!("s{hex}.json")))
    }
}

impl SessionRepo for Folder {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let mut entries = self.entries(session)?;
        for write in writes {
            let Write::Entry(entry) = write else {
                return Err(Error::new(ErrorKind::Unsupported, "only entries are stored"));
            };
            entries.push(entry.clone());
        }
        let draft = self.0.join("draft");
        fs::write(&draft, serde_json::to_vec(&entries)?)?;
        fs::rename(draft, self.file(session)?)?;
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        match fs::read(self.file(session)?) {
            Err(error) if error.kind() == NotFound => Ok(Vec::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }
}

fn main() {
    Suite::new().backend(Files).main()
}
