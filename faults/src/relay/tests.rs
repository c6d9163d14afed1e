use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{LinkFault, Relay};

const LONG: Duration = Duration::from_secs(60);

/// A client that has had one turn, and an echo server that gives all it got once it is hung up on.
fn after_one_turn(fault: LinkFault) -> (Relay, TcpStream, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let relay = Relay::to(&[listener.local_addr().unwrap()]).unwrap();
    let server = thread::spawn(move || {
        let (mut link, mut got, mut buffer) = (listener.accept().unwrap().0, Vec::new(), [0; 64]);
        while let Ok(length @ 1..) = link.read(&mut buffer) {
            got.extend(&buffer[..length]);
            let _ = link.write_all(&buffer[..length]);
        }
        String::from_utf8(got).unwrap()
    });
    relay.begin(Some((1, fault)));
    let mut client = TcpStream::connect(("127.0.0.1", relay.port())).unwrap();
    client.write_all(b"ab").unwrap();
    client.read_exact(&mut [0; 2]).unwrap();
    (relay, client, server)
}

#[test]
fn each_cut_leaves_each_side_with_its_part_of_the_turn() {
    for (fault, to_server, to_client) in [
        (LinkFault::LoseRequest, "ab", ""),
        (LinkFault::LoseReply, "abwxyz", ""),
        (LinkFault::HalfRequest, "abwx", ""),
        (LinkFault::HalfReply, "abwxyz", "wx"),
    ] {
        let (relay, mut client, server) = after_one_turn(fault);
        client.write_all(b"wxyz").unwrap();
        let mut heard = String::new();
        client.read_to_string(&mut heard).unwrap();
        assert!(relay.settle(LONG));
        assert_eq!((&*server.join().unwrap(), &*heard), (to_server, to_client), "{fault}");
        let turns: Vec<_> = relay.turns().iter().map(|it| (it.sent, it.fault)).collect();
        assert_eq!(turns, [(2, None), (4, Some(fault))]);
    }
}

#[test]
fn a_held_request_arrives_after_its_client_has_left_unless_the_link_is_cut() {
    for (cuts, to_server) in [(false, "abwxyz"), (true, "ab")] {
        let (relay, mut client, server) = after_one_turn(LinkFault::HoldRequest);
        client.write_all(b"wxyz").unwrap();
        assert!(relay.wait_for_fault(LONG));
        drop(client);
        assert!(!relay.settle(Duration::ZERO));
        if cuts {
            assert_eq!(relay.cut_links(), 1);
        }
        relay.release();
        assert_eq!(server.join().unwrap(), to_server);
    }
}
