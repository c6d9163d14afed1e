//! Making a source ready for rules, with the server and the earlier releases of its run.

use std::sync::Arc;

use super::Suite;
use super::source::Source;
use super::subject::Subject;
use crate::Capability;
use crate::cleanup::halt_if_interrupted;
use crate::host::Candidate;
use crate::machine::reserve_descriptors;

pub(super) fn open(source: &Source, suite: &Suite) -> Result<Arc<dyn Subject>, String> {
    reserve_descriptors(suite.width() + suite.width_for_waiting().unwrap_or(0))?;
    // An adapter that an interrupt kills during its handshake is not at fault.
    start(source, suite).inspect_err(|_| halt_if_interrupted())
}

fn start(source: &Source, suite: &Suite) -> Result<Arc<dyn Subject>, String> {
    let timeout = suite.settings.timeout;
    let server = suite.server.as_ref().map(|server| server.open(timeout)).transpose()?;
    let tested = |host: Candidate| -> Arc<dyn Subject> {
        host.holdings.use_server(server.clone());
        Arc::new(host.tested_at(suite.durability))
    };
    let mut store = match source {
        Source::Host(runtime, launch) => {
            let host = Candidate::of(runtime.clone(), launch.clone(), timeout);
            return Ok(tested(host));
        }
        Source::HostAdapter(launch) => {
            let host =
                Candidate::behind(launch.clone(), timeout).map_err(|it| it.message().to_owned())?;
            return Ok(tested(host));
        }
        #[cfg(feature = "agent")]
        Source::Agent(program) => return super::agent_subject::open(program, suite),
        Source::Backend(..) | Source::Adapter(_) => source.start_store(timeout)?,
    };
    store.claims.durability = suite.durability.unwrap_or(store.declared_durability);
    store.use_server(server.clone(), &suite.settings)?;
    if server.is_some() && !store.claims.has(Capability::Server) {
        store.holdings.note("it does not claim `server`, so it was not tested with one".into());
    }
    Ok(suite.releases.attach(store, server.as_ref(), &suite.settings)?)
}
