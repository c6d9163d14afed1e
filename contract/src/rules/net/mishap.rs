//! What goes wrong, and making it happen while calls are under way.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use sessionproof_faults::{LinkFault, Relay};

use crate::Result;
use crate::harness::{Link, Reach};
use crate::layer::{Call, Reply};

const POLL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mishap {
    Link(LinkFault),
    /// Held until the call ends, and at most this long.
    Stall(LinkFault, Duration),
    /// Once the server has acted on the turn.
    ClientKilled,
    /// Once it has acted on the turn, or else after the acknowledgement. It is started again.
    ServerKilled,
    /// Before the operation.
    IdleCut,
}

/// What the store answered.
pub(super) struct Sent {
    /// None if it was connected already.
    pub connected: Option<Result<Reply>>,
    /// Up to the first error.
    pub results: Vec<Result<Reply>>,
    /// The client waited for longer than the stall lasted.
    pub was_outwaited: bool,
}

impl Mishap {
    /// The relay's part in it.
    pub fn fault(self) -> Option<LinkFault> {
        match self {
            Self::Link(fault) | Self::Stall(fault, _) => Some(fault),
            Self::ClientKilled | Self::ServerKilled => Some(LinkFault::HoldReply),
            Self::IdleCut => None,
        }
    }

    /// Connects if need be and makes the calls, while another thread acts on a turn that is held.
    pub fn during(self, link: &mut Link, relay: &Relay, calls: &[(String, Call)]) -> Sent {
        let (reach, server) = (link.reach.clone(), link.scratch.server.clone());
        let (under_way, ended) = mpsc::channel::<()>();
        // A `busy` that follows the mishap is a refusal to judge, and not to retry.
        let patience = std::mem::take(&mut link.patience);
        thread::scope(|scope| {
            let saboteur = scope.spawn(move || match (self, &reach) {
                (Self::Link(_) | Self::IdleCut, _) => false,
                _ if !is_held_before(relay, &ended) => false,
                (Self::Stall(_, limit), _) => {
                    let _ = ended.recv_timeout(limit);
                    let was_outwaited = ended.try_recv() == Err(TryRecvError::Empty);
                    relay.release();
                    was_outwaited
                }
                (Self::ClientKilled, Reach::Process(process)) => {
                    process.kill();
                    relay.cut_links();
                    false
                }
                _ => {
                    // At once, since a client may wait for it. A failure shows at the next try.
                    server.iter().for_each(|server| drop(server.kill_and_restart()));
                    false
                }
            });
            let connected =
                (!link.is_connected()).then(|| link.try_connect().map(|()| Reply::Done));
            let mut results: Vec<Result<Reply>> = Vec::new();
            for (text, call) in calls {
                if link.is_connected() && results.iter().all(Result::is_ok) {
                    results.push(link.try_call(text, call));
                }
            }
            drop(under_way);
            link.patience = patience;
            Sent { connected, results, was_outwaited: saboteur.join().unwrap_or(false) }
        })
    }
}

/// Whether the relay holds a turn before the calls have ended.
fn is_held_before(relay: &Relay, ended: &Receiver<()>) -> bool {
    while ended.try_recv() == Err(TryRecvError::Empty) {
        if relay.wait_for_fault(POLL) {
            return true;
        }
    }
    relay.wait_for_fault(Duration::ZERO)
}
