//! `--server` and `--upstream`, on the self-test's own small server.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use crate::Test;
use crate::rig::{BIN, Rig};
use crate::stores::adapter;

pub const TESTS: &[Test] = &[
    ("a_server_that_cannot_be_used_ends_the_run", unusable),
    ("a_store_that_goes_around_the_relay_is_not_measured", around_the_relay),
    ("a_failure_shows_the_turns_or_the_two_writers", failures),
    ("an_upstream_server_keeps_its_other_links_and_its_leftovers_are_named", upstream),
    ("no_server_outlives_the_run", servers_end),
];

/// The option for a list server that first runs `prelude`.
fn list_server(rig: &Rig, prelude: &str) -> &'static str {
    rig.write("server.sh", format!("{prelude}\nexec '{BIN}' list-server \"$1\" \"$2\" synced"));
    "--server 'sh server.sh {dir} {port}'"
}

fn unusable() -> Result<(), &'static str> {
    let rig = Rig::new();
    rig.write("exits.sh", "echo no licence >&2; exit 3").write("deaf.sh", "echo busy; sleep 600");
    for (options, phrases) in [
        ("--server 'no-such-program {port}'", &["no-such-program", "Install the server"][..]),
        ("--server 'sh exits.sh {port}'", &["the server ended", "no licence"]),
        ("--server 'sh deaf.sh {port}' --timeout 1", &["did not listen", "busy"]),
        ("--server oracle", &["postgres, redis, mongodb, or a command"]),
        ("--server ''", &["postgres, redis, mongodb, or a command"]),
        ("--server '\"open {port}'", &["unclosed quote"]),
        ("--upstream redis://me:hunter2@127.0.0.1:1", &["HOST:PORT"]),
        ("--upstream 127.0.0.1:99999", &["HOST:PORT"]),
        ("--server redis --upstream 127.0.0.1:1", &["cannot be used with"]),
    ] {
        let ran = rig.run(&format!("run --rule log.order {options} sound/lists"));
        assert!(!ran.expect(2, phrases).text.contains("hunter2"));
    }
    rig.run("run --server redis postgres").expect(2, &["needs --server postgres"]);
    let missing = rig.command("run --server redis memory").env("PATH", "").output().unwrap();
    assert_eq!(missing.status.code(), Some(2));
    assert!(String::from_utf8(missing.stderr).unwrap().contains("apt-get install redis-server"));
    assert_eq!(rig.scratch_folders(), 0);
    Ok(())
}

fn around_the_relay() -> Result<(), &'static str> {
    let rig = Rig::new();
    let rules = "--rule log.order --rule net.lost-reply --rule crash.server-killed";
    let options = format!("{rules} {}", list_server(&rig, ""));
    rig.run(&format!("run {options} -- {}", adapter("server-of-its-own")))
        .expect(0, &["1 passed, 2 skipped", "not measured: the store goes around the relay"]);
    Ok(())
}

fn failures() -> Result<(), &'static str> {
    let rig = Rig::new();
    let server = list_server(&rig, "");
    rig.run(&format!("run {server} --rule net.lost-reply broken/append-retried"))
        .expect(1, &["On the wire:", "<- reply lost", server]);
    rig.run(&format!("run {server} --rule concurrency.scheduled broken/commit-rewrites-list"))
        .expect(1, &["[1] is held before `turn 2", "[1] commit s", "[2] commit s"]);
    Ok(())
}

fn upstream() -> Result<(), &'static str> {
    let (rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, folder) = (listener.local_addr().unwrap(), rig.path(""));
    std::thread::spawn(move || sessionproof_broken::list_server(&folder, listener, "nothing"));
    let bystander = TcpStream::connect(address).unwrap();
    let rules = "--rule net.idle --rule net.lost-reply --rule crash.server-killed";
    rig.run(&format!("run --upstream {address} {rules} --show-skips sound/lists"))
        .expect(0, &["2 passed", "crash.server-killed: needs --server"]);
    bystander.set_nonblocking(true).unwrap();
    assert_eq!(bystander.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);

    let store = adapter("server-keeps-namespaces");
    let ran = rig.run(&format!("run --upstream {address} --rule log.order -- {store}"));
    let names = fs::read_dir(rig.path("")).unwrap().map(|it| it.unwrap().file_name());
    let left: Vec<_> = names.map(|it| it.into_string().unwrap()).collect();
    let left: Vec<_> = left.iter().map(String::as_str).filter(|it| it.starts_with("sp_")).collect();
    assert!(!left.is_empty());
    ran.expect(0, &left);
    Ok(())
}

fn servers_end() -> Result<(), &'static str> {
    for (signal, status) in [(None, 0), (Some("-INT"), 130)] {
        let rig = Rig::new();
        let pipes = ["alive", "gate"].map(|name| rig.path(name));
        assert!(Command::new("mkfifo").args(pipes).status().unwrap().success());
        // The server and its orphan hold the pipe for as long as they live.
        let server = list_server(&rig, "exec 3>alive; (setsid sleep 600 &); echo \"$1\" >&3");
        let words = format!("run --rule log.order {server} -- {}", adapter("waits"));
        let mut harness = rig.command(&words).stdout(Stdio::null()).spawn().unwrap();
        let mut alive = BufReader::new(File::open(rig.path("alive")).unwrap()).lines();
        let folder = alive.next().unwrap().unwrap();
        let gate = File::create(rig.path("gate")).unwrap();
        match signal {
            Some(signal) => {
                let kill = format!("kill {signal} {}", harness.id());
                assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            }
            None => drop(gate),
        }
        assert_eq!(harness.wait().unwrap().code(), Some(status));
        assert!(alive.next().is_none());
        assert!(!fs::exists(folder).unwrap());
        assert_eq!(rig.scratch_folders(), 0);
    }
    Ok(())
}
