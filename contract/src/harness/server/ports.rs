//! Ports on the loopback address, for the servers that the harness starts.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::cleanup::halt_if_interrupted;

/// Below the ports that systems give to outgoing connections.
const PORTS: std::ops::Range<u32> = 10_000..32_000;
const PORT_TRIES: usize = 4;

pub(super) fn on_loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// Another program may take a port between the look at it and the server's own `bind`.
pub(super) fn on_a_free_port<T>(
    mut start: impl FnMut(u16) -> Result<T, String>,
) -> Result<T, String> {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(PORTS).into());
    let next = |_| PORTS.start + NEXT.fetch_add(1, Ordering::Relaxed) % (PORTS.end - PORTS.start);
    let ports = PORTS.map(next).map(|port| port as u16);
    let mut started = Err("there is no free port on 127.0.0.1".to_owned());
    for port in ports.filter(|it| TcpListener::bind(on_loopback(*it)).is_ok()).take(PORT_TRIES) {
        halt_if_interrupted();
        started = start(port);
        if !started.as_ref().is_err_and(|cause| cause.contains("already in use")) {
            break;
        }
    }
    halt_if_interrupted();
    started
}
