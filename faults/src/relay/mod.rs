//! A TCP relay that breaks a link at a chosen turn. It knows no protocol.

mod link;

use std::{
    collections::BTreeMap,
    fmt, io,
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use self::link::Link;

/// What a [`Relay`] does to one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkFault {
    /// The link is cut before the server gets any of the request.
    LoseRequest,
    /// The link is cut when the server starts to reply.
    LoseReply,
    /// The server gets half of the request's first read, and the link is cut.
    HalfRequest,
    /// The client gets half of the reply's first read, and the link is cut.
    HalfReply,
    /// The request waits for [`Relay::release`]. It then arrives even if the client has hung up.
    HoldRequest,
    /// The reply waits for [`Relay::release`].
    HoldReply,
}

impl fmt::Display for LinkFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LoseRequest => "request lost",
            Self::LoseReply => "reply lost",
            Self::HalfRequest => "request cut in half",
            Self::HalfReply => "reply cut in half",
            Self::HoldRequest => "request held",
            Self::HoldReply => "reply held",
        })
    }
}

/// What a client sent on one link before the server answered, and that answer. Only the sizes are
/// kept, since the bytes may hold a password.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Turn {
    /// The link's number, from 1.
    pub link: usize,
    /// The bytes that the client sent.
    pub sent: usize,
    /// The bytes that the server answered with.
    pub answered: usize,
    /// What was done to it.
    pub fault: Option<LinkFault>,
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "link {}: {} bytes sent, {} answered", self.link, self.sent, self.answered)?;
        self.fault.map_or(Ok(()), |fault| write!(f, "   <- {fault}"))
    }
}

/// Listens on 127.0.0.1, and passes each connection on to a server. Dropping it cuts its links.
pub struct Relay {
    shared: Arc<Shared>,
    port: u16,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    server: Vec<SocketAddr>,
    links: BTreeMap<usize, Link>,
    turns: Vec<Turn>,
    /// The fault to come, and the position of its turn.
    plan: Option<(usize, LinkFault)>,
    is_holding: bool,
    is_closed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the condition came true within the limit.
    fn wait_until(&self, limit: Duration, condition: impl Fn(&State) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), limit, |it| !condition(it));
        condition(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

impl Relay {
    /// A relay to the first of these addresses that takes a connection.
    ///
    /// # Errors
    /// If there is no port or thread to be had.
    pub fn to(server: &[SocketAddr]) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let relay = Self { shared: Arc::default(), port: listener.local_addr()?.port() };
        relay.redirect(server);
        let shared = Arc::clone(&relay.shared);
        thread::Builder::new().name("relay".into()).spawn(move || {
            let clients = listener.incoming().take_while(|_| !shared.lock().is_closed);
            for (client, number) in clients.flatten().zip(1..) {
                let shared = Arc::clone(&shared);
                // On any error the client sees its link close.
                let _ = thread::Builder::new().spawn(move || link::carry(&shared, number, client));
            }
        })?;
        Ok(relay)
    }

    /// The port that clients connect to.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Sends new links to another server. With no address, they are closed at once.
    pub fn redirect(&self, server: &[SocketAddr]) {
        self.shared.lock().server = server.to_vec();
    }

    /// Counts turns anew, on all links together, and plans a fault for the one at a position.
    pub fn begin(&self, fault: Option<(usize, LinkFault)>) {
        let mut state = self.shared.lock();
        state.turns.clear();
        state.links.values_mut().for_each(Link::forget_turn);
        state.plan = fault;
    }

    /// The turns since [`begin`](Self::begin).
    pub fn turns(&self) -> Vec<Turn> {
        self.shared.lock().turns.clone()
    }

    /// Whether the planned fault has struck, or does so within the limit.
    pub fn wait_for_fault(&self, limit: Duration) -> bool {
        self.shared.wait_until(limit, |state| state.turns.iter().any(|it| it.fault.is_some()))
    }

    /// Lets what is held go on, and calls off a fault that has not struck.
    pub fn release(&self) {
        let mut state = self.shared.lock();
        (state.plan, state.is_holding) = (None, false);
        state.links.values_mut().for_each(Link::spare);
        self.shared.changed.notify_all();
    }

    /// Cuts every link, and gives their number. What is held is lost.
    pub fn cut_links(&self) -> usize {
        let cut = self.shared.lock().links.values_mut().map(Link::cut).count();
        self.release();
        cut
    }

    /// Waits until the server has hung up on each link that was cut or closed, and has answered
    /// each request that was held. After that, none of those requests can still take effect.
    pub fn settle(&self, limit: Duration) -> bool {
        self.shared.wait_until(limit, |state| !state.links.values().any(Link::is_unsettled))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
        self.cut_links();
        self.shared.lock().links.values().for_each(Link::abandon);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("port", &self.port).finish()
    }
}

#[cfg(test)]
mod tests;
