//! A store or a host, as the user gave it.

use std::sync::Arc;
use std::time::Duration;

use crate::Backend;
use crate::harness::Store;
use crate::host::Runtime;
use crate::wire::Launch;

/// A subject as the user gave it.
pub(super) enum Source {
    Backend(Arc<dyn Backend>, Option<Launch>),
    Adapter(Launch),
    Host(Arc<dyn Runtime>, Option<Launch>),
    HostAdapter(Launch),
    #[cfg(feature = "agent")]
    Agent(Arc<crate::agent::Program>),
}

impl Source {
    pub fn start_store(&self, timeout: Duration) -> Result<Store, String> {
        match self {
            Self::Backend(backend, launch) => {
                Ok(Store::in_process(backend.clone(), launch.clone(), timeout))
            }
            Self::Adapter(launch) => {
                Store::behind(launch.clone(), timeout).map_err(|it| it.message().to_owned())
            }
            Self::Host(..) | Self::HostAdapter(_) => Err("it is a host, not a store".to_owned()),
            #[cfg(feature = "agent")]
            Self::Agent(_) => Err("it is an agent program, not a store".to_owned()),
        }
    }

    /// Gives a subject that runs in this process a way into another, unless it has one.
    pub fn served_by(&mut self, command: Launch) {
        if let Self::Backend(_, launch @ None) | Self::Host(_, launch @ None) = self {
            *launch = Some(command);
        }
    }

    /// Answers the protocol on stdio.
    pub fn serve(&self) -> std::io::Result<()> {
        match self {
            Self::Backend(backend, _) => crate::serve(&**backend),
            Self::Host(runtime, _) => crate::host::serve(runtime.clone()),
            Self::Adapter(_) | Self::HostAdapter(_) => {
                Err(std::io::Error::other("an adapter serves itself"))
            }
            #[cfg(feature = "agent")]
            Self::Agent(_) => Err(std::io::Error::other("an agent program is not served")),
        }
    }
}
