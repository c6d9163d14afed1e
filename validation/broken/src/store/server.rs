//! Stores on a server. The server is a map in this process, so it is sound only within one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sessionproof::Capability::{Alarms, Delete, Lifecycle, Listing, Server, Transfer};
use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Claims, Durability, Place, Result, SessionRepo, Write};

use super::base::Db;
use super::plant::{Draft, defect};
use crate::Defect;

const EVERY_WRITE: &[&str] = &["log.places-every-write"];

pub(super) fn defects() -> Vec<Defect> {
    vec![
        defect(
            "schema-from-folder",
            &["server.namespace"],
            "the data is keyed by the folder as well as the namespace",
        )
        .on_server(|it| it.schema = |place| format!("{} {}", place.namespace, place.dir.display())),
        defect(
            "namespace-cut-short",
            &["server.namespace", "server.destroy"],
            "only the first 30 characters of the namespace count",
        )
        .on_server(|it| it.schema = |place| place.namespace.chars().take(30).collect()),
        defect("destroy-does-nothing", &["server.destroy"], "destroy leaves the namespace's data")
            .on_server(|it| it.destroys = |_, _| false),
        defect(
            "destroy-by-prefix",
            &["server.destroy"],
            "destroy removes every namespace that starts with the one given",
        )
        .on_server(|it| it.destroys = |schema, doomed| schema.starts_with(doomed)),
        defect("delete-in-every-namespace", EVERY_WRITE, "delete leaves out the namespace")
            .on_server(|it| it.reaches_all = |call| matches!(call, Call::Delete { .. })),
        defect("import-in-every-namespace", EVERY_WRITE, "import replaces the log in any namespace")
            .on_server(|it| it.reaches_all = |call| matches!(call, Call::Import { .. })),
        defect("alarm-in-every-namespace", EVERY_WRITE, "clearing an alarm leaves out the namespace")
            .on_server(|it| {
                it.reaches_all = |call| {
                    matches!(call, Call::Commit { writes, .. } if writes[..] == [Write::Alarm { at: None }])
                }
            }),
    ]
}

#[derive(Clone)]
struct FakeServer {
    schemas: Arc<Mutex<BTreeMap<String, Db>>>,
    schema: fn(&Place) -> String,
    destroys: fn(&str, &str) -> bool,
    /// Whether a call also applies to the other namespaces.
    reaches_all: fn(&Call) -> bool,
}

impl FakeServer {
    fn new() -> Self {
        Self {
            schemas: Arc::default(),
            schema: |place| place.namespace.clone(),
            destroys: |schema, doomed| schema == doomed,
            reaches_all: |_| false,
        }
    }

    fn schemas(&self) -> MutexGuard<'_, BTreeMap<String, Db>> {
        self.schemas.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for FakeServer {
    fn name(&self) -> String {
        "server".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Restart)
            .with([Lifecycle, Listing, Server, Delete, Transfer, Alarms])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Layered(Client(self.clone(), (self.schema)(place)))))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        let doomed = (self.schema)(place);
        self.schemas().retain(|schema, _| !(self.destroys)(schema, &doomed));
        Ok(())
    }
}

struct Client(FakeServer, String);

impl Layer for Client {
    fn call(&mut self, call: Call) -> Result<Reply> {
        let mut schemas = self.0.schemas();
        if (self.0.reaches_all)(&call) {
            let others = schemas.iter_mut().filter(|(schema, _)| **schema != self.1);
            others.for_each(|(_, db)| drop(db.answer(call.clone())));
        }
        schemas.entry(self.1.clone()).or_default().answer(call)
    }
}

impl Draft {
    fn on_server(self, change: fn(&mut FakeServer)) -> Defect {
        let mut broken = FakeServer::new();
        change(&mut broken);
        self.in_store(("server", FakeServer::new()), broken)
    }
}
