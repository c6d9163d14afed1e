//! Defects that show without a crash.

use sessionproof::layer::{Call, Layer, Layered, Reply};
use sessionproof::{Backend, Claims, Place, Result, SessionRepo};
use sessionproof_memory::Memory;

use crate::Defect;
use crate::defect::Subject;

struct OpenCreates(Box<dyn SessionRepo>);

impl Layer for OpenCreates {
    fn call(&mut self, call: Call) -> Result<Reply> {
        match call {
            Call::Open { session } => Call::Create { session }.apply(&mut *self.0),
            call => call.apply(&mut *self.0),
        }
    }
}

struct Store;

impl Backend for Store {
    fn name(&self) -> String {
        "open-creates".into()
    }

    fn claims(&self) -> Claims {
        Memory::new().claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(Layered(OpenCreates(Memory::new().connect(place)?))))
    }
}

pub(crate) fn defects() -> Vec<Defect> {
    vec![Defect::new(
        "open-creates",
        &["lifecycle.open-missing"],
        "open makes the session that it does not find",
        ("memory", Subject::store(Memory::new())),
        Subject::store(Store),
    )]
}
