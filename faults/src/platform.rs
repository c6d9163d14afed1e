//! Stands in for `linux/` where there is no recorder.

use std::{
    io,
    path::Path,
    process::{Command, ExitStatus},
    time::Duration,
};

use crate::{
    Call, Fault, Injection, NotMeasured, Recording, SpawnError, Traced, inject::Predicate,
};

pub fn probe() -> Result<(), NotMeasured> {
    Err(NotMeasured::NotLinux)
}

pub fn spawn(_: Command, _: bool) -> Result<Traced, SpawnError> {
    Err(NotMeasured::NotLinux.into())
}

pub fn tell_source_lines() {}

pub fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn read_sparse(mut file: &std::fs::File, _: u64) -> io::Result<crate::model::Content> {
    let (mut bytes, mut content) = (Vec::new(), crate::model::Content::default());
    io::Read::read_to_end(&mut file, &mut bytes)?;
    content.write(0, &bytes);
    Ok(content)
}

/// Has no values, so none of its methods can be called.
pub enum Tracer {}

impl Tracer {
    pub fn pid(&self) -> u32 {
        match *self {}
    }
    pub fn begin(&self, _: &Path) -> Result<(), NotMeasured> {
        match *self {}
    }
    pub fn mark(&self, _: u64) {
        match *self {}
    }
    pub fn mark_reply(&self, _: u64) {
        match *self {}
    }
    pub fn mark_output(&self, _: u64) {
        match *self {}
    }
    pub fn slow_disk(&self, _: bool) {
        match *self {}
    }
    pub fn record_reads(&self) {
        match *self {}
    }
    pub fn refused(&self) -> Option<&'static str> {
        match *self {}
    }
    pub fn snapshot(&self) -> Result<Recording, NotMeasured> {
        match *self {}
    }
    pub fn finish(&self) -> Result<Recording, NotMeasured> {
        match *self {}
    }
    pub fn inject(&self, _: Injection) {
        match *self {}
    }
    pub fn clear_injections(&self) {
        match *self {}
    }
    pub fn hold(&self, _: Predicate) -> u64 {
        match *self {}
    }
    pub fn hold_any(&self, _: &Path, _: Predicate) -> u64 {
        match *self {}
    }
    pub fn wait_held(&self, _: u64, _: Duration) -> Option<Call> {
        match *self {}
    }
    pub fn end_hold(&self, _: u64, _: Option<Fault>) {
        match *self {}
    }
    pub fn wait(&self, _: Duration) -> Option<ExitStatus> {
        match *self {}
    }
    pub fn kill(&self) {
        match *self {}
    }
}
