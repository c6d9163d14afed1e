//! Stores on a server. The server is a map in this process, so it is sound only within one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sessionproof::Capability::{Lifecycle, Listing, Server};
use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Claims, Durability, Place, Result, SessionRepo};

use super::base::Db;
use super::plant::{Draft, defect};
use crate::Defect;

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
    ]
}

#[derive(Clone)]
struct FakeServer {
    schemas: Arc<Mutex<BTreeMap<String, Db>>>,
    schema: fn(&Place) -> String,
    destroys: fn(&str, &str) -> bool,
}

impl FakeServer {
    fn new() -> Self {
        Self {
            schemas: Arc::default(),
            schema: |place| place.namespace.clone(),
            destroys: |schema, doomed| schema == doomed,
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
        Claims::new(Durability::Restart).with([Lifecycle, Listing, Server])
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
        self.0.schemas().entry(self.1.clone()).or_default().answer(call)
    }
}

impl Draft {
    fn on_server(self, change: fn(&mut FakeServer)) -> Defect {
        let mut broken = FakeServer::new();
        change(&mut broken);
        self.in_store(("server", FakeServer::new()), broken)
    }
}
