//! One client's connection, and its twin to the server.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
    sync::{Arc, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use super::{LinkFault, Shared, State, Turn};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Link {
    client: Arc<TcpStream>,
    server: Arc<TcpStream>,
    /// The position of its latest turn.
    turn: Option<usize>,
    fault_for_reply: Option<LinkFault>,
    is_cut: bool,
    client_has_left: bool,
    owes_late_reply: bool,
}

impl Link {
    /// The server's side stays open for reading, which shows when it has finished with the link.
    pub fn cut(&mut self) {
        self.is_cut = true;
        // Each fails only if that side is closed already.
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Write);
    }

    pub fn abandon(&self) {
        let _ = self.server.shutdown(Shutdown::Both);
    }

    pub fn forget_turn(&mut self) {
        self.turn = None;
        self.spare();
    }

    pub fn spare(&mut self) {
        self.fault_for_reply = None;
    }

    pub fn is_unsettled(&self) -> bool {
        self.is_cut || self.client_has_left || self.owes_late_reply
    }
}

/// Carries both directions until the server hangs up.
pub(super) fn carry(shared: &Shared, number: usize, client: TcpStream) -> io::Result<()> {
    let addresses = shared.lock().server.clone();
    let server = addresses.iter().find_map(|it| TcpStream::connect_timeout(it, CONNECT_LIMIT).ok());
    let (client, server) = (Arc::new(client), Arc::new(server.ok_or(io::ErrorKind::NotConnected)?));
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let link = Link {
        client: Arc::clone(&client),
        server: Arc::clone(&server),
        turn: None,
        fault_for_reply: None,
        is_cut: false,
        client_has_left: false,
        owes_late_reply: false,
    };
    shared.lock().links.insert(number, link);
    let pump = Pump { shared, number };
    thread::scope(|scope| {
        let requests = thread::Builder::new().spawn_scoped(scope, || {
            pump.run(&client, &server, State::on_request);
            shared.lock().links.entry(number).and_modify(|link| link.client_has_left = true);
            let _ = server.shutdown(Shutdown::Write);
        });
        if requests.is_ok() {
            pump.run(&server, &client, State::on_reply);
        }
        shared.lock().links.remove(&number).iter_mut().for_each(Link::cut);
        shared.changed.notify_all();
    });
    Ok(())
}

struct Pump<'a> {
    shared: &'a Shared,
    number: usize,
}

/// Counts the bytes that arrived on a link, and gives the fault that is due for them.
type Arrival = fn(&mut State, usize, usize) -> Option<LinkFault>;

impl Pump<'_> {
    /// Reads to the end, also when there is nobody left to write to.
    fn run(&self, mut from: &TcpStream, mut to: &TcpStream, arrived: Arrival) {
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            let length = match from.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(length) => length,
            };
            let mut state = self.shared.lock();
            let fault = arrived(&mut state, self.number, length);
            let (passed, cuts) = match fault {
                Some(LinkFault::LoseRequest | LinkFault::LoseReply) => (0, true),
                Some(LinkFault::HalfRequest | LinkFault::HalfReply) => (length / 2, true),
                Some(LinkFault::HoldRequest | LinkFault::HoldReply) => {
                    state = self.hold(state);
                    (length, false)
                }
                None => (length, false),
            };
            let link = state.links.get_mut(&self.number).filter(|link| !link.is_cut);
            // Marked before the half is sent, or a quick answer to it could get through.
            let is_open = link.map(|link| link.is_cut = cuts).is_some();
            drop(state);
            if is_open {
                let _ = to.write_all(&buffer[..passed]);
            }
            if cuts {
                self.shared.lock().links.entry(self.number).and_modify(Link::cut);
            }
            self.shared.changed.notify_all();
        }
    }

    fn hold<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.is_holding = true;
        self.shared.changed.notify_all();
        let released = self.shared.changed.wait_while(state, |state| state.is_holding);
        released.unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn on_request(&mut self, number: usize, length: usize) -> Option<LinkFault> {
        let link = self.links.get_mut(&number).filter(|link| !link.is_cut)?;
        if let Some(turn) = link.turn.map(|at| &mut self.turns[at]).filter(|it| it.answered == 0) {
            turn.sent += length;
            return None;
        }
        let position = *link.turn.insert(self.turns.len());
        let mut fault = self.plan.take_if(|(at, _)| *at == position).map(|(_, fault)| fault);
        link.fault_for_reply = fault.take_if(|it| {
            matches!(it, LinkFault::LoseReply | LinkFault::HalfReply | LinkFault::HoldReply)
        });
        link.owes_late_reply |= fault == Some(LinkFault::HoldRequest);
        self.turns.push(Turn { link: number, sent: length, answered: 0, fault });
        fault
    }

    fn on_reply(&mut self, number: usize, length: usize) -> Option<LinkFault> {
        let link = self.links.get_mut(&number)?;
        link.owes_late_reply = false;
        let (turn, fault) = (&mut self.turns[link.turn?], link.fault_for_reply.take());
        turn.answered += length;
        turn.fault = turn.fault.or(fault);
        fault
    }
}
