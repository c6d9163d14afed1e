//! The server that a store keeps its data on: one that the harness starts, or one that it is given.

mod clients;
mod instance;
mod ports;
mod presets;
mod private;
mod recipe;
mod running;
mod warm_up;
mod workspace;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

pub(crate) use clients::RowCounts;
use instance::Instance;
pub(crate) use private::PrivateServer;
use recipe::Recipe;
use sessionproof_faults::Relay;
use warm_up::WarmUp;

use crate::Place;
use crate::sync::Locked;

const LOOPBACK: &str = "127.0.0.1";

/// The user's words for a server.
pub(crate) enum Choice {
    Start(String),
    Upstream(String),
}

/// Opens the chosen server once, for all the subjects of a run. It ends with the last of them.
pub(crate) struct ServerSource {
    choice: Choice,
    opened: Mutex<Weak<Server>>,
}

impl ServerSource {
    pub fn new(choice: Choice) -> Self {
        Self { choice, opened: Mutex::default() }
    }

    pub fn open(&self, timeout: Duration) -> Result<Arc<Server>, String> {
        let mut opened = self.opened.locked();
        if let Some(server) = opened.upgrade() {
            return Ok(server);
        }
        let server = Arc::new(match &self.choice {
            Choice::Start(text) => Server::start(text, timeout)?,
            Choice::Upstream(text) => Server::upstream(text, timeout)?,
        });
        *opened = Arc::downgrade(&server);
        Ok(server)
    }
}

/// The server that all rules share, but for those that kill one.
pub(crate) struct Server {
    host: String,
    addresses: Vec<SocketAddr>,
    started: Option<(Instance, Arc<Recipe>)>,
}

impl Server {
    fn start(text: &str, timeout: Duration) -> Result<Self, String> {
        let recipe = Arc::new(Recipe::new(text, timeout)?);
        let folder = recipe.workspace.path_for_a_copy();
        let instance = (recipe.fill(&folder).map_err(|cause| cause.to_string()))
            .and_then(|()| Instance::start(&recipe, &folder))
            .map_err(|cause| format!("{cause}{}", recipe.advice()))?;
        let addresses = vec![instance.address];
        Ok(Self { host: LOOPBACK.to_owned(), addresses, started: Some((instance, recipe)) })
    }

    fn upstream(text: &str, timeout: Duration) -> Result<Self, String> {
        // Not echoed: a URL given by mistake may hold a password.
        let (host, port) = (text.rsplit_once(':'))
            .filter(|(host, _)| !host.is_empty() && !host.contains(['@', '/']))
            .and_then(|(host, port)| Some((host.trim_matches(['[', ']']), port.parse().ok()?)))
            .ok_or("an upstream server is given as HOST:PORT, such as 127.0.0.1:6379")?;
        let unreachable = |cause| format!("cannot reach the server at {text}: {cause}");
        let addresses: Vec<_> = (host, port).to_socket_addrs().map_err(unreachable)?.collect();
        let mut reached = Err(std::io::ErrorKind::NotFound.into());
        for address in &addresses {
            reached = reached.or_else(|_| std::net::TcpStream::connect_timeout(address, timeout));
        }
        reached.map_err(unreachable)?;
        Ok(Self { host: host.to_owned(), addresses, started: None })
    }

    /// Whether the harness started it, and so can start and kill more like it.
    pub fn is_started(&self) -> bool {
        self.started.is_some()
    }

    pub fn is_a_preset(&self) -> bool {
        self.started.as_ref().is_some_and(|(_, recipe)| recipe.is_a_preset())
    }

    /// What the user should know of how it was set up.
    pub fn shortcoming(&self) -> Option<&'static str> {
        self.started.as_ref()?.1.shortcoming
    }

    pub fn warm_up(&self) -> Option<Arc<WarmUp>> {
        self.started.as_ref()?.0.warm_up.clone()
    }

    /// Whether starting one takes a good part of a second.
    pub fn is_heavy(&self) -> bool {
        self.started.as_ref().is_some_and(|(instance, _)| instance.had_much_data)
    }

    /// Whether it is known to checksum its log, and so to cope with a sector that is lost or torn.
    pub fn checksums_its_log(&self) -> bool {
        self.started.as_ref().is_some_and(|(_, recipe)| recipe.checksums_its_log())
    }

    /// Names the server itself in a place.
    pub fn point(&self, place: &mut Place) {
        self.point_at(place, &self.host, self.addresses[0].port());
    }

    /// Names a relay in a place.
    pub fn point_through(&self, place: &mut Place, relay: &Relay) {
        self.point_at(place, LOOPBACK, relay.port());
    }

    fn point_at(&self, place: &mut Place, host: &str, port: u16) {
        place.host = Some(host.to_owned());
        place.port = Some(port);
        place.url = self.started.as_ref().and_then(|(_, recipe)| recipe.url(port));
    }

    pub fn relay(&self) -> std::io::Result<Relay> {
        Relay::to(&self.addresses)
    }

    /// Another server like this one, with no data. It starts when it is first needed.
    pub fn another(&self) -> std::io::Result<PrivateServer> {
        let (_, recipe) = self.started.as_ref().ok_or(std::io::ErrorKind::Unsupported)?;
        PrivateServer::new(Arc::clone(recipe))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A thread that hangs may still hold the recipe.
        if let Some((instance, recipe)) = self.started.take() {
            drop(instance);
            recipe.workspace.sweep();
        }
    }
}
