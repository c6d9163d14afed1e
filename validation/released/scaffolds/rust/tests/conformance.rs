//! Translates sessionproof's calls into the store's, and runs a test for each rule.

use my_store::Store;
use sessionproof::{
    Backend, Capability, Claims, Durability, Entry, Error, ErrorKind, Place, Receipt, Result,
    SessionRepo, Write,
};

struct MyStore;

impl Backend for MyStore {
    fn name(&self) -> String {
        "my-store".to_owned()
    }

    /// What acknowledged data survives. Each capability switches on more rules.
    fn claims(&self) -> Claims {
        Claims::new(Durability::Power).with([Capability::Delete, Capability::AtomicCommit])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Connection(Store::new(&place.dir))))
    }
}

struct Connection(Store);

impl SessionRepo for Connection {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let records = writes.iter().map(|write| match write.clone() {
            Write::Entry(it) => Ok((it.id, it.parent, it.kind, it.payload.to_string())),
            _ => Err(Error::new(ErrorKind::Unsupported, "the store holds only entries")),
        });
        self.0.append(session, records.collect::<Result<_>>()?).map_err(classify)?;
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let records = self.0.read(session).map_err(classify)?.into_iter();
        Ok(records.map(|(id, parent, kind, json)| Entry::new(id, parent, kind, json)).collect())
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.0.remove(session).map_err(classify)
    }
}

/// `Invalid` promises that nothing changed; `Io` leaves that open.
fn classify(error: std::io::Error) -> Error {
    match error.kind() {
        std::io::ErrorKind::InvalidFilename => Error::new(ErrorKind::Invalid, error),
        _ => Error::io(error),
    }
}

fn main() {
    sessionproof::Suite::new().backend(MyStore).main();
}
