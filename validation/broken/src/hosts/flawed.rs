//! The reference host, with a place for a mistake on each of its sides.

use std::sync::Arc;

use sessionproof::host::{
    Host, HostClaims, Model, Reply, Request, Runtime, Setup, ToolCall, Tools,
};
use sessionproof::layer::{self, Call, Layered};
use sessionproof::{Backend, Claims, Place, Result, SessionRepo, Write};
use sessionproof_host::Reference;
use sessionproof_jsonl::Jsonl;

use super::front::{Front, Fronted};

type ModelCall = fn(&dyn Model, &Request) -> Result<Reply>;
type ToolRun = fn(&dyn Tools, &str, &ToolCall) -> Result<String>;
type StoreCall = fn(&mut dyn SessionRepo, Call) -> Result<layer::Reply>;

pub(super) struct Flawed {
    pub name: String,
    /// The defect is a deadlock.
    pub hangs: bool,
    pub reference: Reference,
    pub front: Front,
    /// Whether the reference host is told of the cap, which the front may want to enforce itself.
    pub passes_cap: bool,
    pub model: ModelCall,
    pub tools: ToolRun,
    /// Lies between the host's buffer and its store.
    pub store: StoreCall,
}

impl Flawed {
    pub fn sound() -> Self {
        Self {
            name: String::new(),
            hangs: false,
            reference: Reference::new(Jsonl::new()),
            front: Front::PLAIN,
            passes_cap: true,
            model: |model, request| model.complete(request),
            tools: |tools, session, call| tools.run(session, call),
            store: |repo, call| call.apply(repo),
        }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn built(change: impl FnOnce(Reference) -> Reference) -> Self {
        let sound = Self::sound();
        Self { reference: change(sound.reference), ..sound }
    }

    pub fn front(front: Front) -> Self {
        Self { front, ..Self::sound() }
    }

    pub fn model(model: ModelCall) -> Self {
        Self { model, ..Self::sound() }
    }

    pub fn store(store: StoreCall) -> Self {
        Self { store, ..Self::sound() }
    }
}

/// Makes the call, with `change` applied to its writes if it is a commit.
pub(super) fn rewriting(
    repo: &mut dyn SessionRepo,
    mut call: Call,
    change: impl FnOnce(&mut Vec<Write>),
) -> Result<layer::Reply> {
    if let Call::Commit { writes, .. } = &mut call {
        change(writes);
    }
    call.apply(repo)
}

impl Runtime for Flawed {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn claims(&self) -> HostClaims {
        self.reference.claims()
    }

    fn store(&self) -> Option<Arc<dyn Backend>> {
        self.reference.store()
    }

    fn start(&self, setup: Setup) -> Result<Box<dyn Host>> {
        let mut inner = setup.clone().with_store(Arc::new(Through(setup.store()?, self.store)));
        inner.model = Arc::new(Through(setup.model.clone(), self.model));
        inner.tools = Arc::new(Through(setup.tools.clone(), self.tools));
        inner.cap = setup.cap.filter(|_| self.passes_cap);
        Ok(Box::new(Fronted::new(self.front, self.reference.start(inner)?, setup)))
    }
}

/// A part, and the function that its calls go through.
struct Through<P, F>(P, F);

impl Model for Through<Arc<dyn Model>, ModelCall> {
    fn complete(&self, request: &Request) -> Result<Reply> {
        self.1(&*self.0, request)
    }
}

impl Tools for Through<Arc<dyn Tools>, ToolRun> {
    fn run(&self, session: &str, call: &ToolCall) -> Result<String> {
        self.1(&*self.0, session, call)
    }
}

impl layer::Layer for Through<Box<dyn SessionRepo>, StoreCall> {
    fn call(&mut self, call: Call) -> Result<layer::Reply> {
        self.1(&mut *self.0, call)
    }
}

impl Backend for Through<Arc<dyn Backend>, StoreCall> {
    fn name(&self) -> String {
        self.0.name()
    }

    fn claims(&self) -> Claims {
        self.0.claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Layered(Through(self.0.connect(place)?, self.1))))
    }
}
