//! The traits are synchronous, so each connection blocks on a runtime of its own.

use async_store::Store;
use sessionproof::{Backend, Capability, Claims, Durability, Entry, Error, Place};
use sessionproof::{Receipt, Result, SessionRepo, Suite, Write};
use tokio::runtime::{Builder, Runtime};

struct Sqlx;

impl Backend for Sqlx {
    fn name(&self) -> String {
        "sqlx".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Power).with([Capability::AtomicCommit, Capability::Verbatim])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let store = runtime.block_on(Store::open(&place.dir.join("sessions.db")));
        Ok(Box::new(Blocking { store: Some(store.map_err(Error::io)?), runtime }))
    }
}

struct Blocking {
    store: Option<Store>,
    runtime: Runtime,
}

fn closed() -> Error {
    Error::io("the store is closed")
}

impl SessionRepo for Blocking {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let item = |write: &Write| match write.clone() {
            Write::Entry(it) => Some((it.id, it.parent, it.kind, it.payload.to_string())),
            _ => None,
        };
        let store = self.store.as_mut().ok_or_else(closed)?;
        let items = writes.iter().filter_map(item).collect();
        self.runtime.block_on(store.append(session, items)).map_err(Error::io)?;
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let store = self.store.as_mut().ok_or_else(closed)?;
        let items = self.runtime.block_on(store.read(session)).map_err(Error::io)?;
        Ok(items
            .into_iter()
            .map(|(id, parent, kind, json)| Entry::new(id, parent, kind, json))
            .collect())
    }

    fn disconnect(&mut self) -> Result<()> {
        let store = self.store.take().ok_or_else(closed)?;
        self.runtime.block_on(store.close()).map_err(Error::io)
    }
}

fn main() {
    Suite::new().backend(Sqlx).main()
}
