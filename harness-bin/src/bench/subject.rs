//! The store being measured, and places for it.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sessionproof::cli::TempPlace;
use sessionproof::{Adapter, Backend, Capability, Place};

#[derive(Clone)]
pub struct Subject {
    pub backend: Arc<dyn Backend>,
    /// How to start an adapter again.
    launch: Option<Arc<(Command, Duration)>>,
}

impl Subject {
    pub fn built_in(backend: Arc<dyn Backend>) -> Self {
        Self { backend, launch: None }
    }

    pub fn adapter(command: Command, timeout: Duration) -> Result<Self> {
        let adapter =
            Adapter::start(&command, timeout).map_err(|it| anyhow!("{}", it.message()))?;
        Ok(Self { backend: Arc::new(adapter), launch: Some(Arc::new((command, timeout))) })
    }

    pub fn place(&self, dir: &Path) -> Result<TempPlace> {
        let subject = self.clone();
        TempPlace::new(dir, move |place| subject.destroy(place))
            .with_context(|| format!("cannot make a folder in {dir:?}"))
    }

    fn destroy(&self, place: &Place) {
        if !self.backend.claims().has(Capability::Server) {
            return;
        }
        let destroyed = match self.launch.as_deref() {
            // A new process, since the measured one may be dead or stuck.
            Some((command, timeout)) => {
                Adapter::start(command, *timeout).and_then(|it| it.destroy(place))
            }
            None => self.backend.destroy(place),
        };
        if let Err(error) = destroyed {
            eprintln!(
                "warning: `destroy` failed ({}), so {} may be left on the server",
                error.kind(),
                place.namespace
            );
        }
    }
}
